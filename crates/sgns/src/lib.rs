//! Skip-gram with negative sampling (word2vec), and the parts of it that other embedding models share.
//!
//! ```
//! use nuggets_core::{Precision, Ragged};
//! use nuggets_sgns::{Settings, train_in_memory};
//! use nuggets_simd::Cpu;
//!
//! // Words 0 and 1 keep company with word 2, and word 3 with word 4.
//! let words = [0, 2, 1, 2, 3, 4].repeat(500);
//! let (counts, documents) = ([500, 500, 1000, 500, 500], Ragged::new([2; 1500]));
//! let settings = Settings { dim: 16, sample: 0.0, ..Settings::default() };
//! let vectors = train_in_memory(&Cpu::new(Precision::F32)?, &counts, &words, &documents, &settings)?;
//!
//! let distance = |a, b| (&vectors.row(a) - &vectors.row(b)).pow2().sum();
//! assert!(distance(0, 1) < distance(0, 3));
//! # Ok::<(), nuggets_core::Error>(())
//! ```
//!
//! A [`Trainer`] takes a corpus of any length, one [`Chunk`] at a time. Subsampling, windows and noise words are a pure
//! function of the seed, the epoch and a word's position, and the device takes one gradient step a window.

// What is hidden here is for `nuggets-pvdm` and the tests, and may change in any release.
#[doc(hidden)]
pub mod cpu;
#[cfg(feature = "cuda")]
#[doc(hidden)]
pub mod cuda;
#[doc(hidden)]
pub mod reference;

mod chunk;
mod crowd;
mod draws;
mod loss;
mod plan;
mod sampler;
mod schedule;
mod settings;
mod statistics;
mod trainer;

use ndarray::Array2;
use nuggets_core::{Device, Random, Result, Scalar};

pub use chunk::Chunk;
pub use loss::Loss;
pub use settings::{Negatives, Settings};
pub use trainer::{Learner, Trainer, train_in_memory};
#[doc(hidden)]
pub use {
    crowd::{Crowd, Hidden},
    draws::Draws,
    plan::{Entry, Plan, Window},
    sampler::Sampler,
    schedule::Schedule,
};

/// A device that holds embedding tables, in whatever layout suits its kernels.
#[doc(hidden)]
pub trait Tables: Device {
    /// A row for each word or document.
    type Table: Send + Sync;

    /// Makes a table from the `value` at each row and column. A row is `slots` vectors of `dim`, side by side.
    fn table(
        &self,
        rows_slots_dim: [usize; 3],
        value: impl Fn(usize, usize) -> Self::Scalar + Sync,
    ) -> Result<Self::Table>;

    /// A copy on the host, of shape `[rows, slots * dim]`.
    fn read_table(&self, table: &Self::Table) -> Result<Array2<Self::Scalar>>;

    /// Untrained vectors, uniform in `±1 / dim` as in gensim.
    fn random_table(&self, rows: usize, dim: usize, random: Random) -> Result<Self::Table> {
        let unit = |row: usize, column: usize| random.at((row * dim + column) as u64).unit();
        self.table([rows, 1, dim], |row, column| Scalar::of((2.0 * unit(row, column) - 1.0) / dim as f64))
    }
}

/// The two vectors that each word has.
#[doc(hidden)]
pub struct Weights<D: Tables> {
    /// The vectors of words as context. These are the word vectors.
    pub inputs: D::Table,
    /// The vectors of words as they are predicted.
    pub outputs: D::Table,
}

/// A device that trains skip-gram.
pub trait SkipGram: Tables {
    /// Takes a gradient step on each window of `chunk`, in which every context word predicts the word in the middle.
    ///
    /// Windows may run at the same time, unless the settings are deterministic.
    #[doc(hidden)]
    fn skip_gram(&self, weights: &mut Weights<Self>, chunk: Chunk, draws: Draws<Self>) -> Result<Loss>;
}
