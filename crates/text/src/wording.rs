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
