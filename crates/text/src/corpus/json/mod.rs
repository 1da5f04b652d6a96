//! The formats that are a run of JSON objects. The keys of the first object tell them apart.

mod dygie;
mod maven;
mod native;
mod records;
mod tokenised;
mod windows;

use std::collections::HashMap;

pub(crate) use native::write_jsonl;
use records::Records;
use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokenised::Tokenised;

use super::ReadSummary;
use crate::input::Input;
use crate::{Document, Error, Result};

/// Whether text that starts with `head` is an object, or an array of them.
pub(super) fn recognises(head: &str) -> bool {
    let mut visible = head.chars().filter(|c| !c.is_whitespace()).peekable();
    visible.next_if_eq(&'[');
    visible.take(2).eq(['{', '"'])
}

/// Reads the documents of one file.
pub(super) struct Reader {
    records: Records,
    dialect: Dialect,
}

enum Dialect {
    Native,
    Maven,
    Dygie,
    /// Several objects make a document, so all were read at once.
    Gathered(std::vec::IntoIter<Tokenised>),
}

impl Reader {
    pub fn new(input: Input) -> Result<Self> {
        let mut records = Records::new(input)?;
        let keys: Option<HashMap<String, IgnoredAny>> =
            records.first().map(|first| first.parse(records.path())).transpose()?;
        let has = |key| keys.as_ref().is_some_and(|keys| keys.contains_key(key));
        let dialect = if has("id") && has("text") && !has("event_mentions") {
            Dialect::Native
        } else if has("event_mentions") || has("doc_id") && has("tokens") {
            Dialect::Gathered(windows::gather(&mut records)?.into_iter())
        } else if has("doc_key") {
            Dialect::Dygie
        } else if has("s_start") || has("sentence") && has("event") {
            Dialect::Gathered(dygie::gather_sentences(&mut records)?.into_iter())
        } else if has("content") && !has("text") {
            Dialect::Maven
        } else {
            Dialect::Native
        };
        Ok(Self { records, dialect })
    }

    /// The next document, and the line that it starts on.
    pub fn read(&mut self, summary: &mut ReadSummary) -> Result<Option<(Document, usize)>> {
        if let Dialect::Gathered(documents) = &mut self.dialect {
            return documents.next().map(|document| document.finish(self.records.path(), summary)).transpose();
        }
        let Some(record) = self.records.next()? else { return Ok(None) };
        let (path, line) = (self.records.path(), record.line);
        let located = |cause| Error::on_line(path, line, cause);
        let tokenised = match self.dialect {
            Dialect::Maven => record.parse::<maven::Article>(path)?.tokenised(line),
            Dialect::Dygie => record.parse::<dygie::Article>(path)?.tokenised(line),
            _ => {
                return Ok(Some((
                    record.parse::<native::Record>(path)?.into_document(summary).map_err(located)?,
                    line,
                )));
            }
        };
        tokenised.map_err(located)?.finish(path, summary).map(Some)
    }
}

/// A JSON error without its line, which the caller knows better.
pub(super) fn describe(error: &serde_json::Error) -> String {
    error.to_string().replace(&format!(" at line {} column", error.line()), " at column")
}

fn string_or_integer<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    id_of(Value::deserialize(deserializer)?).map_err(de::Error::custom)
}

fn id_of(value: Value) -> Result<String, &'static str> {
    match value {
        Value::String(id) => Ok(id),
        Value::Number(id) if !id.is_f64() => Ok(id.to_string()),
        _ => Err("the id must be a string or an integer"),
    }
}
