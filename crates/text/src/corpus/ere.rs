//! Rich ERE, and the TAC KBP 2015 releases of it: a source text, and an XML file of event mentions.

use std::path::{Path, PathBuf};

use super::align::{Aligner, Label};
use super::names::{document_id, find_file};
use super::{ReadSummary, markup, xml};
use crate::input::folder_of;
use crate::{Document, Error, Result, Span};

/// The text that an annotation file belongs to. It lies beside it, or in a `source` folder as in the releases.
pub(super) fn text_file(annotations: &Path) -> Result<PathBuf> {
    let (id, folder) = (document_id(annotations), folder_of(annotations));
    let genre = Path::new("../../source").join(folder.file_name().unwrap_or_default());
    let folders = ["".into(), "source".into(), "../source".into(), genre, "../../source".into()]
        .map(|path: PathBuf| folder.join(path));
    let mut texts = folders.iter().filter_map(|folder| find_file(folder, &id, &["txt", "cmp.txt", "mpdf.xml", "xml"]));
    texts.find(|text| text != &folder.join(annotations.file_name().unwrap_or_default())).ok_or_else(|| {
        Error::in_file(annotations, format!("its text, {id}.txt or {id}.xml, is not beside it or in ../source"))
    })
}

/// The text keeps its tags, since ERE's offsets count them.
pub(super) fn read(id: String, text: String, annotations: &Path, summary: &mut ReadSummary) -> Result<Document> {
    let (aligner, mut events) = (Aligner::new(&text), Vec::new());
    xml::for_each(annotations, "trigger", |path, words| {
        let [.., mention, trigger] = path else { return Ok(()) };
        if !mention.is("event_mention") {
            return Ok(());
        }
        let start = trigger.number("offset")?;
        let pieces = vec![Span::new(start, start.saturating_add(trigger.number("length")?))];
        let kind = format!("{}_{}", mention.attribute("type")?, mention.attribute("subtype")?);
        events.push(aligner.place(Label { pieces, kind: &kind, quote: Some(words) }, summary)?);
        Ok(())
    })?;
    // Repeats stay, because the TAC KBP scorer counts each mention.
    events.sort_by_key(|event| event.span);
    Ok(Document { id, given_sentences: markup::sentences(&text), text, events })
}
