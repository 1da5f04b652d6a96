use ndarray::Array2;
use nuggets_core::{Error, Ragged, Result, Scalar, require};
use nuggets_sgns::{Chunk, Learner, Sampler, Weights};

use crate::{Inference, ParagraphVectors, Settings, Trainer};

/// A trained model: all that inference needs. It does not hold the vectors of the training documents.
pub struct Model<D: ParagraphVectors> {
    pub(crate) settings: Settings,
    pub(crate) counts: Vec<u64>,
    pub(crate) sampler: Sampler<D>,
    pub(crate) weights: Weights<D>,
}

/// A model on the host, for a checkpoint.
#[derive(Clone, Debug, PartialEq)]
pub struct Parts<T> {
    /// The settings.
    pub settings: Settings,
    /// The count of each word.
    pub counts: Vec<u64>,
    /// The word vectors, `[words, dim]`. A concatenating model has one more row.
    pub inputs: Array2<T>,
    /// The output vectors: `[words, dim]`, or `[words, (1 + 2 window) dim]` in a concatenating model.
    pub outputs: Array2<T>,
}

impl<D: ParagraphVectors> Model<D> {
    /// Trains on `words`, which `documents` divides. Returns the model and a vector for each document.
    pub fn train_in_memory(
        device: &D,
        counts: &[u64],
        words: &[u32],
        documents: &Ragged,
        settings: &Settings,
    ) -> Result<(Self, Array2<D::Scalar>)> {
        let mut trainer = Trainer::new(device, counts, words.len() as u64, documents.sequences(), settings)?;
        trainer.learn_epochs(Chunk::new(words, documents), settings.common.epochs)?;
        trainer.finish()
    }

    /// A vector for each document: a pure function of the model and that document's words. An empty one gets zeros.
    pub fn infer(&self, device: &D, words: &[u32], documents: &Ragged) -> Result<Array2<D::Scalar>> {
        let chunk = Chunk::new(words, documents);
        chunk.validate(self.counts.len())?;
        let inference = Inference { sampler: &self.sampler, settings: self.settings.sampling() };
        let mut vectors =
            device.table([documents.sequences(), 1, self.settings.common.dim], |_, _| Default::default())?;
        device.infer_documents(&self.weights, &mut vectors, self.settings.context, chunk, &inference)?;
        let vectors = device.read_table(&vectors)?;
        require!(is_finite(&vectors), "inference diverged; use a lower alpha than {}", self.settings.common.alpha);
        Ok(vectors)
    }

    /// The settings.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// A copy on the host.
    pub fn to_parts(&self, device: &D) -> Result<Parts<D::Scalar>> {
        let (inputs, outputs) = (device.read_table(&self.weights.inputs)?, device.read_table(&self.weights.outputs)?);
        Ok(Parts { settings: self.settings.clone(), counts: self.counts.clone(), inputs, outputs })
    }

    /// Puts a model on a device. Fails unless the parts fit each other and every weight is finite.
    pub fn from_parts(device: &D, parts: Parts<D::Scalar>) -> Result<Self> {
        let Parts { settings, counts, inputs, outputs } = parts;
        let sampler = Sampler::new(device, &counts, &settings.sampling())?;
        let upload = |what: &str, host: Array2<D::Scalar>, shape @ [rows, slots, dim]: [usize; 3]| {
            let (expected, found) = ([rows, slots * dim], host.dim().into());
            if found != expected {
                return Err(Error::Shape { what: what.into(), expected, found });
            }
            require!(is_finite(&host), "{what} holds a value that is not finite");
            device.table(shape, |row, column| host[[row, column]])
        };
        let [input_shape, output_shape] = settings.shapes(counts.len());
        let inputs = upload("the PV-DM input table", inputs, input_shape)?;
        let outputs = upload("the PV-DM output table", outputs, output_shape)?;
        Ok(Self { settings, counts, sampler, weights: Weights { inputs, outputs } })
    }
}

fn is_finite<T: Scalar>(values: &Array2<T>) -> bool {
    values.iter().all(|value| value.is_finite())
}
