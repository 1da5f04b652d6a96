//! The [`Cpu`] device: instruction-set tokens, vector maths, a packed matrix product and threads.
//!
//! A kernel is written once, generic over [`Simd`], on [`Vector`]s of 16 lanes. [`dispatch!`] picks the instruction
//! set at run time, so a default build gets the fast path.
//!
//! ```
//! use nuggets_core::Precision;
//! use nuggets_simd::{Cpu, Simd, dispatch};
//!
//! fn squash<S: Simd>(s: S, cpu: &Cpu, values: &mut [f32]) {
//!     cpu.for_each(s, values.chunks_mut(4096), #[inline(always)] |chunk| {
//!         for lanes in chunk.chunks_mut(16) {
//!             s.load(lanes).sigmoid().store(lanes);
//!         }
//!     });
//! }
//!
//! let cpu = Cpu::new(Precision::F32)?;
//! let mut values = [0.0; 21];
//! dispatch!(cpu, s => squash(s, &cpu, &mut values));
//! assert_eq!(values, [0.5; 21]);
//! # Ok::<(), nuggets_core::Error>(())
//! ```
//!
//! Vector code is fast only where it is inlined into [`Simd::vectorized`], which enables the instructions. That is why
//! every function and closure that touches a vector is `#[inline(always)]`. Leaving it out is slow, never unsound.

#![allow(unsafe_code)]

mod cpu;
#[doc(hidden)]
pub mod gemm;
mod grid;
mod isa;
mod maths;
mod peak;
mod prefetch;
mod shared;
mod split;
pub mod trace;
mod vector;
mod window;

pub use cpu::Cpu;
pub use isa::{Isa, Simd};
use shared::Line;
pub use vector::{LANES, Vector};
// What the workspace's kernels are built from. These are no part of the interface, and change with the kernels.
#[doc(hidden)]
pub use {
    grid::Grid,
    isa::Token,
    prefetch::{Prefetcher, prefetch},
    shared::{SharedRow, SharedRows},
    split::{Hand, Sections},
    vector::blocks,
    window::{Rows, RowsMut},
};
