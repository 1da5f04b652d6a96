//! One file of a corpus, and how its format is told.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::{casie, conll, standoff};
use crate::input::{Input, extension, foreign_kind};
use crate::{Error, Result};

/// How much of a file is looked at when its name does not give the format.
const HEAD_BYTES: usize = 4096;

/// The formats that documents are read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The native format: a JSON object a line.
    JsonLines,
    /// A JSON file of the CASIE corpus.
    Casie,
    /// A text with a brat `.ann` file, or BioNLP `.a1` and `.a2` files, beside it.
    Standoff,
    /// A token a line, with its tag in the last column.
    Conll,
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
            "txt" | "text" => Some(Self::Text),
            _ => None,
        }
    }

    fn by_contents(input: &mut Input) -> Result<Self> {
        let head = input.peek(HEAD_BYTES)?;
        let binary = head.contains(&0).then_some("binary data, or UTF-16 without a byte-order mark");
        if let Some(kind) = foreign_kind(&head).or(binary) {
            return Err(Error::in_file(input.path(), format!("this is not text but {kind}")));
        }
        let head = String::from_utf8_lossy(&head);
        let is_json = extension(input.path()) == "json"
            || head.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
        Ok(match is_json {
            true if casie::recognises(&head) => Self::Casie,
            true => Self::JsonLines,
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
            Some(format @ (Format::JsonLines | Format::Conll)) => format,
            _ => Format::by_contents(&mut input)?,
        };
        let is_pipe = !path.is_file() || input.path() != path;
        Ok(Self { path: input.path().into(), format, pipe: is_pipe.then(|| Arc::new(Mutex::new(Some(input)))) })
    }

    /// The file; `stdin` for standard input.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its format.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Whether this is standard input or another pipe, which can be opened only once.
    pub fn is_pipe(&self) -> bool {
        self.pipe.is_some()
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
