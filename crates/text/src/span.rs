//! Places in a text, counted in code points.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A stretch of text in code points, so that `text[start:end]` in Python gives the same characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span {
    /// The first code point.
    pub start: usize,
    /// One past the last code point.
    pub end: usize,
}

impl Span {
    /// The span `start..end`.
    pub const fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// The number of code points.
    pub const fn len(self) -> usize {
        self.end.saturating_sub(self.start)
    }

    /// Whether the span covers nothing.
    pub const fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Whether the two spans share a code point.
    pub fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.start, self.end)
    }
}

/// A text with the byte offset of each code point, for slicing it many times.
pub(crate) struct IndexedText<'a> {
    text: &'a str,
    offsets: Vec<usize>,
}

impl<'a> IndexedText<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, offsets: text.char_indices().map(|(offset, _)| offset).chain([text.len()]).collect() }
    }

    pub fn as_str(&self) -> &'a str {
        self.text
    }

    /// The number of code points.
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The text of `pieces` joined by spaces, as labels quote a trigger.
    pub fn quote(&self, pieces: &[Span]) -> Option<String> {
        Some(pieces.iter().map(|&piece| self.get(piece)).collect::<Option<Vec<_>>>()?.join(" "))
    }

    /// The text of `span`, unless that is reversed or out of range.
    pub fn get(&self, span: Span) -> Option<&'a str> {
        self.text.get(*self.offsets.get(span.start)?..*self.offsets.get(span.end)?)
    }
}
