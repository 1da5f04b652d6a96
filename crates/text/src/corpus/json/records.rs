//! Cutting a file into JSON objects. They stand on a line each, or are indented, or make up one array.

use std::collections::VecDeque;
use std::path::Path;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::describe;
use crate::input::Input;
use crate::limits::{MAX_TEXT_BYTES, too_long};
use crate::{Error, Result};

const EXPECTED: &str = r#"expected a whole document such as {"id": "1", "text": "..."} on each line"#;

/// The source of one object, and the line that it starts on.
pub(super) struct Record {
    json: String,
    pub line: usize,
}

impl Record {
    pub fn parse<'a, T: Deserialize<'a>>(&'a self, path: &Path) -> Result<T> {
        if !self.json.trim_start().starts_with('{') {
            return Err(Error::on_line(path, self.line, EXPECTED));
        }
        serde_json::from_str(&self.json).map_err(|error| self.error(path, &error))
    }

    fn error(&self, path: &Path, error: &serde_json::Error) -> Error {
        let cause = if error.is_eof() { format!("{}; {EXPECTED}", describe(error)) } else { describe(error) };
        Error::on_line(path, self.line + error.line().saturating_sub(1), cause)
    }
}

pub(super) struct Records {
    input: Input,
    /// Read, and not yet given out.
    ahead: VecDeque<Record>,
}

impl Records {
    /// Only a file with an object on each line is streamed. Any other is read whole here.
    pub fn new(input: Input) -> Result<Self> {
        let mut records = Self { input, ahead: VecDeque::new() };
        let Some(first) = records.next()? else { return Ok(records) };
        let is_unfinished = first.json.trim_end().ends_with(['{', '[', ',']);
        records.ahead =
            if is_unfinished || is_array(&first.json) { records.split_rest(first)? } else { [first].into() };
        Ok(records)
    }

    pub fn path(&self) -> &Path {
        self.input.path()
    }

    pub fn first(&self) -> Option<&Record> {
        self.ahead.front()
    }

    pub fn next(&mut self) -> Result<Option<Record>> {
        if let Some(record) = self.ahead.pop_front() {
            return Ok(Some(record));
        }
        Ok(self.input.next_filled_line()?.map(|json| Record { json, line: self.input.line_number() }))
    }

    fn split_rest(&mut self, mut whole: Record) -> Result<VecDeque<Record>> {
        while let Some(line) = self.input.next_line()? {
            whole.json.extend(["\n", &line]);
            if whole.json.len() > MAX_TEXT_BYTES {
                return Err(Error::on_line(self.path(), whole.line, format!("{EXPECTED}, as {}", too_long("file"))));
            }
        }
        let values: serde_json::Result<Vec<&RawValue>> = if is_array(&whole.json) {
            serde_json::from_str(&whole.json)
        } else {
            serde_json::Deserializer::from_str(&whole.json).into_iter().collect()
        };
        let (mut line, mut counted) = (whole.line, 0);
        let records = values.map_err(|error| whole.error(self.path(), &error))?.into_iter().map(|value| {
            let start = value.get().as_ptr().addr() - whole.json.as_ptr().addr();
            line += whole.json[counted..start].matches('\n').count();
            counted = start;
            let is_object = value.get().starts_with('{');
            is_object
                .then(|| Record { json: value.get().into(), line })
                .ok_or_else(|| Error::on_line(self.path(), line, EXPECTED))
        });
        records.collect()
    }
}

fn is_array(json: &str) -> bool {
    json.trim_start().starts_with('[')
}
