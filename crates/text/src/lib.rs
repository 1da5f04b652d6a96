//! Documents, tokens, corpus formats, vector files and scorers for event detection. No kernels live here.
//!
//! ```
//! use nuggets_text::{Document, Event, Span, score_exact};
//!
//! let mut gold = Document::new("news", "Dr. Rao's lab was broken into. Nothing was taken.");
//! gold.events.push(Event::new(Span::new(18, 29), "Attack"));
//! assert_eq!(gold.slice(gold.events[0].span), "broken into");
//!
//! // A detector reads tokens and answers in spans.
//! let sentences = gold.sentences();
//! assert_eq!(sentences.len(), 2);
//! let [.., broken, into, _period] = sentences[0][..] else { unreachable!() };
//! let mut predicted = Document::new("news", &gold.text);
//! predicted.events.push(Event::new(Span::new(broken.span.start, into.span.end), "Attack"));
//!
//! assert_eq!(score_exact(&[gold], &[predicted])?.classification.f1(), 1.0);
//! # Ok::<(), nuggets_text::Error>(())
//! ```
//!
//! [`read_documents`] streams [`Document`]s from files of any [`Format`], [`write_jsonl`] writes them, and [`Output`]
//! makes a file whole or absent. [`Vocabulary`] numbers words, and [`Vectors`] reads and writes their embeddings.

mod corpus;
mod document;
mod english;
mod error;
mod input;
mod output;
mod score;
mod sentences;
mod span;
mod tokens;
mod vectors;
mod vocabulary;
mod wording;

pub use corpus::{
    Documents, Format, ReadSummary, Source, Sources, check_disjoint, expand_paths, read_documents, write_jsonl,
};
pub use document::{Document, Event, GivenToken, Token};
pub use english::{content_words, is_stop_word};
pub use error::{Error, Result};
pub use input::Input;
pub use output::Output;
pub use score::{Counts, Report, score_exact};
pub use sentences::MAX_SENTENCE_TOKENS;
pub use span::Span;
pub use tokens::tokenize;
pub use vectors::{VectorSummary, Vectors};
pub use vocabulary::{Vocabulary, WordCounts};
