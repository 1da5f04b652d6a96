//! The limits on input, far above real use. They keep a damaged file from taking all memory or time.

/// The most bytes in a line, a document's text, or a file that is read whole.
pub(crate) const MAX_TEXT_BYTES: usize = 64 << 20;
/// The most code points from a trigger's start to its end.
pub(crate) const MAX_TRIGGER_LENGTH: usize = 10_000;
/// The most pieces of a discontinuous trigger.
pub(crate) const MAX_FRAGMENTS: usize = 100;
/// How deep XML elements may nest. `serde_json` has the same limit for JSON.
pub(crate) const MAX_DEPTH: usize = 128;
/// The most pairs of a gold and a predicted trigger that overlap in one document.
pub(crate) const MAX_OVERLAPS: usize = 4_000_000;

/// The message for a `part` of the input that is past [`MAX_TEXT_BYTES`].
pub(crate) fn too_long(part: &str) -> String {
    format!("the {part} is longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20)
}
