//! TAC KBP's `.tbf`, with character offsets.

use std::io::{self, Write};

use super::summary::count_renaming;
use super::{WriteSummary, as_field, quote_field};
use crate::Document;
use crate::corpus::tbf::{BEGIN, END, NO_REALIS};
use crate::span::IndexedText;

pub(super) fn write(out: &mut dyn Write, document: &Document, summary: &mut WriteSummary) -> io::Result<()> {
    let text = IndexedText::new(&document.text);
    let id = count_renaming(&mut summary.renamed_documents, &document.id, as_field(&document.id).trim().into());
    writeln!(out, "{BEGIN} {id}")?;
    for (number, event) in (1..).zip(&document.events) {
        let spans: Vec<_> = event.pieces().iter().map(|piece| format!("{},{}", piece.start, piece.end)).collect();
        let (spans, words) = (spans.join(";"), quote_field(&text, event.pieces()));
        let kind = count_renaming(&mut summary.renamed_labels, &event.kind, as_field(&event.kind));
        writeln!(out, "nuggets\t{id}\tE{number}\t{spans}\t{words}\t{kind}\t{NO_REALIS}")?;
    }
    writeln!(out, "{END}")
}
