//! What training tells its caller along the way.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Error;

/// How training is going.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// A saved run has been found to match, and will be continued once its data is prepared again.
    Resuming {
        /// How many it had finished.
        epochs: usize,
        /// Its [`hardware`](crate::Recovery::hardware). If this run's differs, so will the rounding.
        hardware: &'a str,
    },
    /// A stage of preparation has begun.
    Preparing(&'static str),
    /// A pass over the training data has begun.
    EpochStarted {
        /// From 1.
        number: usize,
        /// How many it has yet to read.
        tokens: usize,
    },
    /// A batch is done.
    Learned {
        /// Its size.
        tokens: usize,
    },
    /// A pass and its evaluation are done.
    EpochEnded(&'a Epoch),
    /// The state of the run could not be saved. Training goes on, and an earlier state stays as it was.
    NotSaved(&'a Error),
}

/// One pass over the training data.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Epoch {
    /// From 1.
    pub number: usize,
    /// The mean loss of a token or a candidate.
    pub loss: f64,
    /// Tokens read.
    pub tokens: usize,
    /// Time spent learning, without the evaluation.
    pub seconds: f64,
    /// F1 for span and type on the development set.
    pub dev_f1: Option<f64>,
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rate = self.tokens as f64 / self.seconds;
        write!(f, "epoch {:>2}  loss {:.4}  {rate:>7.0} tokens/s", self.number, self.loss)?;
        self.dev_f1.map_or(Ok(()), |f1| write!(f, "  dev F1 {:.1}", 100.0 * f1))
    }
}
