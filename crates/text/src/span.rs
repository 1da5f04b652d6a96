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

/// The span from the first of `pieces` to the last.
pub(crate) fn hull(pieces: &[Span]) -> Span {
    pieces.iter().copied().reduce(|a, b| Span::new(a.start.min(b.start), a.end.max(b.end))).unwrap_or_default()
}

/// A text that is sliced by code points many times.
pub(crate) struct IndexedText<'a> {
    text: &'a str,
    length: usize,
    /// The byte offset of every [`Self::STRIDE`]th code point; empty for ASCII.
    marks: Vec<usize>,
}

impl<'a> IndexedText<'a> {
    pub const STRIDE: usize = 16;

    pub fn new(text: &'a str) -> Self {
        let length = text.chars().count();
        let marks = if length == text.len() { Vec::new() } else { boundaries(text).step_by(Self::STRIDE).collect() };
        Self { text, length, marks }
    }

    pub fn as_str(&self) -> &'a str {
        self.text
    }

    /// The number of code points.
    pub fn len(&self) -> usize {
        self.length
    }

    /// The text of `pieces` joined by spaces, as labels quote a trigger.
    pub fn quote(&self, pieces: &[Span]) -> Option<String> {
        Some(pieces.iter().map(|&piece| self.get(piece)).collect::<Option<Vec<_>>>()?.join(" "))
    }

    /// The text of `span`, unless that is reversed or out of range.
    pub fn get(&self, span: Span) -> Option<&'a str> {
        self.text.get(self.byte_offset(span.start)?..self.byte_offset(span.end)?)
    }

    /// The span without white space at its ends, unless nothing is left or it lies outside the text.
    pub fn trim(&self, span: Span) -> Option<Span> {
        let text = self.get(span)?;
        let start = span.start + text.chars().take_while(|c| c.is_whitespace()).count();
        Some(Span::new(start, start + text.trim().chars().count())).filter(|span| !span.is_empty())
    }

    fn byte_offset(&self, position: usize) -> Option<usize> {
        if self.marks.is_empty() {
            return Some(position);
        }
        let (block, steps) = (position / Self::STRIDE, position % Self::STRIDE);
        let mark = *self.marks.get(block)?;
        let is_ascii = self.marks.get(block + 1) == Some(&(mark + Self::STRIDE));
        Some(mark + if is_ascii { steps } else { boundaries(&self.text[mark..]).nth(steps)? })
    }
}

/// The byte offset of each code point, and of the end.
fn boundaries(text: &str) -> impl Iterator<Item = usize> {
    text.char_indices().map(|(offset, _)| offset).chain([text.len()])
}
