//! CoNLL columns: a token a line with its tag last, and a blank line between sentences.

use super::ReadSummary;
use super::draft::Draft;
use super::tags::{Tag, TagDecoder, is_bare_tag, is_certain_tag};
use crate::input::{Input, stem};
use crate::wording::{counted, excerpt};
use crate::{Document, Error, Result};

pub(crate) const DOCUMENT_START: &str = "-DOCSTART-";
/// What our own files put before the id, in the second column of a document's start. Their third holds offsets.
pub(crate) const ID_PREFIX: &str = "id=";

/// Whether text that starts with `head` is columns: most of its lines end in a tag.
pub(super) fn recognises(head: &str) -> bool {
    let rows: Vec<_> = head.split(['\n', '\r']).map(fields).filter(|row| !row.is_empty()).collect();
    let tagged = rows.iter().filter(|row| matches!(row[..], [_, .., tag] if is_certain_tag(tag))).count();
    rows.len() >= 2 && 2 * tagged > rows.len()
}

/// Tabs separate the fields if there are any, so that a token may hold a space.
fn fields(line: &str) -> Vec<&str> {
    let line = line.trim_ascii();
    let separator = if line.contains('\t') { '\t' } else { ' ' };
    let fields: Vec<_> = line.split(separator).map(str::trim_ascii).filter(|field| !field.is_empty()).collect();
    // Spreadsheets and data frames quote either every field, or only the token `"`.
    let is_all_quoted = fields.iter().all(|field| unquote(field).is_some());
    let plain = |field| match field {
        r#""""""# => "\"",
        _ => unquote(field).filter(|_| is_all_quoted).unwrap_or(field),
    };
    fields.into_iter().map(plain).collect()
}

fn unquote(field: &str) -> Option<&str> {
    field.strip_prefix('"')?.strip_suffix('"').filter(|inner| !inner.is_empty())
}

/// Reads the documents of one file.
pub(super) struct Reader {
    input: Input,
    /// How many the first token has, and so all must have.
    columns: Option<usize>,
    /// Documents are numbered only in a file that marks their starts.
    is_divided: bool,
    documents: usize,
    /// The id that the last document start gave.
    next_id: Option<String>,
    evidence: TagEvidence,
}

impl Reader {
    pub fn new(input: Input) -> Self {
        Self { input, columns: None, is_divided: false, documents: 0, next_id: None, evidence: TagEvidence::default() }
    }

    pub fn read(&mut self, summary: &mut ReadSummary) -> Result<Option<Document>> {
        let (mut draft, mut tags, mut id) = (Draft::default(), TagDecoder::default(), self.next_id.take());
        while let Some(line) = self.input.next_line()? {
            // Joining two files leaves a byte-order mark inside.
            let line = line.trim_start_matches('\u{feff}');
            let row = fields(line);
            if line.trim().is_empty() {
                draft.end_sentence();
                tags.close();
            } else if row[0].starts_with(DOCUMENT_START) {
                self.is_divided = true;
                self.next_id = row.get(1).and_then(|field| field.strip_prefix(ID_PREFIX)).map(String::from);
                if id.is_some() || !draft.is_empty() {
                    break;
                }
                id = self.next_id.take();
            } else if !self.is_remark(line, &row) {
                self.check_columns(line, &row)?;
                let tag = row[row.len() - 1];
                self.evidence.add(line, tag, &self.input)?;
                let part_of_speech = (row.len() > 2 && is_part_of_speech(row[1])).then(|| row[1]);
                let offset = row.get(2).filter(|_| id.is_some()).and_then(|field| field.parse().ok());
                let span = draft.push(row[0], part_of_speech, offset).map_err(|cause| self.input.error(cause))?;
                tags.push(span, Tag::parse(tag), summary);
            }
        }
        if id.is_none() && draft.is_empty() {
            return Ok(None);
        }
        if let ([first, _, ..], false) = (&tags.events[..], self.evidence.has_tags) {
            let cause = format!("the last column should hold tags such as O or B-Attack, not {}", excerpt(&first.kind));
            return Err(Error::in_file(self.input.path(), cause));
        }
        self.documents += 1;
        let name = stem(self.input.path());
        let id = id.unwrap_or(if self.is_divided { format!("{name}-{}", self.documents) } else { name });
        Ok(Some(Document { events: tags.events, ..draft.finish(id) }))
    }

    /// A comment or the columns' titles, as opposed to the token `#` or a hashtag.
    fn is_remark(&self, line: &str, row: &[&str]) -> bool {
        let last = row[row.len() - 1];
        if line.starts_with('#') {
            let fits = self.columns.is_none_or(|columns| columns == row.len());
            let is_token = line.trim().contains('\t') || fits && is_certain_tag(last);
            return !is_token;
        }
        self.columns.is_none() && matches!(&*last.to_lowercase(), "tag" | "tags" | "label" | "labels")
    }

    fn check_columns(&mut self, line: &str, row: &[&str]) -> Result<()> {
        let columns = *self.columns.get_or_insert(row.len());
        if row.len() < 2 {
            return Err(self.input.error(format!("expected a token and its tag, found {}", excerpt(line))));
        }
        if row.len() != columns {
            let found = counted(row.len(), "column");
            return Err(self.input.error(format!("{} has {found}, but the first token has {columns}", excerpt(line))));
        }
        Ok(())
    }
}

/// Any word passes for a bare tag, so the other rows must show that it is one, and not a title or a slip.
#[derive(Default)]
struct TagEvidence {
    has_rows: bool,
    /// Whether some row ends in an `O` or a prefixed tag.
    has_tags: bool,
    has_prefixes: bool,
    /// The first row with a bare tag, and its line.
    bare_row: Option<(String, usize)>,
    /// Whether that is the first row of all, and has no tab.
    may_be_title: bool,
}

impl TagEvidence {
    fn add(&mut self, line: &str, tag: &str, input: &Input) -> Result<()> {
        let has_tab = line.trim().contains('\t');
        self.has_tags |= is_certain_tag(tag);
        self.has_prefixes |= is_certain_tag(tag) && tag != "O";
        if self.bare_row.is_none() && is_bare_tag(tag) {
            self.bare_row = Some((excerpt(line), input.line_number()));
            self.may_be_title = !self.has_rows && !has_tab;
        }
        self.has_rows = true;
        match &self.bare_row {
            Some((row, number)) if self.has_prefixes || self.may_be_title && has_tab => {
                Err(Error::on_line(input.path(), *number, format!("{row} does not end in a tag like the other rows")))
            }
            _ => Ok(()),
        }
    }
}

/// The second column may also hold lemmas, offsets, other tags or a placeholder.
fn is_part_of_speech(field: &str) -> bool {
    field != "_" && !is_certain_tag(field) && !field.contains(|c: char| c.is_lowercase() || c.is_numeric())
}
