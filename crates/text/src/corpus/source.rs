//! One file of a corpus, and how its format is told.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::lists::SplitList;
use super::names::{ACE_ENDINGS, ERE_ENDINGS, document_id, name_before};
use super::{ace, casie, conll, ere, json, standoff, tbf};
use crate::input::{Input, extension, foreign_kind};
use crate::{Error, Result};

/// How much of a file is looked at when its name does not give the format.
const HEAD_BYTES: usize = 4096;

/// The formats that documents are read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// JSON objects, as a rule one a line: the native format, MAVEN, TextEE, OneIE, DyGIE++ or PHEE.
    JsonLines,
    /// A JSON file of the CASIE corpus.
    Casie,
    /// A text with a brat `.ann` file, or BioNLP `.a1` and `.a2` files, beside it.
    Standoff,
    /// A token a line, with its tag in the last column.
    Conll,
    /// An ACE 2005 `.sgm` text, with the `.apf.xml` file beside it.
    Ace,
    /// A Rich ERE annotation file and its source text.
    Ere,
    /// TAC KBP event nuggets, without their text.
    Tbf,
    /// Plain text.
    Text,
}

impl Format {
    /// The format that an extension stands for. For `Casie` and `Text` the contents have the last word.
    pub(super) fn by_extension(path: &Path) -> Option<Self> {
        match &*extension(path) {
            "jsonl" | "ndjson" => Some(Self::JsonLines),
            "json" => Some(Self::Casie),
            "ann" | "a1" | "a2" => Some(Self::Standoff),
            "conll" | "tsv" | "bio" | "iob" | "iob2" => Some(Self::Conll),
            "tbf" => Some(Self::Tbf),
            "sgm" => Some(Self::Ace),
            _ if name_before(path, &ACE_ENDINGS).is_some() => Some(Self::Ace),
            _ if name_before(path, &ERE_ENDINGS).is_some() => Some(Self::Ere),
            "txt" | "text" | "xml" => Some(Self::Text),
            _ => None,
        }
    }

    /// Whether a file may hold many documents, with ids of their own.
    pub(super) fn holds_many(self) -> bool {
        matches!(self, Self::JsonLines | Self::Conll | Self::Tbf)
    }

    fn by_contents(input: &mut Input) -> Result<Self> {
        let head = input.peek(HEAD_BYTES)?;
        let binary = head.contains(&0).then_some("binary data, or UTF-16 without a byte-order mark");
        if let Some(kind) = foreign_kind(&head).or(binary) {
            return Err(Error::in_file(input.path(), format!("this is not text but {kind}")));
        }
        let head = String::from_utf8_lossy(&head);
        let is_json = extension(input.path()) == "json" || json::recognises(&head);
        let has_root = |start| head.trim_start().starts_with('<') && head.contains(start);
        Ok(match is_json {
            true if casie::recognises(&head) => Self::Casie,
            true => Self::JsonLines,
            false if has_root("<source_file") => Self::Ace,
            false if has_root("<deft_ere") => Self::Ere,
            false if tbf::recognises(&head) => Self::Tbf,
            false if conll::recognises(&head) => Self::Conll,
            false => Self::Text,
        })
    }
}

/// A file or pipe of a known format.
#[derive(Clone)]
pub struct Source {
    path: PathBuf,
    format: Format,
    /// ACE's or ERE's labels for the text at `path`.
    pub(super) annotations: Option<PathBuf>,
    /// The documents to keep, of a file that holds many.
    pub(super) split: Option<Arc<SplitList>>,
    /// A pipe stays open from the look at its first bytes until it is read.
    pipe: Option<Arc<Mutex<Option<Input>>>>,
}

impl Source {
    /// Tells the format of a file, or of standard input for `-`. An annotation file stands for its text.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut input = Input::open(path)?;
        let format = match Format::by_extension(path) {
            Some(Format::Standoff) => return Self::new(standoff::text_file(path)?),
            Some(Format::Text) if standoff::is_annotated(path) => Format::Standoff,
            Some(Format::Text | Format::Casie) | None => Format::by_contents(&mut input)?,
            Some(format) => format,
        };
        let is_pipe = !path.is_file() || input.path() != path;
        let named = input.path().to_owned();
        let (path, annotations) = match format {
            Format::Ace if extension(path) == "sgm" => (named, ace::annotation_file(path)),
            Format::Ace => (ace::text_file(&named)?, Some(named)),
            Format::Ere => (ere::text_file(&named)?, Some(named)),
            _ => (named, None),
        };
        Ok(Self { path, format, annotations, split: None, pipe: is_pipe.then(|| Arc::new(Mutex::new(Some(input)))) })
    }

    pub(super) fn limited_to(self, split: Arc<SplitList>) -> Self {
        Self { split: Some(split), ..self }
    }

    /// The id of its document, if it holds just one.
    pub(super) fn id(&self) -> String {
        document_id(self.annotations.as_ref().unwrap_or(&self.path))
    }

    /// Whether it is a text that nothing labels.
    pub(super) fn is_bare_text(&self) -> bool {
        self.format == Format::Text || self.format == Format::Ace && self.annotations.is_none()
    }

    /// The file; `stdin` for standard input.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Starts reading from the beginning.
    pub fn open(&self) -> Result<Input> {
        let Some(pipe) = &self.pipe else { return Input::open(&self.path) };
        let input = pipe.lock().ok().and_then(|mut input| input.take());
        input.ok_or_else(|| Error::in_file(&self.path, "a pipe can be read only once; save it to a file"))
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Source").field("path", &self.path).field("format", &self.format).finish_non_exhaustive()
    }
}
