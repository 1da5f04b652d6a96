//! What every `nuggets` kernel shares: devices, the matrices that live on them, ragged batches and randomness.
//!
//! ```
//! use ndarray::array;
//! use nuggets_core::{Matrix, Ragged, Reference};
//!
//! // Two sequences, of two tokens and of one, in one matrix with no padding.
//! let batch = Ragged::new([2, 1]);
//! let tokens = Matrix::from_view(&Reference, array![[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]].view())?;
//! assert_eq!(tokens.to_array(&Reference)?.row(batch.range(1).start), array![5.0, 6.0]);
//! # Ok::<(), nuggets_core::Error>(())
//! ```

pub mod check;

mod array;
mod device;
mod error;
mod host;
mod parameter;
mod ragged;
mod random;
mod reference;

pub use array::{Array, Matrix};
pub use device::{Device, Precision, Scalar};
pub use error::{Error, Result};
pub use host::{HostBuffer, HostDevice};
pub use parameter::{Module, Parameter};
pub use ragged::Ragged;
pub use random::{Random, scramble};
pub use reference::Reference;
