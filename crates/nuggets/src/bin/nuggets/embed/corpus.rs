//! From files of any format to chunks of word ids.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use nuggets_sgns::Chunk;
use nuggets_text::{Documents, Format, Source, Sources, Vocabulary, WordCounts, expand_paths};

use super::spool::{END_OF_DOCUMENT, LongDocuments, Spool, UNKNOWN};
use crate::progress::Progress;

/// The longest word that a vector file can hold. A block of text is as long, so only its first word can be longer.
const MAX_WORD_BYTES: usize = 1 << 16;
const MAX_DISTINCT_WORDS: usize = 1 << 31;

/// A corpus that can be replayed as the ids of a vocabulary.
pub struct Corpus {
    spool: Spool,
    /// For each number in the spool, the id of its word.
    ids: Vec<u32>,
    length: u64,
    documents: usize,
    /// The number and id of each document that has an id, in order.
    names: Vec<(usize, String)>,
}

impl Corpus {
    /// Reads a corpus, and makes a vocabulary of its words.
    pub fn with_own_vocabulary(paths: &[PathBuf], min_count: u64) -> Result<(Self, Vocabulary)> {
        let reader = Reader::read(paths)?;
        let &most = reader.counts.seen().counts().iter().max().context("the corpus has no words")?;
        ensure!(most >= min_count, "the vocabulary is empty: --min-count is {min_count}, but the top count is {most}");
        let vocabulary = reader.counts.to_vocabulary(min_count);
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

/// The one pass over the text. It is spooled before it is known which words are kept, numbered as they first appear.
struct Reader {
    counts: WordCounts,
    /// The numbers that are not in the spool yet.
    numbers: Vec<u32>,
    spool: Spool,
    documents: usize,
    names: Vec<(usize, String)>,
    progress: Progress,
}

impl Reader {
    fn read(paths: &[PathBuf]) -> Result<Self> {
        let Sources { files, skipped } = expand_paths(paths)?;
        let (spool, progress) = (Spool::new()?, Progress::new("reading", None, "words"));
        let mut reader =
            Self { counts: WordCounts::new(), numbers: vec![], spool, documents: 0, names: vec![], progress };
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
            for token in document.sentences().iter().flatten() {
                self.counts.add_text(token.text, &mut self.numbers);
            }
            self.names.push((self.documents, document.id));
            self.end_document();
            self.flush()?;
        }
        Ok(())
    }

    fn read_lines(&mut self, source: &Source) -> Result<()> {
        let (input, first) = (source.open()?, self.documents);
        self.split(input).with_context(|| format!("{}, line {}", source.path().display(), self.documents - first + 1))
    }

    /// Splits at ASCII white space without ever holding a line, which may be the whole corpus.
    fn split(&mut self, mut input: impl Read) -> Result<()> {
        let (mut block, mut last_byte) = (Vec::new(), b'\n');
        loop {
            let is_last = input.by_ref().take(MAX_WORD_BYTES as u64).read_to_end(&mut block)? == 0;
            let first_word = block.iter().position(u8::is_ascii_whitespace).unwrap_or(block.len());
            ensure!(first_word <= MAX_WORD_BYTES, "a word has more than {MAX_WORD_BYTES} bytes; are there no spaces?");
            let last_space = block.iter().rposition(u8::is_ascii_whitespace);
            let whole_words = if is_last { block.len() } else { last_space.map_or(0, |space| space + 1) };

            let mut rest = &block[..whole_words];
            while !rest.is_empty() {
                let length = memchr::memchr2(b'\n', b'\r', rest).map_or(rest.len(), |ending| ending + 1);
                let piece = rest.split_off(..length).expect("the piece lies in the rest");
                let text = str::from_utf8(piece).ok().context("the text is not valid UTF-8; save the file as UTF-8")?;
                self.counts.add_text(text, &mut self.numbers);
                if text.ends_with(['\n', '\r']) && (last_byte, text) != (b'\r', "\n") {
                    self.end_document();
                }
                last_byte = piece[length - 1];
            }
            block.drain(..whole_words);
            if is_last && !b"\n\r".contains(&last_byte) {
                self.end_document();
            }
            self.flush()?;
            if is_last {
                return Ok(());
            }
        }
    }

    fn end_document(&mut self) {
        self.numbers.push(END_OF_DOCUMENT);
        self.documents += 1;
    }

    fn flush(&mut self) -> Result<()> {
        ensure!(self.counts.seen().len() <= MAX_DISTINCT_WORDS, "there are over {MAX_DISTINCT_WORDS} distinct words");
        self.spool.append(&self.numbers)?;
        self.progress.advance(self.numbers.len());
        self.numbers.clear();
        Ok(())
    }

    fn finish(self, vocabulary: &Vocabulary) -> Corpus {
        let Self { counts, spool, documents, names, progress, .. } = self;
        let ids: Vec<_> = counts.seen().words().map(|word| vocabulary.id(word).unwrap_or(UNKNOWN)).collect();
        let counts = counts.seen().counts();
        let length = ids.iter().zip(counts).filter(|(id, _)| **id != UNKNOWN).map(|(_, count)| count).sum();
        let (words, size) = (counts.iter().sum::<u64>(), vocabulary.len());
        progress.say(format_args!("documents: {documents}, words: {words}, in the vocabulary of {size}: {length}"));
        Corpus { spool, ids, length, documents, names }
    }
}
