//! The account of a reading: nothing is dropped or shifted without a trace here.

use std::fmt;
use std::path::PathBuf;

use crate::Event;
use crate::wording::{Cases, counted, write_nonzero};

/// What was read, repaired and skipped. It displays as one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReadSummary {
    /// Documents read.
    pub documents: usize,
    /// Events in them.
    pub events: usize,
    /// Labels whose offsets were moved to where their text stands.
    pub realigned: usize,
    /// Labels merged with another of the same trigger and type.
    pub merged: usize,
    /// Column tags that continue a span which nothing began, and so begin one.
    pub repaired_tags: usize,
    /// Labels that could not be placed.
    pub dropped_labels: Cases,
    /// Files in the named folders that are no part of a corpus.
    pub skipped_files: Vec<PathBuf>,
}

impl ReadSummary {
    /// Puts events in the order of the text and merges the equal ones.
    pub(super) fn merge_repeats(&mut self, mut events: Vec<Event>) -> Vec<Event> {
        let labels = events.len();
        events.sort_by(|a, b| (a.pieces(), &a.kind).cmp(&(b.pieces(), &b.kind)));
        events.dedup();
        self.merged += labels - events.len();
        events
    }
}

impl fmt::Display for ReadSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", counted(self.documents, "document"), counted(self.events, "event"))?;
        write_nonzero(f, self.realigned, "label", "realigned")?;
        write_nonzero(f, self.merged, "repeated label", "merged")?;
        write_nonzero(f, self.repaired_tags, "tag", "read as B for want of one")?;
        self.dropped_labels.write(f, "label", "dropped")?;
        let first = self.skipped_files.first().map(|path| path.display().to_string());
        Cases { count: self.skipped_files.len(), first }.write(f, "file", "skipped")
    }
}
