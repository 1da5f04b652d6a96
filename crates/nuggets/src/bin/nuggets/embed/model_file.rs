//! A PV-DM model and its vocabulary in one safetensors file.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use bytemuck::{Pod, cast_slice};
use ndarray::Array2;
use nuggets_pvdm::{Parts, Settings};
use nuggets_text::{Output, Vocabulary};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use super::destination::Destination;

/// The only key of the metadata: several would be written in an order that varies from run to run.
const KEY: &str = "nuggets-pvdm";
const VERSION: u64 = 1;

const _: () = assert!(cfg!(target_endian = "little"), "tensors are copied as they lie in memory");

pub fn destination<'a>(path: &'a Path, corpus: &[PathBuf]) -> Result<Destination<'a>> {
    let is_gzip = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    ensure!(!is_gzip, "{}: a model cannot be compressed; choose a name without .gz", path.display());
    Destination::check(path, corpus)
}

pub fn write(mut out: Output, vocabulary: &Vocabulary, parts: &Parts<f32>) -> Result<()> {
    let words = serde_json::to_vec(&vocabulary.words().collect::<Vec<_>>())?;
    let tensors = [
        ("words", TensorView::new(Dtype::U8, vec![words.len()], &words)?),
        ("counts", TensorView::new(Dtype::U64, vec![parts.counts.len()], cast_slice(&parts.counts))?),
        ("inputs", matrix_view(&parts.inputs)?),
        ("outputs", matrix_view(&parts.outputs)?),
    ];
    let header = serde_json::json!({ "format_version": VERSION, "settings": parts.settings });
    out.write_all(&safetensors::serialize(tensors, Some(HashMap::from([(KEY.into(), header.to_string())])))?)?;
    Ok(out.commit()?)
}

fn matrix_view(matrix: &Array2<f32>) -> Result<TensorView<'_>> {
    let values = matrix.as_slice().expect("a table is read in standard layout");
    Ok(TensorView::new(Dtype::F32, matrix.shape().into(), cast_slice(values))?)
}

pub fn read(path: &Path) -> Result<(Vocabulary, Parts<f32>)> {
    let bytes = std::fs::read(path)?;
    let settings = settings(&bytes)?;
    let file = SafeTensors::deserialize(&bytes)?;
    let matrix = |name| match tensor(&file, name, Dtype::F32)? {
        (values, shape) if shape.len() == 2 => Ok(Array2::from_shape_vec([shape[0], shape[1]], values)?),
        _ => bail!("the tensor {name:?} is not a matrix"),
    };
    let words: Vec<String> = serde_json::from_slice(&tensor(&file, "words", Dtype::U8)?.0).context("the word list")?;
    let (counts, _) = tensor::<u64>(&file, "counts", Dtype::U64)?;
    let vocabulary = Vocabulary::from_counts(words.iter().map(|word| (word, 1)));
    ensure!(vocabulary.len() == words.len() && words.len() == counts.len(), "the words do not match their counts");
    Ok((vocabulary, Parts { settings, counts, inputs: matrix("inputs")?, outputs: matrix("outputs")? }))
}

fn settings(bytes: &[u8]) -> Result<Settings> {
    const FOREIGN: &str = "this is not a whole model from `nuggets embed docs --save`";
    let (_, metadata) = SafeTensors::read_metadata(bytes).context(FOREIGN)?;
    let header = metadata.metadata().as_ref().and_then(|entries| entries.get(KEY)).context(FOREIGN)?;
    let mut header: serde_json::Map<_, _> = serde_json::from_str(header).context(FOREIGN)?;
    let [version, settings] = ["format_version", "settings"].map(|key| header.remove(key).unwrap_or_default());
    let version = version.as_u64().context(FOREIGN)?;
    ensure!(version == VERSION, "the model has format version {version}, but this nuggets reads version {VERSION}");
    serde_json::from_value(settings).context("the model's settings")
}

/// The values and the shape of a tensor.
fn tensor<T: Pod>(file: &SafeTensors, name: &str, dtype: Dtype) -> Result<(Vec<T>, Vec<usize>)> {
    let tensor = file.tensor(name)?;
    ensure!(tensor.dtype() == dtype, "the tensor {name:?} holds {}, not {dtype}", tensor.dtype());
    let values = tensor.data().chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned);
    Ok((values.collect(), tensor.shape().into()))
}
