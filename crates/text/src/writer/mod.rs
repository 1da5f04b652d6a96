//! Writing documents in the formats that other tools read.

mod brat;
mod conll;
mod html;
mod summary;
mod tbf;

use std::io::{self, BufWriter, Stdout, Write};
use std::path::Path;

pub use summary::WriteSummary;

use crate::corpus::json::write_jsonl;
use crate::input::extension;
use crate::span::IndexedText;
use crate::tokens::is_line_break;
use crate::{Document, Error, Output, Result, Span};

/// The formats that documents are written in. Each parses from its name in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum OutputFormat {
    /// The native format, which holds everything.
    #[default]
    Jsonl,
    /// A folder with a `.txt` and an `.ann` file for each document.
    Brat,
    /// A token a line, with its offsets and BIO tag.
    Conll,
    /// TAC KBP event nuggets.
    Tbf,
    /// One self-contained page, with the events highlighted by type.
    Html,
}

impl OutputFormat {
    /// The format that a file's extension suggests, or else the native one.
    pub fn of_path(path: &Path) -> Self {
        match &*extension(path) {
            "htm" => Self::Html,
            "tsv" => Self::Conll,
            other => other.parse().unwrap_or_default(),
        }
    }
}

/// Writes a stream of documents. A file or folder appears only on [`finish`](Self::finish), as with [`Output`].
#[must_use = "the output is discarded unless it is finished"]
pub struct DocumentWriter {
    format: OutputFormat,
    target: Target,
    page: html::Page,
    summary: WriteSummary,
}

enum Target {
    Stdout(BufWriter<Stdout>),
    File(Output),
    Brat(brat::Corpus),
}

impl DocumentWriter {
    /// Starts writing to `path`, or to standard output for `-`. Fails now if that cannot be written.
    pub fn create(path: impl AsRef<Path>, format: OutputFormat) -> Result<Self> {
        let path = path.as_ref();
        let target = match (format, path == Path::new("-")) {
            (OutputFormat::Brat, true) => {
                return Err(stdout_error(io::Error::other("brat needs a folder to write to")));
            }
            (OutputFormat::Brat, false) => Target::Brat(brat::Corpus::create(path)?),
            (_, true) => Target::Stdout(BufWriter::with_capacity(64 << 10, io::stdout())),
            (_, false) => Target::File(Output::create(path)?),
        };
        Ok(Self { format, target, page: html::Page::default(), summary: WriteSummary::default() })
    }

    /// Adds a document. What the format cannot hold is counted in the summary.
    pub fn write(&mut self, document: &Document) -> Result<()> {
        let Self { format, target, page, summary } = self;
        check(document, *format)?;
        match target {
            Target::Brat(corpus) => corpus.add(document, summary)?,
            _ => target.with_stream(|out| match format {
                OutputFormat::Conll => conll::write(out, document, summary),
                OutputFormat::Tbf => tbf::write(out, document, summary),
                OutputFormat::Html => page.add(out, document),
                _ => write_jsonl(out, document),
            })?,
        }
        summary.documents += 1;
        summary.events += document.events.len();
        Ok(())
    }

    /// Passes on what has been written, for the reader of a pipe.
    pub fn flush(&mut self) -> Result<()> {
        self.target.with_stream(|out| out.flush())
    }

    /// Completes the output and moves it into place.
    pub fn finish(mut self) -> Result<WriteSummary> {
        if self.format == OutputFormat::Html {
            self.target.with_stream(|out| self.page.finish(out, &self.summary))?;
        }
        match self.target {
            Target::Stdout(_) => self.flush()?,
            Target::File(output) => output.commit()?,
            Target::Brat(corpus) => corpus.commit()?,
        }
        Ok(self.summary)
    }
}

impl Target {
    fn with_stream(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match self {
            Self::Stdout(out) => write(out).map_err(stdout_error),
            Self::File(out) => write(out).map_err(|cause| Error::io(out.path(), cause)),
            Self::Brat(_) => Ok(()),
        }
    }
}

fn stdout_error(cause: io::Error) -> Error {
    Error::io(Path::new("stdout"), cause)
}

/// Refuses a document whose events do not point into its text.
fn check(document: &Document, format: OutputFormat) -> Result<()> {
    let conflict = |cause| Err(Error::Conflict { id: document.id.clone(), cause });
    if document.lacks_text() {
        let is_optional = matches!(format, OutputFormat::Jsonl | OutputFormat::Tbf);
        return if is_optional { Ok(()) } else { conflict(format!("has offsets but no text, which {format} needs")) };
    }
    let length = document.text.chars().count();
    match document.events.iter().flat_map(|event| event.pieces()).find(|piece| piece.is_empty() || piece.end > length) {
        Some(piece) => conflict(format!("has a trigger at {piece}, which is empty or outside its text")),
        None => Ok(()),
    }
}

/// The text with a space for each character that would end a tab-separated field.
fn as_field(text: &str) -> String {
    text.replace(|c| c == '\t' || is_line_break(c), " ")
}

/// A trigger's words as one field.
fn quote_field(text: &IndexedText, pieces: &[Span]) -> String {
    as_field(&text.quote(pieces).unwrap_or_default())
}
