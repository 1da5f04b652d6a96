//! The DLRNN and FBRNN event detectors, with one trainer and one checkpoint format, written once for every device.
//!
//! ```
//! use nuggets_core::Reference;
//! use nuggets_model::{Architecture, Data, Detector, Settings, train};
//! use nuggets_text::{Document, Event, Span};
//!
//! let mut labelled = Document::new("one", "Rebels attacked the town. The town slept.");
//! labelled.events.push(Event::new(Span::new(7, 15), "Attack"));
//! let settings =
//!     Settings { hidden: 8, word_dim: 8, epochs: 80, learning_rate: 0.02, ..Settings::new(Architecture::Dlrnn) };
//! let trained = train(&Reference, Data::new(&[labelled], &[]), &settings, |_| {})?;
//!
//! let mut documents = [Document::new("new", "Rebels attacked the town.")];
//! Detector::new(&Reference, trained.checkpoint)?.detect(&mut documents)?;
//! assert_eq!(documents[0].slice(documents[0].events[0].span), "attacked");
//! # Ok::<(), nuggets_model::Error>(())
//! ```
//!
//! [`train`] gives a [`Checkpoint`], which can be written to a file and opened again. A [`Detector`] puts one on a device.
//! [`train_resumably`] is for runs that may be stopped or killed.

pub mod analysis;
mod checkpoint;
mod detector;
mod documents;
mod error;
mod examples;
mod network;
mod predictor;
mod scheme;
mod settings;
mod size;
mod spelling;
mod tensors;
mod tokenised;
mod train;

pub use checkpoint::Checkpoint;
pub use detector::Detector;
pub use error::{Error, Result};
pub use scheme::{Coverage, Paraphrases};
pub use settings::{Architecture, Decoding, DocumentVector, Head, Settings, Tagging};
pub use train::{Data, Epoch, Progress, Recovery, Trained, train, train_resumably};
// Only the workspace's benchmarks and gradient checks drive a bare network. These are no part of the interface.
#[doc(hidden)]
pub use {
    examples::{Examples, Form, Sentence},
    network::{Lesson, Network, Sizes},
};

/// A device with every kernel that the models use.
pub trait Kernels: nuggets_rnn::Recurrent + nuggets_sgns::SkipGram + nuggets_pvdm::ParagraphVectors {}

impl<D: nuggets_rnn::Recurrent + nuggets_sgns::SkipGram + nuggets_pvdm::ParagraphVectors> Kernels for D {}

/// Checkpoints and vector files hold f32, whatever the device computes in.
fn to_f32<T: nuggets_core::Scalar>(values: ndarray::Array2<T>) -> ndarray::Array2<f32> {
    values.mapv_into_any(|value| Into::<f64>::into(value) as f32)
}

fn from_f32<T: nuggets_core::Scalar>(values: ndarray::Array2<f32>) -> ndarray::Array2<T> {
    values.mapv_into_any(|value| T::of(value.into()))
}

/// It never stops early, so that it vectorises.
fn all_finite<T: nuggets_core::Scalar>(values: &[T]) -> bool {
    values.iter().fold(true, |finite, value| finite & value.is_finite())
}

/// A matrix's elements, row after row, in its own memory if they lie there in that order.
fn into_elements(values: ndarray::Array2<f32>) -> Vec<f32> {
    if !values.is_standard_layout() {
        return values.into_iter().collect();
    }
    let (len, (mut elements, first)) = (values.len(), values.into_raw_vec_and_offset());
    elements.drain(..first.unwrap_or_default());
    elements.truncate(len);
    elements
}
