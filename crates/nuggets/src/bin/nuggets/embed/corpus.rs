//! From files of any format to chunks of word ids.

use std::io::BufRead;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use nuggets_sgns::Chunk;
use nuggets_text::{Documents, Format, Source, Sources, Vocabulary, expand_paths};

use super::lexicon::Lexicon;
use super::spool::{LongDocuments, Spool};
use crate::progress::Progress;

/// The longest word that a vector file can hold.
const MAX_WORD_BYTES: usize = 1 << 16;

/// A corpus that can be replayed as the ids of a vocabulary.
pub struct Corpus {
    spool: Spool,
    ids: Vec<Option<u32>>,
    length: u64,
    documents: usize,
    /// The number and id of each document that has an id, in order.
    names: Vec<(usize, String)>,
}

impl Corpus {
    /// Reads a corpus, and makes a vocabulary of its words.
    pub fn with_own_vocabulary(paths: &[PathBuf], min_count: u64) -> Result<(Self, Vocabulary)> {
        let reader = Reader::read(paths)?;
        let vocabulary = reader.lexicon.vocabulary(min_count)?;
        Ok((reader.finish(&vocabulary), vocabulary))
    }

    /// Reads a corpus for a given vocabulary.
    pub fn with_vocabulary(paths: &[PathBuf], vocabulary: &Vocabulary) -> Result<Self> {
        let reader = Reader::read(paths)?;
        ensure!(reader.documents > 0, "the corpus has no documents");
        Ok(reader.finish(vocabulary))
    }

    /// How many of its words are in the vocabulary.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// The key of each document: its id, or else its number in the corpus.
    pub fn keys(&self) -> Result<Vocabulary> {
        let mut names = self.names.iter().peekable();
        let key = |number: usize| match names.next_if(|(named, _)| *named == number) {
            Some((_, id)) => id.clone(),
            None => number.to_string(),
        };
        let keys = Vocabulary::from_counts((0..self.documents).map(key).map(|key| (key, 1)));
        if let Some((key, _)) = keys.words().zip(keys.counts()).find(|(_, count)| **count > 1) {
            bail!("two documents have the key {key:?}");
        }
        Ok(keys)
    }

    /// Goes through the corpus once.
    pub fn for_each_chunk(&mut self, long: LongDocuments, visit: impl FnMut(Chunk) -> Result<()>) -> Result<()> {
        self.spool.for_each_chunk(&self.ids, long, visit)
    }
}

/// The one pass over the text.
struct Reader {
    lexicon: Lexicon,
    spool: Spool,
    words: u64,
    documents: usize,
    names: Vec<(usize, String)>,
    progress: Progress,
}

impl Reader {
    fn read(paths: &[PathBuf]) -> Result<Self> {
        let Sources { files, skipped } = expand_paths(paths)?;
        let (spool, progress) = (Spool::new()?, Progress::new("reading", None, "words"));
        let mut reader = Self { lexicon: Lexicon::default(), spool, words: 0, documents: 0, names: vec![], progress };
        if let Some(first) = skipped.first() {
            reader.progress.say(format_args!("note: files skipped: {}, such as {}", skipped.len(), first.display()));
        }
        let is_text = |source: &Source| source.format() == Format::Text;
        for run in files.chunk_by(|a, b| !is_text(a) && !is_text(b)) {
            if is_text(&run[0]) { reader.read_lines(&run[0])? } else { reader.read_documents(run)? }
        }
        Ok(reader)
    }

    fn read_documents(&mut self, files: &[Source]) -> Result<()> {
        for document in Documents::new(Sources { files: files.to_vec(), skipped: Vec::new() }) {
            let document = document?;
            document.sentences().iter().flatten().try_for_each(|token| self.add(token.text.as_bytes()))?;
            self.names.push((self.documents, document.id));
            self.end_document()?;
        }
        Ok(())
    }

    fn read_lines(&mut self, source: &Source) -> Result<()> {
        let (input, first) = (source.open()?, self.documents);
        self.split(input).with_context(|| format!("{}, line {}", source.path().display(), self.documents - first + 1))
    }

    /// Splits at ASCII white space without ever holding a line, which may be the whole corpus.
    fn split(&mut self, mut input: impl BufRead) -> Result<()> {
        let (mut unfinished, mut in_line) = (Vec::new(), false);
        while let buffer @ [.., last] = input.fill_buf()? {
            in_line = *last != b'\n';
            for piece in buffer.split_inclusive(u8::is_ascii_whitespace) {
                ensure!(unfinished.len() + piece.len() <= MAX_WORD_BYTES, "a word is too long; are there no spaces?");
                let Some((&space, word)) = piece.split_last().filter(|(last, _)| last.is_ascii_whitespace()) else {
                    unfinished.extend_from_slice(piece);
                    continue;
                };
                if unfinished.is_empty() {
                    self.add(word)?;
                } else {
                    self.add(&[&std::mem::take(&mut unfinished), word].concat())?;
                }
                if space == b'\n' {
                    self.end_document()?;
                }
            }
            let length = buffer.len();
            input.consume(length);
        }
        self.add(&unfinished)?;
        if in_line { self.end_document() } else { Ok(()) }
    }

    fn add(&mut self, word: &[u8]) -> Result<()> {
        const WORDS_PER_TICK: usize = 1 << 16;
        if word.is_empty() {
            return Ok(());
        }
        self.words += 1;
        if self.words.is_multiple_of(WORDS_PER_TICK as u64) {
            self.progress.advance(WORDS_PER_TICK);
        }
        self.spool.push(self.lexicon.add(word)?)
    }

    fn end_document(&mut self) -> Result<()> {
        self.documents += 1;
        self.spool.end_document()
    }

    fn finish(self, vocabulary: &Vocabulary) -> Corpus {
        let Self { lexicon, spool, words, documents, names, progress } = self;
        let (ids, length) = lexicon.ids_in(vocabulary);
        let size = vocabulary.len();
        progress.say(format_args!("documents: {documents}, words: {words}, in the vocabulary of {size}: {length}"));
        Corpus { spool, ids, length, documents, names }
    }
}
