//! From a tag for each token to events: BIO, BILOU, BIOES and bare types.

use super::ReadSummary;
use crate::{Event, Span};

/// What a tag says of its token.
pub(super) struct Tag<'a> {
    kind: &'a str,
    continues: bool,
    closes: bool,
}

impl<'a> Tag<'a> {
    /// Nothing for a token outside all events. A bare type marks an event of one token.
    pub fn parse(tag: &'a str) -> Option<Self> {
        if is_outside(tag) {
            return None;
        }
        let (prefix, kind) = split_prefix(tag).unwrap_or(("U", tag));
        Some(Self {
            kind,
            continues: matches!(prefix, "I" | "M" | "L" | "E"),
            closes: matches!(prefix, "L" | "E" | "U" | "S"),
        })
    }
}

/// Whether `field` can hardly be anything but a tag.
pub(super) fn is_certain_tag(field: &str) -> bool {
    field == "O" || field.contains('-') && matches!(split_prefix(field), Some(("B" | "I" | "L" | "U" | "E" | "S", _)))
}

/// Whether `field` could only be a type with no prefix.
pub(super) fn is_bare_tag(field: &str) -> bool {
    !is_outside(field) && split_prefix(field).is_none()
}

fn is_outside(tag: &str) -> bool {
    matches!(tag, "O" | "o" | "_" | "-")
}

/// Splits at the first hyphen only, as in `B-End-Position`. A prefix alone has the type `Event`.
fn split_prefix(tag: &str) -> Option<(&str, &str)> {
    let (prefix, kind) = tag.split_once('-').unwrap_or((tag, "Event"));
    (matches!(prefix, "B" | "I" | "M" | "L" | "E" | "U" | "S") && !kind.is_empty()).then_some((prefix, kind))
}

/// Gathers the events of a run of tagged tokens.
#[derive(Default)]
pub(super) struct TagDecoder {
    pub events: Vec<Event>,
    /// Whether the next token may extend the last event.
    is_open: bool,
}

impl TagDecoder {
    pub fn push(&mut self, token: Span, tag: Option<Tag>, summary: &mut ReadSummary) {
        let Some(tag) = tag else { return self.close() };
        match self.events.last_mut() {
            Some(event) if self.is_open && tag.continues && event.kind == tag.kind => event.span.end = token.end,
            _ => {
                summary.repaired_tags += usize::from(tag.continues);
                self.events.push(Event::new(token, tag.kind));
            }
        }
        self.is_open = !tag.closes;
    }

    pub fn close(&mut self) {
        self.is_open = false;
    }
}
