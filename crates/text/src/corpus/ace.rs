//! ACE 2005: a `.sgm` text with an `.apf.xml` file beside it.

use std::path::{Path, PathBuf};

use super::align::{Aligner, Label};
use super::names::{document_id, find_file};
use super::{ReadSummary, markup, xml};
use crate::input::folder_of;
use crate::{Document, Error, Result, Span};

/// The folders of the release's annotation passes, from first to last.
pub(super) const PASSES: [&str; 4] = ["fp1", "fp2", "adj", "timex2norm"];

/// The text that an annotation file belongs to.
pub(super) fn text_file(annotations: &Path) -> Result<PathBuf> {
    let id = document_id(annotations);
    find_file(folder_of(annotations), &id, &["sgm"])
        .ok_or_else(|| Error::in_file(annotations, format!("its text, {id}.sgm, is missing")))
}

pub(super) fn annotation_file(text: &Path) -> Option<PathBuf> {
    find_file(folder_of(text), &document_id(text), &["apf.xml", "apf"])
}

/// The document's text is the file's without its tags, since that is what ACE's offsets count.
pub(super) fn read(id: String, sgml: &str, annotations: Option<&Path>, summary: &mut ReadSummary) -> Result<Document> {
    let document = Document::new(id, markup::without_tags(sgml));
    let Some(annotations) = annotations else { return Ok(document) };
    let (aligner, mut events) = (Aligner::new(&document.text), Vec::new());
    xml::for_each(annotations, "charseq", |path, words| {
        let [.., event, mention, anchor, place] = path else { return Ok(()) };
        if !(mention.is("event_mention") && anchor.is("anchor")) {
            return Ok(());
        }
        let span = Span::new(place.number("START")?, place.number("END")?.saturating_add(1));
        // The text keeps `&amp;` as five characters, and the XML parser has made it one.
        let is_escaped =
            !words.contains("&amp;") && aligner.text().get(span).is_some_and(|found| found.contains("&amp;"));
        let quote = if is_escaped { words.replace('&', "&amp;") } else { words.into() };
        let label = Label { pieces: vec![span], kind: &event.attribute("SUBTYPE")?, quote: Some(&quote) };
        events.push(aligner.place(label, summary)?);
        Ok(())
    })?;
    Ok(Document { events: summary.merge_repeats(events), ..document })
}
