//! Document vectors by PV-DM (doc2vec): a document's vector joins the words around each word to predict it.
//!
//! ```
//! use nuggets_core::{Precision, Ragged};
//! use nuggets_pvdm::{Model, Settings};
//! use nuggets_simd::Cpu;
//!
//! // Word 0 stands between all others, so only the document tells whether word 1 or word 2 comes next.
//! let words = [[0, 1].repeat(20), [0, 2].repeat(20)].concat().repeat(10);
//! let (counts, documents) = ([400, 200, 200], Ragged::new([40; 20]));
//! let cpu = Cpu::new(Precision::F32)?;
//! let mut settings = Settings::default();
//! (settings.common.dim, settings.common.window, settings.common.sample) = (16, 1, 0.0);
//! let (model, trained) = Model::train_in_memory(&cpu, &counts, &words, &documents, &settings)?;
//!
//! let unseen = model.infer(&cpu, &[2, 0, 2, 0, 2], &Ragged::new([5]))?;
//! assert!(unseen.row(0).dot(&trained.row(1)) > unseen.row(0).dot(&trained.row(0)));
//! # Ok::<(), nuggets_core::Error>(())
//! ```
//!
//! Subsampling, windows, noise words and the loss are those of [`nuggets_sgns`].

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod inference;
mod model;
mod reference;
mod settings;
mod trainer;

use nuggets_core::Result;
use nuggets_sgns::{Chunk, Draws, Loss, Tables, Weights};

#[doc(hidden)]
pub use inference::Inference;
pub use model::{Model, Parts};
pub use settings::{Context, Settings};
pub use trainer::Trainer;

/// A device that trains PV-DM, and infers the vectors of unseen documents.
pub trait ParagraphVectors: Tables {
    /// Takes a gradient step on each window of `chunk`. `documents` has a row for each document of the corpus.
    ///
    /// Windows may run at the same time, unless the settings are deterministic.
    #[doc(hidden)]
    fn train_documents(
        &self,
        weights: &mut Weights<Self>,
        documents: &mut Self::Table,
        context: Context,
        chunk: Chunk,
        draws: Draws<Self>,
    ) -> Result<Loss>;

    /// Trains only the rows of `documents`, one for each in `chunk`, for all epochs. A document's windows run in order.
    #[doc(hidden)]
    fn infer_documents(
        &self,
        weights: &Weights<Self>,
        documents: &mut Self::Table,
        context: Context,
        chunk: Chunk,
        inference: &Inference<Self>,
    ) -> Result<()>;
}
