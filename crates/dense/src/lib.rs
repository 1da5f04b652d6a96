//! What a model needs around its recurrent layers: linear layers, lookups, dropout, losses and Adam.
//!
//! ```
//! use ndarray::array;
//! use nuggets_core::{Array, Matrix, Random, Reference};
//! use nuggets_dense::{Adam, AdamSettings, Linear, Loss};
//!
//! let device = Reference;
//! let points = Matrix::from_view(&device, array![[1.0, 0.0], [0.0, 1.0]].view())?;
//! let labels = Array::from_view(&device, array![[1], [0]].view())?;
//! let mut layer = Linear::new(&device, 2, 2, Random::new(0))?;
//! let mut adam = Adam::new(AdamSettings { learning_rate: 0.1, ..AdamSettings::default() });
//! let (mut logits, mut loss) = (Matrix::default(), Matrix::zeros(&device, [1, 1])?);
//! for _ in 0..50 {
//!     layer.forward(&device, &points, &mut logits)?;
//!     Loss::Softmax.differentiate(&device, &mut logits, &labels, &mut loss)?;
//!     layer.backward(&device, &points, &logits, None)?;
//!     adam.step(&device, &mut layer)?;
//! }
//! layer.forward(&device, &points, &mut logits)?;
//! assert!(logits.view()[[0, 1]] > logits.view()[[0, 0]]);
//! # Ok::<(), nuggets_core::Error>(())
//! ```

mod adam;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod dropout;
mod elementwise;
mod gather;
mod kernels;
mod linear;
mod links;
mod loss;
mod reference;

pub use adam::{Adam, AdamSettings, AdamStep, Moments};
pub use dropout::{Dropout, Mask};
pub use elementwise::{Blend, Rectify, blend, rectify};
pub use gather::{Gather, Groups, Placement, Sparsity};
pub use kernels::{Dense, RowSum};
pub use linear::Linear;
pub use loss::{Loss, NO_LABEL};
