use ndarray::Array2;
use nuggets_core::{Random, Result, require};
use nuggets_sgns::{Chunk, Learner, Loss, Schedule, Weights};

use crate::{Model, ParagraphVectors, Settings};

/// Trains PV-DM on a corpus that need not fit in memory.
pub struct Trainer<D: ParagraphVectors> {
    device: D,
    settings: Settings,
    counts: Vec<u64>,
    schedule: Schedule<D>,
    weights: Weights<D>,
    documents: usize,
    vectors: D::Table,
}

impl<D: ParagraphVectors> Trainer<D> {
    /// Prepares for a corpus of `length` words in so many `documents`, with these `counts` by word id.
    pub fn new(device: &D, counts: &[u64], length: u64, documents: usize, settings: &Settings) -> Result<Self> {
        let schedule = Schedule::new(device, counts, length, settings.sampling())?;
        let ([[input_rows, ..], output_shape], random) =
            (settings.shapes(counts.len()), Random::new(settings.common.seed));
        let weights = Weights {
            inputs: device.random_table(input_rows, settings.common.dim, random.named("words"))?,
            outputs: device.table(output_shape, |_, _| Default::default())?,
        };
        let vectors = device.random_table(documents, settings.common.dim, random.named("documents"))?;
        let (device, settings, counts) = (device.clone(), settings.clone(), counts.to_vec());
        Ok(Self { device, settings, counts, schedule, weights, documents, vectors })
    }

    /// The model, and a vector for each document.
    pub fn finish(self) -> Result<(Model<D>, Array2<D::Scalar>)> {
        let Self { device, settings, counts, schedule, weights, vectors, .. } = self;
        Ok((Model { settings, counts, sampler: schedule.into_sampler(), weights }, device.read_table(&vectors)?))
    }
}

impl<D: ParagraphVectors> Learner for Trainer<D> {
    fn learn(&mut self, chunk: Chunk) -> Result<()> {
        let Self { device, settings, schedule, weights, documents, vectors, .. } = self;
        let end = chunk.first_document.saturating_add(chunk.documents.sequences());
        require!(end <= *documents, "the corpus has more than the {documents} documents that were announced");
        schedule.advance(chunk, |draws| device.train_documents(weights, vectors, settings.context, chunk, draws))
    }

    fn finish_epoch(&mut self) -> Result<Loss> {
        self.schedule.finish_epoch()
    }
}
