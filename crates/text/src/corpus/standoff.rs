//! brat and BioNLP standoff: a text file, with `T` lines (spans) and `E` lines (events) in files beside it.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::ReadSummary;
use super::align::{Aligner, Label};
use super::names::find_file;
use crate::input::{Input, extension, folder_of, stem};
use crate::limits::{MAX_TEXT_BYTES, too_long};
use crate::span::{IndexedText, hull};
use crate::tokens::is_line_break;
use crate::wording::excerpt;
use crate::{Document, Error, Event, Result, Span};

/// The text that an annotation file belongs to.
pub(super) fn text_file(annotations: &Path) -> Result<PathBuf> {
    sibling(annotations, "txt")
        .ok_or_else(|| Error::in_file(annotations, format!("its text, {}.txt, is missing", stem(annotations))))
}

/// Whether event annotations lie beside a text. An `.a1` file alone holds only entities.
pub(super) fn is_annotated(text: &Path) -> bool {
    sibling(text, "ann").or_else(|| sibling(text, "a2")).is_some()
}

fn sibling(path: &Path, extension: &str) -> Option<PathBuf> {
    find_file(path.parent()?, &stem(path), &[extension])
}

/// Reads standoff documents, remembering for each folder how it marks its triggers.
#[derive(Default)]
pub(super) struct Reader {
    has_event_lines: HashMap<PathBuf, bool>,
}

impl Reader {
    pub fn read(&mut self, path: &Path, text: String, summary: &mut ReadSummary) -> Result<Document> {
        let brat = sibling(path, "ann");
        let spans_are_triggers = brat.is_some() && !self.has_event_lines(folder_of(path))?;
        let files =
            brat.map_or_else(|| ["a1", "a2"].iter().filter_map(|part| sibling(path, part)).collect(), |ann| vec![ann]);
        let mut lines = Vec::new();
        for file in &files {
            lines.extend(read_lines(file)?);
        }
        let mut spans = HashMap::new();
        for line in lines.iter().filter(|line| line.id.starts_with('T')) {
            if spans.insert(&*line.id, line).is_some() {
                return Err(line.error(format!("{} is defined twice", line.id)));
            }
        }
        let aligner = Aligner::new(&text);
        let mut events = Vec::new();
        for line in lines.iter().filter(|line| line.id.starts_with(if spans_are_triggers { 'T' } else { 'E' })) {
            let (span_line, kind) = if spans_are_triggers { (line, None) } else { line.trigger(&spans)? };
            let label = span_line.label()?;
            let label = Label { kind: kind.unwrap_or(label.kind), ..label };
            let event = aligner.place(label, summary).map_err(|cause| span_line.error(cause))?;
            events.push(join_across_lines(event, aligner.text()));
        }
        Ok(Document { events: summary.merge_repeats(events), ..Document::new(stem(path), text) })
    }

    /// This is asked of the folder, since one file without `E` lines may just have no events.
    fn has_event_lines(&mut self, folder: &Path) -> Result<bool> {
        if let Some(&known) = self.has_event_lines.get(folder) {
            return Ok(known);
        }
        let files = fs::read_dir(folder).map_err(|cause| Error::io(folder, cause))?.flatten().map(|entry| entry.path());
        // A faulty file is reported if its own document is read.
        let found = files
            .filter(|file| extension(file) == "ann")
            .any(|file| read_lines(&file).is_ok_and(|lines| lines.iter().any(|line| line.id.starts_with('E'))));
        self.has_event_lines.insert(folder.into(), found);
        Ok(found)
    }
}

/// brat cuts a trigger into fragments at every line break. This undoes that.
fn join_across_lines(event: Event, text: &IndexedText) -> Event {
    let mut pieces: Vec<Span> = Vec::new();
    for &piece in event.pieces() {
        let is_break = |gap: &str| gap.trim().is_empty() && gap.contains(is_line_break);
        match pieces.last_mut() {
            Some(last) if text.get(Span::new(last.end, piece.start)).is_some_and(is_break) => {
                *last = hull(&[*last, piece])
            }
            _ => pieces.push(piece),
        }
    }
    Event::of_pieces(pieces, &event.kind)
}

/// One annotation, and where it stands.
struct Line<'a> {
    id: String,
    body: String,
    file: &'a Path,
    number: usize,
}

fn read_lines(file: &Path) -> Result<Vec<Line<'_>>> {
    let mut input = Input::open(file)?;
    let (mut lines, mut bytes) = (Vec::new(), 0);
    while let Some(line) = input.next_filled_line()? {
        bytes += line.len();
        if bytes > MAX_TEXT_BYTES {
            return Err(Error::in_file(file, too_long("file")));
        }
        let (id, body) = first_field(&line);
        let is_numbered = id.starts_with(['T', 'E', 'R', 'A', 'M', 'N']) && id.contains(|c: char| c.is_ascii_digit());
        if is_numbered {
            lines.push(Line { id: id.into(), body: body.into(), file, number: input.line_number() });
        } else if !id.starts_with(['#', '*']) {
            return Err(input.error(format!("expected an id such as T1 or E1, found {}", excerpt(id))));
        }
    }
    Ok(lines)
}

impl Line<'_> {
    /// The `T` line and the type that an `E` line names.
    fn trigger<'s>(&'s self, spans: &HashMap<&str, &'s Self>) -> Result<(&'s Self, Option<&'s str>)> {
        let (kind, id) = first_field(&self.body)
            .0
            .rsplit_once(':')
            .ok_or_else(|| self.error("expected an event such as Attack:T1"))?;
        let span = spans.get(id).ok_or_else(|| self.error(format!("the trigger {id} is not defined")))?;
        Ok((span, Some(kind)))
    }

    /// What a `T` line says.
    fn label(&self) -> Result<Label<'_>> {
        parse_label(&self.body).ok_or_else(|| self.error("expected a type, start and end offsets, and the text"))
    }

    fn error(&self, cause: impl Into<String>) -> Error {
        Error::on_line(self.file, self.number, cause)
    }
}

/// Parses `Type 4 8;13 16 quoted text`, with tabs or spaces.
fn parse_label(body: &str) -> Option<Label<'_>> {
    let (kind, mut rest) = first_field(body);
    let mut pieces = Vec::new();
    loop {
        let (start, after_start) = first_field(rest);
        let (end, after_end) = after_start.split_at(after_start.find([';', ' ', '\t']).unwrap_or(after_start.len()));
        pieces.push(Span::new(start.parse().ok()?, end.parse().ok()?));
        match after_end.strip_prefix(';') {
            Some(more) => rest = more,
            None => {
                return Some(Label { pieces, kind, quote: Some(after_end.trim()) });
            }
        }
    }
}

fn first_field(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(field, rest)| (field, rest.trim_start()))
}
