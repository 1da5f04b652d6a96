//! TextEE and OneIE: a window of tokens a line, with the id of its document.

use std::collections::HashMap;

use serde::Deserialize;

use super::records::Records;
use super::string_or_integer;
use super::tokenised::{Tokenised, Trigger};
use crate::{Error, Result};

#[derive(Deserialize)]
struct Window {
    #[serde(deserialize_with = "string_or_integer")]
    doc_id: String,
    tokens: Vec<String>,
    /// The window as it was written, under TextEE's name and under OneIE's.
    text: Option<String>,
    sentence: Option<String>,
    event_mentions: Option<Vec<Mention>>,
}

#[derive(Deserialize)]
struct Mention {
    event_type: String,
    trigger: Place,
}

#[derive(Deserialize)]
struct Place {
    start: usize,
    end: usize,
    text: Option<String>,
}

/// The documents of a file. The windows of one need not be neighbours.
pub(super) fn gather(records: &mut Records) -> Result<Vec<Tokenised>> {
    let (mut documents, mut places) = (Vec::new(), HashMap::new());
    while let Some(record) = records.next()? {
        let window: Window = record.parse(records.path())?;
        let place = *places.entry(window.doc_id.clone()).or_insert(documents.len());
        if place == documents.len() {
            documents.push(Tokenised::new(window.doc_id.clone(), record.line));
        }
        window
            .add_to(&mut documents[place], record.line)
            .map_err(|cause| Error::on_line(records.path(), record.line, cause))?;
    }
    Ok(documents)
}

impl Window {
    fn add_to(self, document: &mut Tokenised, line: usize) -> Result<(), String> {
        let scope = document.add_sentence(&self.tokens, self.text.or(self.sentence).as_deref())?;
        self.event_mentions.into_iter().flatten().try_for_each(|Mention { event_type: kind, trigger }| {
            document.add_trigger(
                scope.clone(),
                Trigger { tokens: trigger.start..trigger.end, kind, quote: trigger.text, line },
            )
        })
    }
}
