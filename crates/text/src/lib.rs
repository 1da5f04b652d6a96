//! Documents, tokens, corpus formats, vector files and scorers for event detection. No kernels live here.
//!
//! ```
//! use nuggets_text::{Document, DocumentWriter, Event, OutputFormat, Span, read_documents, score_exact};
//!
//! let mut gold = Document::new("news", "Dr. Rao's lab was broken into. Nothing was taken.");
//! gold.events.push(Event::new(Span::new(18, 29), "Attack"));
//! assert_eq!(gold.slice(gold.events[0].span), "broken into");
//! assert_eq!(gold.sentences().len(), 2);
//!
//! // Write it as a brat corpus, read that back, and compare.
//! # let scratch = tempfile::tempdir()?;
//! # let folder = scratch.path().join("brat");
//! let mut writer = DocumentWriter::create(&folder, OutputFormat::Brat)?;
//! writer.write(&gold)?;
//! writer.finish()?;
//! let copy: Vec<_> = read_documents(&[folder]).collect::<Result<_, _>>()?;
//! assert_eq!(score_exact(&[gold], &copy)?.classification.f1(), 1.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`read_documents`] streams [`Document`]s from files of any [`Format`], [`DocumentWriter`] writes them, and [`Output`]
//! makes a file whole or absent. [`Vocabulary`] numbers words, and [`Vectors`] reads and writes their embeddings.

mod corpus;
mod document;
mod english;
mod error;
mod input;
mod limits;
mod output;
mod score;
mod sentences;
mod span;
mod tokens;
mod vectors;
mod vocabulary;
mod wording;
mod writer;

pub use corpus::{Documents, Format, ReadSummary, Source, Sources, check_disjoint, expand_paths, read_documents};
pub use document::{Document, Event, GivenToken, Token};
pub use english::is_stop_word;
pub use error::{Error, Result};
pub use input::Input;
pub use output::Output;
pub use score::{Counts, Report, score_exact, score_kbp};
pub use sentences::MAX_SENTENCE_TOKENS;
pub use span::Span;
pub use tokens::{is_word, tokenize};
pub use vectors::{VectorSummary, Vectors};
pub use vocabulary::{Vocabulary, WordCounts};
pub use wording::Cases;
pub use writer::{DocumentWriter, OutputFormat, WriteSummary};
