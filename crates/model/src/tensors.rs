//! Safetensors files, read and written a part at a time. No size in a header is believed beyond the file's own length.

use std::any::TypeId;
use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ndarray::Array2;
use nuggets_core::Scalar;
use positioned_io::{Cursor, ReadAt};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result, all_finite, into_elements};

/// The longest header. A real one has a few hundred kilobytes at most.
pub const MAX_HEADER_BYTES: usize = 8 << 20;

/// What a file is for.
#[derive(Clone, Copy)]
pub struct Kind {
    /// What messages call it.
    pub name: &'static str,
    /// All its metadata stands under this one key, since the order of several would vary from run to run.
    pub key: &'static str,
}

/// A tensor's place in a header.
pub struct Entry {
    name: String,
    dtype: Dtype,
    shape: Vec<usize>,
}

impl Entry {
    pub fn new<T: Pod>(name: impl Into<String>, shape: &[usize]) -> Self {
        Self { name: name.into(), dtype: dtype::<T>(), shape: shape.into() }
    }
}

/// A tensor in memory.
pub struct Tensor(Entry, Box<dyn Bytes>);

impl Tensor {
    pub fn vector<T: Pod + Send + Sync>(name: &str, values: Vec<T>) -> Self {
        Self(Entry::new::<T>(name, &[values.len()]), Box::new(values))
    }

    pub fn matrix(name: &str, values: Array2<f32>) -> Self {
        Self(Entry::new::<f32>(name, values.shape()), Box::new(into_elements(values)))
    }
}

trait Bytes: Send + Sync {
    fn bytes(&self) -> &[u8];
}

impl<T: Pod + Send + Sync> Bytes for Vec<T> {
    fn bytes(&self) -> &[u8] {
        cast_slice(self)
    }
}

fn dtype<T: Pod>() -> Dtype {
    let types = [TypeId::of::<u8>(), TypeId::of::<u64>(), TypeId::of::<f32>(), TypeId::of::<f64>()];
    let place = types.iter().position(|&known| known == TypeId::of::<T>()).expect("no other type is stored");
    [Dtype::U8, Dtype::U64, Dtype::F32, Dtype::F64][place]
}

/// The header of a file whose tensors follow one another in this order.
pub fn index<'a>(kind: Kind, metadata: &impl Serialize, entries: impl Iterator<Item = &'a Entry>) -> Metadata {
    let mut end = 0;
    let tensors = entries.map(|Entry { name, dtype, shape }| {
        let start = end;
        end += shape.iter().product::<usize>() * dtype.bitsize() / 8;
        (name.clone(), TensorInfo { dtype: *dtype, shape: shape.clone(), data_offsets: (start, end) })
    });
    let metadata = HashMap::from([(kind.key.into(), serde_json::to_string(metadata).expect("metadata is plain data"))]);
    Metadata::new(Some(metadata), tensors.collect()).expect("the offsets follow from the shapes")
}

/// Writes all that comes before the first tensor.
pub fn write_index(index: &Metadata, out: &mut impl Write) -> io::Result<()> {
    let mut json = serde_json::to_vec(index)?;
    json.resize(json.len().next_multiple_of(8), b' ');
    if json.len() > MAX_HEADER_BYTES {
        return Err(io::Error::other(format!("its header would pass the limit of {MAX_HEADER_BYTES} bytes")));
    }
    out.write_all(&(json.len() as u64).to_le_bytes())?;
    out.write_all(&json)
}

/// Named tensors, which stay in their file or in the arrays that they came from.
pub struct Tensors {
    kind: Kind,
    path: PathBuf,
    index: Metadata,
    store: Store,
}

enum Store {
    File { file: File, start: u64 },
    Memory(Vec<Tensor>),
}

impl Tensors {
    /// Reads a file's header.
    pub fn open(kind: Kind, path: &Path) -> Result<Self> {
        let failed = |cause| Error::file(path, cause);
        let mut file = File::open(path).map_err(failed)?;
        let (len, mut first) = (file.seek(SeekFrom::End(0)).map_err(failed)?, [0; 9]);
        if len >= first.len() as u64 {
            file.read_exact_at(0, &mut first).map_err(failed)?;
        }
        let [header_len @ .., b'{'] = first else {
            let cause = format!("it is not a {}: `nuggets train` writes an uncompressed safetensors file", kind.name);
            return Err(Error::file(path, cause));
        };
        let header_len = u64::from_le_bytes(header_len);
        if header_len > MAX_HEADER_BYTES as u64 {
            let cause = format!("its header is damaged: it claims {header_len} bytes; the limit is {MAX_HEADER_BYTES}");
            return Err(Error::file(path, cause));
        }
        let start = header_len + 8;
        let cut_short = |expected| format!("it is cut short or damaged: it has {len} bytes, not {expected}");
        if start > len {
            return Err(Error::file(path, cut_short(format!("{start} or more"))));
        }
        let mut header = vec![0; header_len as usize];
        file.read_exact_at(8, &mut header).map_err(failed)?;
        let index: Metadata = serde_json::from_slice(&header)
            .map_err(|cause| Error::file(path, format!("its header is damaged: {cause}")))?;
        let expected = start.saturating_add(index.data_len() as u64);
        if expected != len {
            return Err(Error::file(path, cut_short(expected.to_string())));
        }
        Ok(Self { kind, path: path.into(), index, store: Store::File { file, start } })
    }

    /// Takes tensors over without copying them.
    pub fn new(kind: Kind, metadata: &impl Serialize, mut tensors: Vec<Tensor>) -> Self {
        // With the widest elements first, every tensor is aligned.
        tensors.sort_by_key(|Tensor(entry, _)| std::cmp::Reverse(entry.dtype.bitsize()));
        let index = index(kind, metadata, tensors.iter().map(|Tensor(entry, _)| entry));
        Self { kind, path: format!("the new {}", kind.name).into(), index, store: Store::Memory(tensors) }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        match &self.store {
            Store::File { file, .. } => io::copy(&mut Cursor::new(file), out).map(drop),
            Store::Memory(tensors) => {
                write_index(&self.index, out)?;
                tensors.iter().try_for_each(|Tensor(_, values)| out.write_all(values.bytes()))
            }
        }
    }

    pub fn metadata<T: DeserializeOwned>(&self) -> Result<T> {
        match self.index.metadata().as_ref().and_then(|all| all.get(self.kind.key)) {
            Some(json) => self.parse(json.as_bytes()),
            None => Err(self.error(format!("it is a safetensors file, but not a {} of ours", self.kind.name))),
        }
    }

    /// The size of all tensors together.
    pub fn bytes(&self) -> usize {
        self.index.data_len()
    }

    /// A tensor's rows and columns. A vector is one row.
    pub fn shape(&self, name: &str) -> Result<[usize; 2]> {
        match self.info(name)?.shape[..] {
            [columns] => Ok([1, columns]),
            [rows, columns] => Ok([rows, columns]),
            _ => Err(self.damaged(format!("{name} is not a matrix"))),
        }
    }

    pub fn expect_shape(&self, name: &str, expected: [usize; 2]) -> Result<()> {
        match self.shape(name)? {
            found if found == expected => Ok(()),
            found => Err(self.damaged(nuggets_core::Error::Shape { what: name.into(), expected, found })),
        }
    }

    /// A matrix that must have this shape, and finite elements.
    pub fn matrix<T: Scalar>(&self, name: &str, shape: [usize; 2]) -> Result<Array2<T>> {
        self.expect_shape(name, shape)?;
        let values = self.numbers(name, 0..shape[0] * shape[1])?;
        Array2::from_shape_vec(shape, values).map_err(|cause| self.damaged(cause))
    }

    /// Some of a tensor's elements, which must be finite.
    pub fn numbers<T: Scalar>(&self, name: &str, range: Range<usize>) -> Result<Vec<T>> {
        let values = self.elements(name, range)?;
        if all_finite(&values) {
            Ok(values)
        } else {
            Err(self.damaged(format!("{name} holds a value that is not finite")))
        }
    }

    /// Some of a tensor's elements.
    pub fn elements<T: Pod>(&self, name: &str, range: Range<usize>) -> Result<Vec<T>> {
        let TensorInfo { dtype: found, data_offsets: (first, end), .. } = *self.info(name)?;
        if found != dtype::<T>() || range.start > range.end || range.end > (end - first) / size_of::<T>() {
            return Err(self.damaged(format!("{name} has the wrong type or size")));
        }
        let mut values = vec![T::zeroed(); range.len()];
        let (bytes, skipped) = (cast_slice_mut::<T, u8>(&mut values), range.start * size_of::<T>());
        match &self.store {
            Store::File { file, start } => {
                file.read_exact_at(start + (first + skipped) as u64, bytes).map_err(|cause| self.error(cause))?;
            }
            Store::Memory(tensors) => {
                let Tensor(_, all) = tensors.iter().find(|tensor| tensor.0.name == name).expect("it is in the index");
                bytes.copy_from_slice(&all.bytes()[skipped..][..bytes.len()]);
            }
        }
        Ok(values)
    }

    pub fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T> {
        serde_json::from_slice(json).map_err(|cause| self.damaged(cause))
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error::file(&self.path, cause)
    }

    pub fn damaged(&self, cause: impl Display) -> Error {
        self.error(format!("the {} is damaged: {cause}", self.kind.name))
    }

    /// Lays an error at the file's door if it is about a value or a shape, and not about the device.
    pub fn blame(&self, error: Error) -> Error {
        match error {
            Error::Kernel(nuggets_core::Error::Invalid(_) | nuggets_core::Error::Shape { .. }) => self.damaged(error),
            _ => error,
        }
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.index.info(name).ok_or_else(|| self.damaged(format!("{name} is missing")))
    }
}
