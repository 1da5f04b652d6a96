//! The native format: JSON Lines, a document a line.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::ReadSummary;
use super::align::{Aligner, Label};
use crate::input::Input;
use crate::span::IndexedText;
use crate::{Document, Event, GivenToken, Result, Span};

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with an id and a text")]
struct Record<'a> {
    #[serde(deserialize_with = "string_or_integer")]
    id: Cow<'a, str>,
    text: Cow<'a, str>,
    events: Option<Vec<EventRecord<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sentence_tokens: Option<Cow<'a, [Vec<GivenToken>]>>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an event with a start, an end and a type")]
struct EventRecord<'a> {
    start: usize,
    end: usize,
    #[serde(rename = "type")]
    kind: Cow<'a, str>,
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fragments: Option<Vec<Span>>,
}

/// Writes a document as one line of the native format.
///
/// ```
/// # use nuggets_text::{Document, write_jsonl};
/// let mut line = Vec::new();
/// write_jsonl(&mut line, &Document::new("1", "All quiet."))?;
/// assert_eq!(line, b"{\"id\":\"1\",\"text\":\"All quiet.\",\"events\":[]}\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_jsonl(writer: &mut impl Write, document: &Document) -> io::Result<()> {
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
        id: document.id.as_str().into(),
        text: document.text.as_str().into(),
        events: Some(events.collect()),
        sentence_tokens: (!document.given_sentences.is_empty()).then(|| document.given_sentences.as_slice().into()),
    };
    serde_json::to_writer(&mut *writer, &record)?;
    writeln!(writer)
}

/// The document on the next line that is not blank.
pub(super) fn read(input: &mut Input, summary: &mut ReadSummary) -> Result<Option<Document>> {
    while let Some(line) = input.next_line()? {
        // Concatenated files keep their byte-order marks.
        let line = line.trim_start_matches('\u{feff}');
        if !line.trim().is_empty() {
            return parse(line, summary).map(Some).map_err(|cause| input.error(cause));
        }
    }
    Ok(None)
}

fn parse(line: &str, summary: &mut ReadSummary) -> Result<Document, String> {
    const EXPECTED: &str = r#"expected a whole document such as {"id": "1", "text": "..."} on each line"#;
    if !line.trim_start().starts_with('{') {
        return Err(EXPECTED.into());
    }
    let record: Record = serde_json::from_str(line)
        .map_err(|error| if error.is_eof() { format!("{}; {EXPECTED}", describe(&error)) } else { describe(&error) })?;
    let aligner = Aligner::new(&record.text);
    let events = record.events.into_iter().flatten().map(|event| {
        let pieces = event.fragments.filter(|fragments| !fragments.is_empty());
        let pieces = pieces.unwrap_or_else(|| vec![Span::new(event.start, event.end)]);
        let label = Label { pieces, kind: &event.kind, quote: event.text.as_deref() };
        aligner.place(label, summary).map(|placed| Event { score: event.score, ..placed })
    });
    let events = events.collect::<Result<_, _>>()?;
    let given_sentences = record.sentence_tokens.unwrap_or_default().into_owned();
    check_tokens(&given_sentences, record.text.chars().count())?;
    Ok(Document { events, given_sentences, ..Document::new(record.id, record.text) })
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

/// A JSON error without its line, which the caller knows better.
pub(super) fn describe(error: &serde_json::Error) -> String {
    error.to_string().replace(&format!(" at line {} column", error.line()), " at column")
}

fn string_or_integer<'de, 'a, D: Deserializer<'de>>(deserializer: D) -> Result<Cow<'a, str>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(id) => Ok(id.into()),
        Value::Number(id) if !id.is_f64() => Ok(id.to_string().into()),
        _ => Err(de::Error::custom("the id must be a string or an integer")),
    }
}
