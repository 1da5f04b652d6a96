//! Documents, tokens, corpus formats and scorers for event detection.

mod document;
mod english;
mod error;
mod sentences;
mod span;
mod tokens;
mod vocabulary;

pub use document::{Document, Event, GivenToken, Token};
pub use english::{content_words, is_stop_word};
pub use error::{Error, Result};
pub use sentences::MAX_SENTENCE_TOKENS;
pub use span::Span;
pub use tokens::tokenize;
pub use vocabulary::{Vocabulary, WordCounts};
