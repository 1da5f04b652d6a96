use std::path::PathBuf;

/// Why training or detection failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A device or a kernel failed, or a setting is out of range.
    #[error(transparent)]
    Kernel(#[from] nuggets_core::Error),
    /// A file could not be read or written.
    #[error(transparent)]
    Text(#[from] nuggets_text::Error),
    /// A checkpoint, a saved run or a paraphrase file is missing, damaged or of another kind.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The loss stopped being a number.
    #[error(
        "the loss is not finite at step {step}, in epoch {epoch}; the likely cause is too high a learning rate \
         ({learning_rate:?})"
    )]
    Diverged {
        /// The first such step of the optimiser, from 1.
        step: u64,
        /// Its epoch, from 1.
        epoch: usize,
        /// The setting in use.
        learning_rate: f64,
    },
    /// Training was told to stop before it had a model.
    #[error("training was stopped in its first epoch, so there is no model yet")]
    Stopped,
}

impl Error {
    pub(crate) fn file(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self::File { path: path.into(), cause: cause.to_string() }
    }
}

/// The result of training or detection.
pub type Result<T, E = Error> = std::result::Result<T, E>;
