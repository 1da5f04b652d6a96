//! DyGIE++, with a document a line, and PHEE's variant, with a sentence a line.
//!
//! In both, tokens are counted from the document's start and ends are inclusive.

use serde::Deserialize;
use serde_json::Value;

use super::records::Records;
use super::tokenised::{Tokenised, Trigger};
use super::{id_of, string_or_integer};
use crate::input::stem;
use crate::{Error, Result};

/// The trigger, and then the arguments.
type Event = Vec<Vec<Value>>;

#[derive(Deserialize)]
pub(super) struct Article {
    #[serde(deserialize_with = "string_or_integer")]
    doc_key: String,
    sentences: Vec<Vec<String>>,
    /// A list for each sentence.
    events: Option<Vec<Vec<Event>>>,
}

impl Article {
    pub fn tokenised(self, line: usize) -> Result<Tokenised, String> {
        let (mut document, mut length) = (Tokenised::new(self.doc_key, line), 0);
        for sentence in &self.sentences {
            length = document.add_sentence(sentence, None)?.end;
        }
        for event in self.events.iter().flatten().flatten() {
            document.add_trigger(0..length, trigger(event, 0, line)?)?;
        }
        Ok(document)
    }
}

#[derive(Deserialize)]
struct Sentence {
    id: Option<Value>,
    sentence: Vec<String>,
    /// The number of its first token in the document.
    #[serde(default)]
    s_start: usize,
    event: Option<Vec<Event>>,
}

/// The documents of a file in PHEE's variant. Those without ids are numbered.
pub(super) fn gather_sentences(records: &mut Records) -> Result<Vec<Tokenised>> {
    let (mut documents, name) = (Vec::new(), stem(records.path()));
    while let Some(record) = records.next()? {
        let added = record.parse::<Sentence>(records.path())?.add_to(&mut documents, &name, record.line);
        added.map_err(|cause| Error::on_line(records.path(), record.line, cause))?;
    }
    Ok(documents)
}

impl Sentence {
    fn add_to(self, documents: &mut Vec<Tokenised>, name: &str, line: usize) -> Result<(), String> {
        let id = self.id.map(id_of).transpose()?;
        let continues = |last: &mut Tokenised| self.s_start > 0 && id.as_ref().is_none_or(|id| *id == last.id);
        let mut document = documents
            .pop_if(continues)
            .unwrap_or_else(|| Tokenised::new(id.unwrap_or_else(|| format!("{name}-{}", documents.len() + 1)), line));
        let scope = document.add_sentence(&self.sentence, None)?;
        for event in self.event.iter().flatten() {
            document.add_trigger(scope.clone(), trigger(event, self.s_start, line)?)?;
        }
        documents.push(document);
        Ok(())
    }
}

/// An event's trigger, with its tokens counted from `origin`.
fn trigger(event: &Event, origin: usize, line: usize) -> Result<Trigger, String> {
    const EXPECTED: &str = "expected an event that starts with [token, type] or [start, end, type]";
    let (first, last, kind) = match event.first().map(Vec::as_slice) {
        Some([token, Value::String(kind), ..]) => (token, token, kind),
        Some([first, last, Value::String(kind), ..]) => (first, last, kind),
        _ => return Err(EXPECTED.into()),
    };
    let index = |value: &Value| {
        let token = usize::deserialize(value).map_err(|_| EXPECTED)?;
        token.checked_sub(origin).ok_or_else(|| format!("the trigger at token {token} lies before s_start, {origin}"))
    };
    Ok(Trigger { tokens: index(first)?..index(last)?.saturating_add(1), kind: kind.clone(), quote: None, line })
}
