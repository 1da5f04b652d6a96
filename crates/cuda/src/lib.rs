//! An NVIDIA GPU as a `nuggets` device: buffers, kernels compiled at run time, cuBLAS and timers.
//!
//! ```no_run
//! use nuggets_core::{Array, Precision};
//! use nuggets_cuda::{Address, Cuda, Grid};
//! use nuggets_kernels::DENSE;
//!
//! let cuda = Cuda::new(0, Precision::Bf16)?;
//! let mut values = Array::default();
//! values.assign_column(&cuda, &[-1.0_f32, 2.0])?;
//! // SAFETY: the kernel touches the two values and no more.
//! unsafe { cuda.launch(DENSE, "rectify", Grid::each(2), (&mut values, 2_usize, Address::NULL))? };
//! assert_eq!(values.to_array(&cuda)?.as_slice(), Some(&[0.0, 2.0][..]));
//! # Ok::<(), nuggets_core::Error>(())
//! ```
//!
//! The driver, NVRTC and cuBLAS are loaded when a device is opened; building needs none of them. All work goes to one
//! stream, in order.

#![allow(unsafe_code)]

mod arguments;
mod blas;
mod buffer;
mod cache;
mod compiler;
mod description;
mod device;
mod graph;
mod grid;
mod known_answer;
mod launch;
mod occupancy;
mod operands;
mod parcels;
mod profiling;
mod staging;
mod status;
mod stream;
mod timer;

pub use arguments::{Address, Argument, Arguments, ByValue};
pub use buffer::Buffer;
pub use compiler::Compiler;
pub use description::{Description, Version};
pub use device::Cuda;
pub use grid::Grid;
pub use operands::{Operands, View};
pub use profiling::NvtxRange;
pub use timer::Timer;
