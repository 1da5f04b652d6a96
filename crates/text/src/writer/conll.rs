//! CoNLL columns: token, part of speech, start, end and BIO tag.
//!
//! Tokens are cut where a trigger starts or ends inside one, and sentences are joined where it crosses them, so that
//! only overlap and discontinuity are beyond the format.

use std::cmp::Reverse;
use std::io::{self, Write};

use super::summary::{count_renaming, describe};
use super::{WriteSummary, as_field};
use crate::corpus::conll::{DOCUMENT_START, ID_PREFIX};
use crate::span::IndexedText;
use crate::{Document, Span};

pub(super) fn write(out: &mut dyn Write, document: &Document, summary: &mut WriteSummary) -> io::Result<()> {
    let id = count_renaming(&mut summary.renamed_documents, &document.id, as_field(&document.id).trim_end().into());
    writeln!(out, "{DOCUMENT_START}\t{ID_PREFIX}{id}\t_\t_\tO")?;
    let (text, triggers) = (IndexedText::new(&document.text), choose_triggers(document, summary));
    let mut rows = Rows { out, text, triggers: &triggers, is_begun: false, opens_sentence: true, reached: 0 };
    for sentence in document.sentences() {
        rows.opens_sentence = true;
        sentence.iter().try_for_each(|token| rows.write_token(token.span, token.part_of_speech))?;
    }
    let end = rows.text.len();
    rows.write_token(Span::new(end, end), None)?;
    writeln!(rows.out)
}

/// The state of one document's rows.
struct Rows<'a> {
    out: &'a mut dyn Write,
    text: IndexedText<'a>,
    /// Those that have not ended yet.
    triggers: &'a [(Span, String)],
    /// Whether the first of them has its `B` row.
    is_begun: bool,
    opens_sentence: bool,
    /// The offset up to which the rows are written.
    reached: usize,
}

impl Rows<'_> {
    /// Writes a token's pieces, after any part of a trigger that lies before it and in no token.
    fn write_token(&mut self, token: Span, part_of_speech: Option<&str>) -> io::Result<()> {
        while self.reached < token.end {
            let trigger = self.triggers.first().map_or(Span::new(usize::MAX, usize::MAX), |(span, _)| *span);
            let start = self.reached.max(token.start.min(trigger.start));
            let is_inside = trigger.start <= start;
            let end = if start < token.start { token.start } else { token.end };
            self.reached = end.min(if is_inside { trigger.end } else { trigger.start });
            self.write_row(Span::new(start, self.reached), part_of_speech.filter(|_| start >= token.start), is_inside)?;
            if self.reached == trigger.end {
                (self.triggers, self.is_begun) = (&self.triggers[1..], false);
            }
        }
        Ok(())
    }

    fn write_row(&mut self, span: Span, part_of_speech: Option<&str>, is_inside: bool) -> io::Result<()> {
        let Some(Span { start, end }) = self.text.trim(span) else { return Ok(()) };
        let word = self.text.get(Span::new(start, end)).unwrap_or_default();
        if word.starts_with(DOCUMENT_START) {
            self.write_row(Span::new(start, start + 1), part_of_speech, is_inside)?;
            return self.write_row(Span::new(start + 1, end), part_of_speech, is_inside);
        }
        if std::mem::take(&mut self.opens_sentence) && !self.is_begun {
            writeln!(self.out)?;
        }
        let (prefix, kind) = match self.triggers.first().filter(|_| is_inside) {
            Some((_, kind)) => (if self.is_begun { "I-" } else { "B-" }, kind.as_str()),
            None => ("O", ""),
        };
        self.is_begun = is_inside;
        let part_of_speech = as_field(part_of_speech.filter(|tag| !tag.trim().is_empty()).unwrap_or("_"));
        writeln!(self.out, "{}\t{part_of_speech}\t{start}\t{end}\t{prefix}{kind}", as_field(word))
    }
}

/// Triggers that do not overlap, in order. The earlier wins, then the longer, then the one that is listed first.
fn choose_triggers(document: &Document, summary: &mut WriteSummary) -> Vec<(Span, String)> {
    let mut events: Vec<_> = document.events.iter().collect();
    events.sort_by_key(|event| (event.span.start, Reverse(event.span.end)));
    let mut triggers: Vec<(Span, String)> = Vec::new();
    for event in events {
        if triggers.last().is_some_and(|(previous, _)| previous.overlaps(event.span)) {
            summary.dropped_labels.add(|| describe(document, event));
            continue;
        }
        if !event.fragments.is_empty() {
            summary.widened_labels.add(|| describe(document, event));
        }
        triggers.push((event.span, count_renaming(&mut summary.renamed_labels, &event.kind, as_field(&event.kind))));
    }
    triggers
}
