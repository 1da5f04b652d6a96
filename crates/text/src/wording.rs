//! Phrases that summaries and messages share.

use std::fmt;

/// `1 label`, `2 labels`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Continues a summary with `; 2 labels realigned`, unless the count is zero.
pub(crate) fn write_nonzero(f: &mut fmt::Formatter<'_>, count: usize, noun: &str, fate: &str) -> fmt::Result {
    if count == 0 { Ok(()) } else { write!(f, "; {} {fate}", counted(count, noun)) }
}

/// The start of a piece of input, quoted, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// How often something had to be changed or left out, and the first time that it was.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cases {
    /// How many there were.
    pub count: usize,
    /// The first, in words.
    pub first: Option<String>,
}

impl Cases {
    pub(crate) fn add(&mut self, describe: impl FnOnce() -> String) {
        self.count += 1;
        self.first.get_or_insert_with(describe);
    }

    /// Continues a summary with `; 2 labels dropped (the first, ...)`, unless there are none.
    pub(crate) fn write(&self, f: &mut fmt::Formatter<'_>, noun: &str, fate: &str) -> fmt::Result {
        let Some(first) = &self.first else { return Ok(()) };
        write_nonzero(f, self.count, noun, &format!("{fate} ({first}{})", if self.count > 1 { ", ..." } else { "" }))
    }
}
