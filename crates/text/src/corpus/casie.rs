//! The CASIE corpus: a JSON file for each article, with events grouped into hoppers.

use std::path::Path;

use serde::Deserialize;

use super::align::{Aligner, Label};
use super::{ReadSummary, json};
use crate::input::stem;
use crate::{Document, Error, Result, Span};

#[derive(Deserialize)]
struct Article {
    content: String,
    cyberevent: Annotation,
}

#[derive(Deserialize)]
struct Annotation {
    hopper: Vec<Hopper>,
}

#[derive(Deserialize)]
struct Hopper {
    events: Vec<Mention>,
}

#[derive(Deserialize)]
struct Mention {
    subtype: String,
    nugget: Nugget,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Nugget {
    start_offset: usize,
    end_offset: usize,
    text: String,
}

/// Whether JSON that starts with `head` is CASIE's.
pub(super) fn recognises(head: &str) -> bool {
    // A long article can fill the head. MAVEN has a `content` too, but as a list.
    let content = head.split_once(r#""content""#).and_then(|(_, rest)| rest.trim_start().strip_prefix(':'));
    let is_article = content.is_some_and(|value| value.trim_start().starts_with('"')) && !head.contains(r#""text""#);
    is_article || head.contains(r#""cyberevent""#)
}

pub(super) fn read(path: &Path, json: &str, summary: &mut ReadSummary) -> Result<Document> {
    let Article { content, cyberevent } = serde_json::from_str(json)
        .map_err(|error| Error::on_line(path, error.line(), format!("not CASIE JSON: {}", json::describe(&error))))?;
    let aligner = Aligner::new(&content);
    let mut events = Vec::new();
    for Mention { subtype, nugget } in cyberevent.hopper.iter().flat_map(|hopper| &hopper.events) {
        let pieces = vec![Span::new(nugget.start_offset, nugget.end_offset)];
        match aligner.place(Label { pieces, kind: subtype, quote: Some(&nugget.text) }, summary) {
            Ok(event) => events.push(event),
            // The published corpus has such a label, so it cannot be an error.
            Err(cause) => summary.dropped_labels.add(|| Error::in_file(path, cause).to_string()),
        }
    }
    Ok(Document { events: summary.merge_repeats(events), ..Document::new(stem(path), content) })
}
