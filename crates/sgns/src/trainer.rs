use ndarray::Array2;
use nuggets_core::{Ragged, Random, Result};

use crate::{Chunk, Loss, Schedule, Settings, SkipGram, Weights};

/// A model in training. Each epoch gives it the whole corpus in order, a chunk at a time.
pub trait Learner {
    /// Trains on the next chunk.
    fn learn(&mut self, chunk: Chunk) -> Result<()>;

    /// Ends an epoch and returns its loss.
    fn finish_epoch(&mut self) -> Result<Loss>;

    /// Runs some epochs over a corpus that is one chunk.
    fn learn_epochs(&mut self, corpus: Chunk, epochs: usize) -> Result<Vec<Loss>> {
        (0..epochs).map(|_| self.learn(corpus).and_then(|()| self.finish_epoch())).collect()
    }
}

/// Trains skip-gram on a corpus that need not fit in memory.
pub struct Trainer<D: SkipGram> {
    device: D,
    schedule: Schedule<D>,
    weights: Weights<D>,
}

impl<D: SkipGram> Trainer<D> {
    /// Prepares for a corpus of `length` words, with these `counts` by id. It is fastest if frequent words come first.
    pub fn new(device: &D, counts: &[u64], length: u64, settings: &Settings) -> Result<Self> {
        let schedule = Schedule::new(device, counts, length, settings.clone())?;
        let inputs = device.random_table(counts.len(), settings.dim, Random::new(settings.seed).named("words"))?;
        let outputs = device.table([counts.len(), 1, settings.dim], |_, _| Default::default())?;
        Ok(Self { device: device.clone(), schedule, weights: Weights { inputs, outputs } })
    }

    /// The word vectors, a row for each id.
    pub fn into_vectors(self) -> Result<Array2<D::Scalar>> {
        // The copy takes the place of the outputs, so it does not raise the peak of memory.
        drop(self.weights.outputs);
        self.device.read_table(&self.weights.inputs)
    }
}

impl<D: SkipGram> Learner for Trainer<D> {
    fn learn(&mut self, chunk: Chunk) -> Result<()> {
        self.schedule.advance(chunk, |draws| self.device.skip_gram(&mut self.weights, chunk, draws))
    }

    fn finish_epoch(&mut self) -> Result<Loss> {
        self.schedule.finish_epoch()
    }
}

/// Trains word vectors on `words`, which `documents` divides, and returns a row for each of the `counts`.
pub fn train_in_memory<D: SkipGram>(
    device: &D,
    counts: &[u64],
    words: &[u32],
    documents: &Ragged,
    settings: &Settings,
) -> Result<Array2<D::Scalar>> {
    let mut trainer = Trainer::new(device, counts, words.len() as u64, settings)?;
    trainer.learn_epochs(Chunk::new(words, documents), settings.epochs)?;
    trainer.into_vectors()
}
