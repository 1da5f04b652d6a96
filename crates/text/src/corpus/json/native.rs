//! The native format: JSON Lines, a document a line.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::string_or_integer;
use crate::corpus::ReadSummary;
use crate::corpus::align::{Aligner, Label};
use crate::span::IndexedText;
use crate::{Document, Event, GivenToken, Span};

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with an id and a text")]
pub(super) struct Record<'a> {
    #[serde(deserialize_with = "string_or_integer")]
    id: String,
    /// Null where only offsets are known, but never absent.
    #[serde(deserialize_with = "Option::deserialize")]
    text: Option<Cow<'a, str>>,
    events: Option<Vec<EventRecord<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sentence_tokens: Option<Cow<'a, [Vec<GivenToken>]>>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an event with a start, an end and a type")]
struct EventRecord<'a> {
    #[serde(deserialize_with = "offset")]
    start: usize,
    #[serde(deserialize_with = "offset")]
    end: usize,
    #[serde(rename = "type")]
    kind: Cow<'a, str>,
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fragments: Option<Vec<Span>>,
}

/// Writes a document as one line.
pub(crate) fn write_jsonl(writer: &mut dyn Write, document: &Document) -> io::Result<()> {
    let text = IndexedText::new(&document.text);
    let events = document.events.iter().map(|event| EventRecord {
        start: event.span.start,
        end: event.span.end,
        kind: event.kind.as_str().into(),
        text: text.quote(event.pieces()),
        score: event.score,
        fragments: (!event.fragments.is_empty()).then(|| event.fragments.clone()),
    });
    let record = Record {
        id: document.id.clone(),
        text: (!document.lacks_text()).then(|| document.text.as_str().into()),
        events: Some(events.collect()),
        sentence_tokens: (!document.given_sentences.is_empty()).then(|| document.given_sentences.as_slice().into()),
    };
    let mut line = serde_json::to_vec(&record)?;
    line.push(b'\n');
    writer.write_all(&line)
}

impl Record<'_> {
    pub fn into_document(self, summary: &mut ReadSummary) -> Result<Document, String> {
        let aligner = self.text.as_deref().map(Aligner::new);
        let events = self.events.into_iter().flatten().map(|event| {
            let pieces = event.fragments.filter(|fragments| !fragments.is_empty());
            let pieces = pieces.unwrap_or_else(|| vec![Span::new(event.start, event.end)]);
            let label = Label { pieces, kind: &event.kind, quote: event.text.as_deref() };
            label.into_event(aligner.as_ref(), summary).map(|placed| Event { score: event.score, ..placed })
        });
        let events: Vec<_> = events.collect::<Result<_, _>>()?;
        if self.text.is_none() && events.is_empty() {
            return Err("the text is null".into());
        }
        let (text, given_sentences) = (self.text.unwrap_or_default(), self.sentence_tokens.unwrap_or_default());
        check_tokens(&given_sentences, text.chars().count())?;
        Ok(Document { id: self.id, text: text.into_owned(), events, given_sentences: given_sentences.into_owned() })
    }
}

fn check_tokens(sentences: &[Vec<GivenToken>], text_length: usize) -> Result<(), String> {
    let mut position = 0;
    for &GivenToken { span, .. } in sentences.iter().flatten() {
        if span.start < position || span.is_empty() || span.end > text_length {
            return Err(format!("the token at {span} is empty, out of order or outside the text"));
        }
        position = span.end;
    }
    Ok(())
}

/// Data frames write a whole number as `12.0`.
fn offset<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let number = serde_json::Number::deserialize(deserializer)?;
    let whole = number.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0);
    whole.map(|number| number as usize).ok_or_else(|| de::Error::custom(format!("{number} is not an offset")))
}
