//! Where a result will go, checked before the work.

use std::path::{Path, PathBuf};

use anyhow::Result;
use nuggets_text::Output;

use crate::outputs::ensure_apart;

pub struct Destination<'a> {
    path: &'a Path,
    /// A pipe or a device stays open. A file is begun anew later, so that a run which is killed leaves no draft.
    stream: Option<Output>,
}

impl<'a> Destination<'a> {
    /// Fails if `path` cannot be written, or would replace one of the `others` that the command uses.
    pub fn check<'b>(path: &'a Path, others: impl IntoIterator<Item = &'b PathBuf>) -> Result<Self> {
        let is_stream = path.exists() && !path.is_file();
        ensure_apart(path, others)?;
        Ok(Self { path, stream: Some(Output::create(path)?).filter(|_| is_stream) })
    }

    pub fn open(self) -> Result<Output> {
        Ok(self.stream.map_or_else(|| Output::create(self.path), Ok)?)
    }
}
