//! Reading documents from the files that people have.

mod align;
mod casie;
mod conll;
mod jsonl;
mod paths;
mod source;
mod standoff;
mod summary;
mod tags;

use std::collections::HashMap;
use std::path::PathBuf;

pub use jsonl::write_jsonl;
pub use paths::{Sources, expand_paths};
pub use source::{Format, Source};
pub use summary::ReadSummary;

use crate::input::{Input, stem};
use crate::{Document, Error, Result};

/// Streams the documents of `paths`, each a file, a folder, `@list` or `-`, in any [`Format`].
///
/// An id that occurs twice is an error. Afterwards, [`Documents::summary`] says what was repaired or skipped.
///
/// ```no_run
/// let mut reader = nuggets_text::read_documents(&["corpus/train".into()]);
/// let documents: Vec<_> = reader.by_ref().collect::<Result<_, _>>()?;
/// eprintln!("read {}", reader.summary());
/// # Ok::<(), nuggets_text::Error>(())
/// ```
pub fn read_documents(paths: &[PathBuf]) -> Documents {
    match expand_paths(paths) {
        Ok(sources) => Documents::new(sources),
        Err(error) => Documents { first_error: Some(error), ..Documents::default() },
    }
}

/// Checks that no document id is in two of the named splits, such as `("train", &train)` and `("dev", &dev)`.
pub fn check_disjoint(splits: &[(&str, &[Document])]) -> Result<()> {
    let mut homes = HashMap::new();
    for &(split, documents) in splits {
        for Document { id, .. } in documents {
            if let Some(other) = homes.insert(id, split).filter(|&other| other != split) {
                return Err(Error::Conflict { id: id.clone(), cause: format!("is in both {other} and {split}") });
            }
        }
    }
    Ok(())
}

/// An iterator over documents, which ends after its first error. See [`read_documents`].
#[derive(Default)]
pub struct Documents {
    sources: Vec<Source>,
    /// How many sources have been opened.
    opened: usize,
    stream: Option<Stream>,
    standoff: standoff::Reader,
    /// For each id so far, the index of its source.
    origins: HashMap<String, usize>,
    summary: ReadSummary,
    first_error: Option<Error>,
}

/// An open file that may hold many documents.
enum Stream {
    JsonLines(Input),
    Conll(conll::Reader),
}

impl Documents {
    /// Streams the documents of files that are already found.
    pub fn new(Sources { files, skipped }: Sources) -> Self {
        Self {
            sources: files,
            summary: ReadSummary { skipped_files: skipped, ..ReadSummary::default() },
            ..Self::default()
        }
    }

    /// What has been read, repaired and skipped so far.
    pub fn summary(&self) -> &ReadSummary {
        &self.summary
    }

    /// The next document, with its line if its file holds many.
    fn read(&mut self) -> Result<Option<(Document, Option<usize>)>> {
        loop {
            let streamed = match &mut self.stream {
                Some(Stream::JsonLines(input)) => {
                    jsonl::read(input, &mut self.summary)?.map(|document| (document, Some(input.line_number())))
                }
                Some(Stream::Conll(reader)) => reader.read(&mut self.summary)?.map(|document| (document, None)),
                None => None,
            };
            if streamed.is_some() {
                return Ok(streamed);
            }
            self.stream = None;
            let Some(source) = self.sources.get(self.opened) else { return Ok(None) };
            self.opened += 1;
            let (path, input) = (source.path(), source.open()?);
            let document = match source.format() {
                Format::JsonLines => {
                    self.stream = Some(Stream::JsonLines(input));
                    continue;
                }
                Format::Conll => {
                    self.stream = Some(Stream::Conll(conll::Reader::new(input)));
                    continue;
                }
                Format::Casie => casie::read(path, &input.into_text()?, &mut self.summary)?,
                Format::Standoff => self.standoff.read(path, input.into_text()?, &mut self.summary)?,
                Format::Text => Document::new(stem(path), input.into_text()?),
            };
            return Ok(Some((document, None)));
        }
    }

    fn read_unique(&mut self) -> Result<Option<Document>> {
        let Some((document, line)) = self.read()? else { return Ok(None) };
        let source = self.opened - 1;
        if let Some(earlier) = self.origins.insert(document.id.clone(), source) {
            let cause =
                format!("the id {:?} was already used in {}", document.id, self.sources[earlier].path().display());
            return Err(Error::Invalid { path: self.sources[source].path().into(), line, cause });
        }
        self.summary.documents += 1;
        self.summary.events += document.events.len();
        Ok(Some(document))
    }
}

impl Iterator for Documents {
    type Item = Result<Document>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.first_error.take().map_or_else(|| self.read_unique(), Err);
        if next.is_err() {
            (self.stream, self.opened) = (None, self.sources.len());
        }
        next.transpose()
    }
}
