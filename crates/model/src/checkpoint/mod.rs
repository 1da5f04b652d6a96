//! One safetensors file with all that detection needs. `docs/detectors.md` describes it.

mod tensors;
mod words;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Cursor, Seek, Write};
use std::path::Path;

use bytemuck::cast_slice;
use ndarray::Array2;
use nuggets_text::Vectors;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde::{Deserialize, Serialize};

use crate::documents::{Description, Stored};
use crate::scheme::Scheme;
use crate::{Error, Result, Settings};
use tensors::TensorFile;

/// The version of the checkpoints that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// All metadata stands under one key, since the order of several would vary from run to run.
const METADATA_KEY: &str = "nuggets";
const DOCUMENT_MODEL: &str = "documents.model";
pub const WORD_TABLE: &str = "words.weight";

/// A trained detector, in a file or in memory. Opening one reads only its header.
pub struct Checkpoint {
    pub(crate) header: Header,
    file: TensorFile,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub format_version: u32,
    pub settings: Settings,
    pub scheme: Scheme,
    pub threshold: f32,
}

impl Checkpoint {
    /// Opens a checkpoint file. It stays open, and words are read from it as they are needed.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::read(TensorFile::new(path, Box::new(File::open(path).map_err(|cause| Error::file(path, cause))?))?)
    }

    /// Writes the checkpoint, as [`open`](Self::open) reads it.
    pub fn write(&mut self, out: &mut impl Write) -> io::Result<()> {
        self.file.source.rewind()?;
        io::copy(&mut self.file.source, out).map(drop)
    }

    /// The settings that the model was trained with.
    pub fn settings(&self) -> &Settings {
        &self.header.settings
    }

    /// The least score of an event.
    pub fn threshold(&self) -> f32 {
        self.header.threshold
    }

    pub(crate) fn new(
        header: &Header,
        weights: &[(String, Array2<f32>)],
        words: &Vectors,
        documents: &Stored,
    ) -> Result<Self> {
        let (buckets, bounds) = words::index(&words.words);
        let description = serde_json::to_vec(&documents.0).expect("a description is plain data");
        let mut tensors = vec![
            (words::BUCKETS.into(), TensorView::new(Dtype::U8, vec![buckets.len()], &buckets)),
            (words::BOUNDS.into(), TensorView::new(Dtype::U64, vec![bounds.len()], cast_slice(&bounds))),
            (DOCUMENT_MODEL.into(), TensorView::new(Dtype::U8, vec![description.len()], &description)),
        ];
        let matrices = (weights.iter().map(|(name, values)| (name.clone(), values)))
            .chain([(WORD_TABLE.into(), &words.values)])
            .chain(documents.1.iter().enumerate().map(|(index, values)| (document_matrix(index), values)));
        tensors.extend(matrices.map(|(name, values): (String, _)| {
            // PyTorch's biases have one dimension.
            let shape = values.shape()[usize::from(name.contains("bias"))..].to_vec();
            (name, TensorView::new(Dtype::F32, shape, cast_slice(values.as_slice().expect("standard layout"))))
        }));
        let tensors = tensors.into_iter().map(|(name, view)| (name, view.expect("each shape fits its bytes")));
        let metadata =
            HashMap::from([(METADATA_KEY.into(), serde_json::to_string(header).expect("a header is plain data"))]);
        let name = Path::new("the trained model");
        let bytes = safetensors::serialize(tensors, Some(metadata)).map_err(|cause| Error::file(name, cause))?;
        Self::read(TensorFile::new(name, Box::new(Cursor::new(bytes)))?)
    }

    fn read(file: TensorFile) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u32,
        }
        let text =
            file.metadata(METADATA_KEY).ok_or_else(|| file.error("it is a safetensors file, but not a detector"))?;
        let Version { format_version } = file.parse(text.as_bytes())?;
        if format_version > FORMAT_VERSION {
            return Err(file.error(format!(
                "it has format version {format_version}, and this release reads up to {FORMAT_VERSION}; upgrade nuggets"
            )));
        }
        let header: Header = file.parse(text.as_bytes())?;
        header.settings.validate().map_err(|cause| file.damaged(cause))?;
        if !header.scheme.fits(&header.settings) {
            return Err(file.damaged("its labels do not fit its settings"));
        }
        Ok(Self { header, file })
    }

    /// A weight matrix that must have this shape.
    pub(crate) fn weights(&mut self, name: &str, shape: [usize; 2]) -> Result<Array2<f32>> {
        let found = self.file.shape(name)?;
        if found != shape {
            return Err(self.file.damaged(format!("{name} has shape {found:?}, but {shape:?} is needed")));
        }
        self.file.matrix(name)
    }

    pub(crate) fn document_model(&mut self) -> Result<Stored> {
        let bytes = self.file.elements::<u8>(DOCUMENT_MODEL, 0..self.file.shape(DOCUMENT_MODEL)?[1])?;
        let description: Description = self.file.parse(&bytes)?;
        let names: Vec<_> = (0..).map(document_matrix).take_while(|name| self.file.shape(name).is_ok()).collect();
        Ok((description, names.iter().map(|name| self.file.matrix(name)).collect::<Result<_>>()?))
    }
}

fn document_matrix(index: usize) -> String {
    format!("documents.{index}")
}
