//! Reading vector files. Memory grows with the records that are there, never with what a header promises.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};
use std::path::Path;

use ndarray::Array2;

use super::{MAX_DIMENSIONS, MAX_WORD_BYTES, VectorSummary, Vectors, has_binary_name};
use crate::input::{Input, foreign_kind};
use crate::wording::{counted, excerpt};
use crate::{Error, Result, Vocabulary};

pub(super) fn read(path: &Path) -> Result<(Vectors, VectorSummary)> {
    let mut input = Input::open(path)?;
    if let Some(kind) = foreign_kind(&input.peek(8)?) {
        return Err(Error::in_file(path, format!("this is not a vector file but {kind}")));
    }
    let mut table = Table::default();
    let mut line = Vec::new();
    while input.next_line_bytes(&mut line)? && line.trim_ascii().is_empty() {}
    let first_line = String::from_utf8_lossy(&line);
    let header = parse_header(&first_line);
    let dimensions = header.map_or_else(|| trailing_numbers(&first_line), |(_, dimensions)| dimensions);
    if dimensions == 0 {
        return Err(input.error("expected a word2vec header (count and dimensions), or a word and its numbers"));
    }
    if dimensions > MAX_DIMENSIONS {
        return Err(input.error(format!("{dimensions} dimensions are more than the limit of {MAX_DIMENSIONS}")));
    }
    let mut row = vec![0.0; dimensions];
    if header.is_none() {
        table.add_line(&line, &mut row).map_err(|cause| input.error(cause))?;
    }
    if header.is_some() && is_binary(&input.peek(2 * MAX_WORD_BYTES)?, dimensions, path) {
        read_binary(&mut input, &mut table, &mut row)?;
    } else {
        while input.next_line_bytes(&mut line)? {
            table.add_line(&line, &mut row).map_err(|cause| input.error(cause))?;
        }
    }
    if table.words.is_empty() && header.is_some_and(|(count, _)| count > 0) {
        return Err(Error::in_file(path, "the file ends after its header"));
    }
    Ok(table.finish(dimensions, header.map(|(count, _)| count)))
}

fn parse_header(line: &str) -> Option<(u64, usize)> {
    let [count, dimensions] = line.split_ascii_whitespace().take(3).collect::<Vec<_>>()[..] else { return None };
    count.parse().ok().zip(dimensions.parse().ok())
}

/// How many fields at the end of a line are numbers, leaving one for the word.
fn trailing_numbers(line: &str) -> usize {
    let mut fields = line.split_ascii_whitespace();
    fields.next();
    fields.rev().take_while(|field| field.parse::<f32>().is_ok()).count()
}

/// Raw floats hardly ever look like two printed numbers. They can look like one, so then the name decides.
fn is_binary(records: &[u8], dimensions: usize, path: &Path) -> bool {
    let line = records.trim_ascii_start().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let fields = || line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()).skip(1);
    let numbers = fields().filter(|field| field.iter().all(|byte| b"0123456789+-.,eE".contains(byte))).count();
    let is_printable = |field: &[u8]| str::from_utf8(field).is_ok_and(|field| !field.contains(char::is_control));
    let is_text = numbers >= 2 || !has_binary_name(path) && fields().count() >= dimensions;
    !(is_text && fields().all(is_printable))
}

fn read_binary(input: &mut Input, table: &mut Table, row: &mut [f32]) -> Result<()> {
    let (mut word, mut bytes) = (Vec::new(), vec![0; size_of_val(row)]);
    loop {
        let record = table.records() + 1;
        let added = match read_record(input, &mut word, &mut bytes) {
            Ok(false) => return Ok(()),
            Ok(true) => {
                row.iter_mut().zip(bytes.as_chunks().0).for_each(|(value, &bytes)| *value = f32::from_le_bytes(bytes));
                table.add(&String::from_utf8_lossy(word.trim_ascii()), row)
            }
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                Err(format!("the file is cut short, or its vectors do not have {}", counted(row.len(), "dimension")))
            }
            Err(cause) => Err(cause.to_string()),
        };
        added.map_err(|cause| Error::in_file(input.path(), format!("binary record {record}: {cause}")))?;
    }
}

/// Reads a word, with the newline that may precede it, and its vector; false at the end of the file.
fn read_record(input: &mut Input, word: &mut Vec<u8>, vector: &mut [u8]) -> io::Result<bool> {
    word.clear();
    input.take(MAX_WORD_BYTES as u64 + 2).read_until(b' ', word)?;
    if word.trim_ascii().is_empty() && input.fill_buf()?.is_empty() {
        return Ok(false);
    }
    if word.contains(&0) || word.trim_ascii().len() > MAX_WORD_BYTES {
        return Err(io::Error::other("expected a word; the file is damaged, or its header has the wrong dimensions"));
    }
    input.read_exact(vector).map(|()| true)
}

/// The vectors read so far.
#[derive(Default)]
struct Table {
    words: Vocabulary,
    values: Vec<f32>,
    summary: VectorSummary,
}

impl Table {
    fn records(&self) -> usize {
        self.words.len() + self.summary.repeated_words
    }

    /// Takes the numbers from the end of the line, so that the word may hold spaces.
    fn add_line(&mut self, line: &[u8], row: &mut [f32]) -> Result<(), String> {
        let line = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let dimensions = row.len();
        let wrong_count =
            || format!("expected a word and {}, found {}", counted(dimensions, "number"), trailing_numbers(&line));
        let mut rest = &*line;
        for value in row.iter_mut().rev() {
            let (before, field) = rest.trim_ascii_end().rsplit_once([' ', '\t']).ok_or_else(wrong_count)?;
            *value = field.parse().map_err(|_| format!("{} is not a number", excerpt(field)))?;
            rest = before;
        }
        // "route 66" is a word, but "cat 0.25" is a word with a number too many.
        let last_piece = rest.trim_ascii().rsplit_once([' ', '\t']).map_or("", |(_, piece)| piece);
        if rest.is_empty() || last_piece.parse::<f32>().is_ok() && (last_piece.contains('.') || self.records() == 0) {
            return Err(wrong_count());
        }
        self.add(if rest.trim_ascii().is_empty() { rest } else { rest.trim_ascii() }, row)
    }

    fn add(&mut self, word: &str, row: &[f32]) -> Result<(), String> {
        super::check_finite(word, row)?;
        self.summary.broken_words += usize::from(word.contains(char::REPLACEMENT_CHARACTER));
        if word.len() > MAX_WORD_BYTES {
            return Err(format!("the word {} has more than {MAX_WORD_BYTES} bytes", excerpt(word)));
        }
        if self.words.id(word).is_some() {
            self.summary.repeated_words += 1;
        } else {
            self.values.try_reserve(row.len()).map_err(|_| "there is not enough memory for the vectors")?;
            self.words.add(word, 1);
            self.values.extend_from_slice(row);
        }
        Ok(())
    }

    fn finish(mut self, dimensions: usize, header_count: Option<u64>) -> (Vectors, VectorSummary) {
        let wrong_header_count = header_count.filter(|&count| count != self.records() as u64);
        let summary = VectorSummary { vectors: self.words.len(), dimensions, wrong_header_count, ..self.summary };
        self.values.shrink_to_fit();
        let values = Array2::from_shape_vec((self.words.len(), dimensions), self.values).expect("each word has a row");
        (Vectors { words: self.words, values }, summary)
    }
}
