//! Fused LSTM and GRU layers for ragged batches, forward and backward.
//!
//! ```
//! use nuggets_rnn::ndarray::Array2;
//! use nuggets_rnn::{Cell, Config, Cpu, Directions, Precision, Ragged, Random, Rnn};
//!
//! let cpu = Cpu::new(Precision::F32)?;
//! let config = Config { directions: Directions::Both, ..Config::new(Cell::Lstm, 8, 32) };
//! let mut lstm = Rnn::new(&cpu, config, Random::new(0))?;
//!
//! // Three sentences, of 5, 0 and 2 tokens, with no padding.
//! let output = lstm.run(&cpu, &Ragged::new([5, 0, 2]), Array2::ones((7, 8)).view())?;
//! assert_eq!(output.dim(), (7, 64));
//! # Ok::<(), nuggets_rnn::Error>(())
//! ```
//!
//! [`Rnn::from_safetensors`] loads a layer that PyTorch saved.
//! To train, keep the matrices on the device, and call [`Rnn::forward`] and then [`Tape::backward`].

mod config;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod layer;
mod load;
mod reference;
mod signals;
mod stack;

pub use config::{Cell, Config, Directions};
// Only for `nuggets bench` to report; it changes with the kernels.
#[doc(hidden)]
pub use cpu::Split;
#[cfg(feature = "cuda")]
pub use cuda::{Layout, Leg, Route};
pub use layer::{Layer, Pass, Recurrent};
// With these, running a layer on the CPU takes no other dependency.
pub use ndarray;
pub use nuggets_core::{Error, Precision, Ragged, Random, Result};
pub use nuggets_simd::Cpu;
pub use signals::{Input, InputGradient, Output, OutputGradient, State};
pub use stack::{Rnn, Tape};
