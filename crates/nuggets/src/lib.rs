//! Hand-written kernels for LSTM, GRU, skip-gram and PV-DM, and two event detectors built from them.
//!
//! ```
//! use nuggets::text::{Document, Event, Span};
//! use nuggets::{Architecture, Cpu, Data, Detector, Precision, Settings};
//!
//! let cpu = Cpu::new(Precision::F32)?;
//! let mut labelled = Document::new("one", "Rebels attacked the town. The town slept.");
//! labelled.events.push(Event::new(Span::new(7, 15), "Attack"));
//! let trained = nuggets::train(&cpu, Data::new(&[labelled], &[]), &Settings::new(Architecture::Dlrnn), |_| {})?;
//!
//! let mut documents = [Document::new("new", "Rebels attacked the town.")];
//! Detector::new(&cpu, trained.checkpoint)?.detect(&mut documents)?;
//! assert_eq!(documents[0].events[0].kind, "Attack");
//! # Ok::<(), nuggets::model::Error>(())
//! ```
//!
//! This crate only gathers the others. Each can be used alone: `nuggets-rnn` is an LSTM and nothing else.

pub use nuggets_core::{Device, Precision, Reference};
#[cfg(feature = "cuda")]
pub use nuggets_cuda::{self as cuda, Cuda};
pub use nuggets_model::{Architecture, Checkpoint, Data, Detector, Kernels, Settings, train};
pub use nuggets_simd::{Cpu, Isa};
pub use {
    nuggets_core as base, nuggets_dense as dense, nuggets_model as model, nuggets_pvdm as pvdm, nuggets_rnn as rnn,
    nuggets_sgns as sgns, nuggets_text as text,
};
