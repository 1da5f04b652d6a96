//! Reading parts of a safetensors file on demand. No size in its header is believed beyond the file's own length.

use std::fmt::Display;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use ndarray::Array2;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

pub struct TensorFile {
    path: PathBuf,
    pub source: Box<dyn Source>,
    index: Metadata,
    data_start: u64,
}

impl TensorFile {
    pub fn new(path: &Path, mut source: Box<dyn Source>) -> Result<Self> {
        let failed = |cause| Error::file(path, cause);
        let len = source.seek(SeekFrom::End(0)).map_err(failed)?;
        let mut start = [0; 9];
        if len >= start.len() as u64 {
            source.rewind().and_then(|()| source.read_exact(&mut start)).map_err(failed)?;
        }
        let [header_len @ .., b'{'] = start else {
            return Err(Error::file(
                path,
                "it is not a model: `nuggets train` writes an uncompressed safetensors file",
            ));
        };
        let data_start = u64::from_le_bytes(header_len).saturating_add(8);
        let header = std::io::BufReader::new((&b"{"[..]).chain((&mut source).take(data_start.saturating_sub(9))));
        let index: Metadata = serde_json::from_reader(header)
            .map_err(|cause| Error::file(path, format!("its header is damaged: {cause}")))?;
        let expected = data_start.saturating_add(index.data_len() as u64);
        if expected != len {
            return Err(Error::file(path, format!("it is cut short or damaged: it has {len} bytes, not {expected}")));
        }
        Ok(Self { path: path.into(), source, index, data_start })
    }

    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.index.metadata().as_ref()?.get(key).map(String::as_str)
    }

    /// A tensor's rows and columns. A vector is one row.
    pub fn shape(&self, name: &str) -> Result<[usize; 2]> {
        match self.info(name)?.shape[..] {
            [columns] => Ok([1, columns]),
            [rows, columns] => Ok([rows, columns]),
            _ => Err(self.damaged(format!("{name} is not a matrix"))),
        }
    }

    pub fn matrix(&mut self, name: &str) -> Result<Array2<f32>> {
        let shape = self.shape(name)?;
        let values = self.numbers(name, 0..shape[0] * shape[1])?;
        Array2::from_shape_vec(shape, values).map_err(|cause| self.damaged(cause))
    }

    /// Some of a tensor's elements, which must be finite.
    pub fn numbers(&mut self, name: &str, range: Range<usize>) -> Result<Vec<f32>> {
        let values: Vec<f32> = self.elements(name, range)?;
        let finite = values.iter().fold(true, |finite, value| finite & value.is_finite());
        if finite { Ok(values) } else { Err(self.damaged(format!("{name} holds a value that is not finite"))) }
    }

    /// Some of a tensor's elements.
    pub fn elements<T: Pod>(&mut self, name: &str, range: Range<usize>) -> Result<Vec<T>> {
        let TensorInfo { dtype, data_offsets: (start, end), .. } = *self.info(name)?;
        if dtype.bitsize() != 8 * size_of::<T>()
            || range.start > range.end
            || range.end > (end - start) / size_of::<T>()
        {
            return Err(self.damaged(format!("{name} has the wrong type or size")));
        }
        let mut values = vec![T::zeroed(); range.len()];
        let position = SeekFrom::Start(self.data_start + (start + range.start * size_of::<T>()) as u64);
        let read =
            self.source.seek(position).and_then(|_| self.source.read_exact(bytemuck::cast_slice_mut(&mut values)));
        read.map(|()| values).map_err(|cause| self.error(cause))
    }

    pub fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T> {
        serde_json::from_slice(json).map_err(|cause| self.damaged(cause))
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::file(&self.path, cause)
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        self.error(format!("the model is damaged: {cause}"))
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.index.info(name).ok_or_else(|| self.damaged(format!("{name} is missing")))
    }
}
