//! What can go wrong with input and output.

use std::io;
use std::path::{Path, PathBuf};

/// The result of anything here that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, worded for the user: it names the file, the place and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be opened, read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A file holds something that its format does not allow.
    #[error("{}{}: {cause}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// The line, counted from 1, unless the fault is not on one line.
        line: Option<usize>,
        /// What is wrong.
        cause: String,
    },
    /// Sets of documents contradict each other.
    #[error("document {id:?} {cause}")]
    Conflict {
        /// The document that they disagree on.
        id: String,
        /// How they disagree.
        cause: String,
    },
}

impl Error {
    /// An input or output failure on `path`. A cause that names its file already is passed on as it is.
    pub fn io(path: &Path, cause: io::Error) -> Self {
        cause.downcast().unwrap_or_else(|cause| Self::Io { path: path.into(), cause })
    }

    pub(crate) fn in_file(path: &Path, cause: impl Into<String>) -> Self {
        Self::Invalid { path: path.into(), line: None, cause: cause.into() }
    }

    pub(crate) fn on_line(path: &Path, line: usize, cause: impl Into<String>) -> Self {
        Self::Invalid { path: path.into(), line: Some(line), cause: cause.into() }
    }
}
