//! One safetensors file with all that detection needs. `docs/detectors.md` describes it.

mod words;

use std::io::{self, Write};
use std::path::Path;

use ndarray::Array2;
use nuggets_core::require;
use serde::{Deserialize, Serialize};

use crate::documents::DocumentModel;
use crate::scheme::Scheme;
use crate::tensors::{Kind, MAX_HEADER_BYTES, Tensor, Tensors};
use crate::{Kernels, Result, Settings, Sizes};
pub use words::{MAX_WORD_BYTES, WORD_TABLE, word_tensors};

/// The version of the checkpoints that this release writes, and the newest that it reads.
const FORMAT_VERSION: u32 = 1;
const MODEL: Kind = Kind { name: "model", key: "nuggets" };

/// A trained detector, in a file or in memory. Opening one reads only its header.
pub struct Checkpoint {
    pub(crate) header: Header,
    tensors: Tensors,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    format_version: u32,
    pub settings: Settings,
    pub scheme: Scheme,
    pub threshold: f32,
    /// Only in a model whose training was stopped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
}

/// Which run a model is from, and how far it had come.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unfinished {
    /// A digest of the run's data and settings.
    pub run: String,
    pub epochs: usize,
}

impl Header {
    /// Fails if a model with this header could not be read back, so that no training is spent on one.
    pub fn new(settings: Settings, scheme: Scheme) -> Result<Self> {
        let header = Self { format_version: FORMAT_VERSION, settings, scheme, threshold: 0.0, unfinished: None };
        header.validate()?;
        // Escaping it into the file's own JSON can double its length.
        let (bytes, limit) = (serde_json::to_vec(&header).expect("it is plain data").len(), MAX_HEADER_BYTES * 3 / 8);
        require!(bytes <= limit, "the labels and candidate words take {bytes} bytes; the limit is {limit}");
        Ok(header)
    }

    /// The network's sizes with a table of so many words.
    pub fn sizes(&self, words: usize) -> Sizes {
        Sizes { words, document: self.settings.document_vector_dim(), classes: self.scheme.classes() }
    }

    fn validate(&self) -> Result<()> {
        require!(self.format_version > 0, "there is no format version 0");
        require!((0.0..1.0).contains(&self.threshold), "its threshold is {}", self.threshold);
        self.settings.validate()?;
        self.scheme.validate(&self.settings)?;
        self.sizes(0).validate(&self.settings)
    }
}

impl Checkpoint {
    /// Opens a checkpoint file. It stays open, and words are read from it as they are needed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }
        let tensors = Tensors::open(MODEL, path.as_ref())?;
        let Version { format_version } = tensors.metadata()?;
        if format_version > FORMAT_VERSION.into() {
            return Err(tensors.error(format!(
                "it has format version {format_version}, and this release reads up to {FORMAT_VERSION}; upgrade nuggets"
            )));
        }
        let header: Header = tensors.metadata()?;
        header.validate().map_err(|cause| tensors.damaged(cause))?;
        // A network is built before it is filled, so the file must first be seen to have that much in it.
        let (needed, found) = (size_of::<f32>() * header.sizes(1).weights(&header.settings), tensors.bytes());
        if needed > found {
            return Err(tensors.damaged(format!("its settings call for {needed} bytes of weights, and it has {found}")));
        }
        tensors.expect_shape(WORD_TABLE, [tensors.shape(WORD_TABLE)?[0].max(1), header.settings.word_dim])?;
        Ok(Self { header, tensors })
    }

    /// Writes the checkpoint, as [`open`](Self::open) reads it. [`nuggets_text::Output`] makes a file whole or absent.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        self.tensors.write(out)
    }

    /// The settings that the model was trained with.
    pub fn settings(&self) -> &Settings {
        &self.header.settings
    }

    /// The least score of an event.
    pub fn threshold(&self) -> f32 {
        self.header.threshold
    }

    /// Joins the network's `weights`, less the word table, to the `others`: those of the words and the document model.
    pub(crate) fn new(header: Header, weights: Vec<(String, Array2<f32>)>, mut others: Vec<Tensor>) -> Self {
        others.extend(weights.into_iter().map(|(name, values)| {
            // PyTorch's biases have one dimension.
            if name.contains("bias") {
                Tensor::vector(&name, Vec::from_iter(values))
            } else {
                Tensor::matrix(&name, values)
            }
        }));
        Self { tensors: Tensors::new(MODEL, &header, others), header }
    }

    /// A weight matrix that must have this shape.
    pub(crate) fn weights(&self, name: &str, shape: [usize; 2]) -> Result<Array2<f32>> {
        self.tensors.matrix(name, shape)
    }

    pub(crate) fn document_model<D: Kernels>(&self, device: &D) -> Result<DocumentModel<D>> {
        DocumentModel::load(device, self.settings(), &self.tensors).map_err(|error| self.tensors.blame(error))
    }
}
