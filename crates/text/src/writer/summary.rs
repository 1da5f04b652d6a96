//! The account of a writing: whatever a format cannot hold leaves a trace here.

use std::fmt;

use crate::wording::{Cases, counted, excerpt};
use crate::{Document, Event};

/// What was written, and what had to change on the way. It displays as one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WriteSummary {
    /// Documents written.
    pub documents: usize,
    /// Events in them, before any was dropped.
    pub events: usize,
    /// Labels left out because their tokens had a tag already.
    pub dropped_labels: Cases,
    /// Discontinuous triggers written as one span.
    pub widened_labels: Cases,
    /// Labels whose type has characters that the format does not allow.
    pub renamed_labels: Cases,
    /// Documents whose id has such characters.
    pub renamed_documents: Cases,
}

/// Where a label stands, for a message.
pub(super) fn describe(document: &Document, event: &Event) -> String {
    format!("{} at {} in {}", excerpt(&event.kind), event.span, excerpt(&document.id))
}

/// Gives `written` back, and counts it if it is not the `original`.
pub(super) fn count_renaming(cases: &mut Cases, original: &str, written: String) -> String {
    if written != original {
        cases.add(|| format!("{} to {}", excerpt(original), excerpt(&written)));
    }
    written
}

impl fmt::Display for WriteSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let events = self.events - self.dropped_labels.count;
        write!(f, "{}, {}", counted(self.documents, "document"), counted(events, "event"))?;
        self.dropped_labels.write(f, "overlapping label", "dropped, as a token has one tag")?;
        self.widened_labels.write(f, "discontinuous label", "widened to one span")?;
        self.renamed_labels.write(f, "label", "renamed")?;
        self.renamed_documents.write(f, "document", "renamed")
    }
}
