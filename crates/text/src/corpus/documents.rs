//! The stream of documents from many files.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Arc;

use super::lists::SplitList;
use super::{Format, ReadSummary, Source, Sources, ace, casie, conll, ere, expand_paths, json, standoff, tbf};
use crate::input::Input;
use crate::wording::excerpt;
use crate::{Document, Error, Result};

/// Streams the documents of `paths`, in any [`Format`]. [`expand_paths`] says what a path may be.
///
/// An id that occurs twice is an error. Afterwards, [`Documents::summary`] says what was repaired or skipped.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let corpus = folder.path().to_owned();
/// std::fs::write(corpus.join("news.conll"), "Rebels O\nattacked B-Attack\n")?;
/// let mut reader = nuggets_text::read_documents(&[corpus]);
/// let documents: Vec<_> = reader.by_ref().collect::<Result<_, _>>()?;
/// assert_eq!(documents[0].text, "Rebels attacked");
/// assert_eq!(reader.summary().to_string(), "1 document, 1 event");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_documents(paths: &[PathBuf]) -> Documents {
    match expand_paths(paths) {
        Ok(sources) => Documents::new(sources),
        Err(error) => Documents { first_error: Some(error), ..Documents::default() },
    }
}

/// An iterator over documents, which ends after its first error. See [`read_documents`].
#[derive(Default)]
pub struct Documents {
    sources: Vec<Source>,
    /// How many sources have been opened.
    opened: usize,
    stream: Option<Stream>,
    standoff: standoff::Reader,
    /// The split list of the open source, as it came and as it is being ticked off.
    split: Option<(Arc<SplitList>, SplitList)>,
    texts: Option<HashMap<String, Document>>,
    ids: Ids,
    summary: ReadSummary,
    first_error: Option<Error>,
}

/// An open file that may hold many documents.
enum Stream {
    Json(json::Reader),
    Conll(conll::Reader),
    Tbf(Input),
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

    /// Gives each document of a `.tbf` file the text of the one in `texts` that has its id.
    #[must_use]
    pub fn with_texts(self, texts: Vec<Document>) -> Self {
        Self { texts: Some(texts.into_iter().map(|document| (document.id.clone(), document)).collect()), ..self }
    }

    /// What has been read, repaired and skipped so far.
    pub fn summary(&self) -> &ReadSummary {
        &self.summary
    }

    /// The next document, with its line if its file holds many.
    fn read(&mut self) -> Result<Option<(Document, Option<usize>)>> {
        loop {
            if let Some(streamed) = self.read_stream()? {
                return Ok(Some(streamed));
            }
            self.stream = None;
            self.change_split()?;
            let Some(source) = self.sources.get(self.opened) else { return Ok(None) };
            self.opened += 1;
            let (path, input, summary) = (source.path(), source.open()?, &mut self.summary);
            if source.format().holds_many() {
                self.stream = Some(match source.format() {
                    Format::Conll => Stream::Conll(conll::Reader::new(input)),
                    Format::Tbf => Stream::Tbf(input),
                    _ => Stream::Json(json::Reader::new(input)?),
                });
                continue;
            }
            let text = input.into_text()?;
            let document = match (source.format(), source.annotations.as_deref()) {
                (Format::Casie, _) => casie::read(path, &text, summary)?,
                (Format::Standoff, _) => self.standoff.read(path, text, summary)?,
                (Format::Ace, annotations) => ace::read(source.id(), &text, annotations, summary)?,
                (Format::Ere, Some(annotations)) => ere::read(source.id(), text, annotations, summary)?,
                _ => Document::new(source.id(), text),
            };
            return Ok(Some((document, None)));
        }
    }

    /// The next document of the open file that its split list, if any, asks for.
    fn read_stream(&mut self) -> Result<Option<(Document, Option<usize>)>> {
        let on_line = |(document, line)| (document, Some(line));
        loop {
            let mut repairs = ReadSummary::default();
            let next = match &mut self.stream {
                Some(Stream::Json(reader)) => reader.read(&mut repairs)?.map(on_line),
                Some(Stream::Conll(reader)) => reader.read(&mut repairs)?.map(|document| (document, None)),
                Some(Stream::Tbf(input)) => tbf::read(input, self.texts.as_mut(), &mut repairs)?.map(on_line),
                None => None,
            };
            let Some((document, _)) = &next else { return Ok(None) };
            if self.split.as_mut().is_none_or(|(_, split)| split.take(&document.id)) {
                self.summary.realigned += repairs.realigned;
                self.summary.merged += repairs.merged;
                self.summary.repaired_tags += repairs.repaired_tags;
                return Ok(next);
            }
        }
    }

    /// Takes up the next source's split list. One that it does not share must have been met in full.
    fn change_split(&mut self) -> Result<()> {
        let next = self.sources.get(self.opened).and_then(|source| source.split.as_ref());
        if let Some((_, ended)) = self.split.take_if(|(open, _)| !next.is_some_and(|next| Arc::ptr_eq(open, next))) {
            ended.check_matched()?;
        }
        self.split = self.split.take().or_else(|| next.map(|next| (next.clone(), SplitList::clone(next))));
        Ok(())
    }

    fn read_unique(&mut self) -> Result<Option<Document>> {
        let Some((document, line)) = self.read()? else { return Ok(None) };
        let source = self.opened - 1;
        if let Some(earlier) = self.ids.insert(&document.id, source) {
            let cause = format!(
                "the id {} was already used in {}",
                excerpt(&document.id),
                self.sources[earlier].path().display()
            );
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
            (self.stream, self.split, self.opened) = (None, None, self.sources.len());
        }
        next.transpose()
    }
}

/// The source of each id so far. It is all that grows with a stream, so it keeps 96-bit hashes for the ids.
#[derive(Default)]
struct Ids {
    hasher: RandomState,
    sources: foldhash::HashMap<[u32; 3], u32>,
}

impl Ids {
    /// The source that had the id before, if any.
    fn insert(&mut self, id: &str, source: usize) -> Option<usize> {
        let key = [0u8, 1, 2].map(|part| self.hasher.hash_one((part, id)) as u32);
        self.sources.insert(key, source as u32).map(|earlier| earlier as usize)
    }
}
