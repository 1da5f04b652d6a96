//! The corpus as numbers in a temporary file: text is read once, even from a pipe, and memory does not grow with it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use anyhow::{Context, Result};
use nuggets_core::Ragged;
use nuggets_sgns::Chunk;

const END_OF_DOCUMENT: u32 = u32::MAX;
/// How many numbers move to or from the file at a time.
const BLOCK: usize = 1 << 14;
/// A chunk ends with the first document that takes it to this many words and documents.
const CHUNK: usize = 1 << 20;

/// What becomes of a document that would take its chunk to twice the usual size.
#[derive(Clone, Copy, PartialEq)]
pub enum LongDocuments {
    /// It goes on in the next chunk.
    Divided,
    /// The chunk grows.
    Whole,
}

pub struct Spool {
    file: File,
    /// How many numbers the file holds. Those in `tail` follow them.
    written: u64,
    tail: Vec<u32>,
}

impl Spool {
    pub fn new() -> Result<Self> {
        Ok(Self { file: in_temporary_folder(tempfile::tempfile())?, written: 0, tail: Vec::with_capacity(BLOCK) })
    }

    /// Appends a word's number to the current document.
    pub fn push(&mut self, number: u32) -> Result<()> {
        self.tail.push(number);
        if self.tail.len() == BLOCK {
            in_temporary_folder(self.file.write_all(bytemuck::cast_slice(&self.tail)))?;
            self.written += BLOCK as u64;
            self.tail.clear();
        }
        Ok(())
    }

    pub fn end_document(&mut self) -> Result<()> {
        self.push(END_OF_DOCUMENT)
    }

    /// Replays the corpus with each number turned into its id. Words without one are left out.
    pub fn for_each_chunk(
        &mut self,
        ids: &[Option<u32>],
        long_documents: LongDocuments,
        mut visit: impl FnMut(Chunk) -> Result<()>,
    ) -> Result<()> {
        let limit = if long_documents == LongDocuments::Divided { 2 * CHUNK } else { usize::MAX };
        let (mut words, mut documents, mut first_document) = (Vec::new(), Ragged::default(), 0);
        self.for_each_number(|number| {
            let ends = number == END_OF_DOCUMENT;
            if !ends {
                words.extend(ids[number as usize]);
            }
            if ends || words.len() == limit {
                documents.push(words.len() - documents.tokens());
                if words.len() + documents.sequences() >= CHUNK {
                    visit(Chunk { words: &words, documents: &documents, first_document })?;
                    first_document += documents.sequences() - usize::from(!ends);
                    words.clear();
                    documents.clear();
                }
            }
            Ok(())
        })?;
        visit(Chunk { words: &words, documents: &documents, first_document })
    }

    fn for_each_number(&mut self, mut visit: impl FnMut(u32) -> Result<()>) -> Result<()> {
        in_temporary_folder(self.file.rewind())?;
        let mut block = vec![0; BLOCK];
        for _ in 0..self.written / BLOCK as u64 {
            in_temporary_folder(self.file.read_exact(bytemuck::cast_slice_mut(&mut block)))?;
            block.iter().try_for_each(|&number| visit(number))?;
        }
        self.tail.iter().try_for_each(|&number| visit(number))
    }
}

fn in_temporary_folder<T>(result: io::Result<T>) -> Result<T> {
    result.with_context(|| format!("cannot keep the corpus in {} (TMPDIR moves it)", std::env::temp_dir().display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_known_word_comes_back_in_its_document() {
        let lengths = [3, 0, 4 * CHUNK, 5, 2 * CHUNK, 1];
        let mut spool = Spool::new().unwrap();
        for length in lengths {
            (0..length).try_for_each(|position| spool.push(position as u32 % 3)).unwrap();
            spool.end_document().unwrap();
        }
        let ids = [Some(7), None, Some(4)];
        let expected = lengths.map(|length| (0..length).filter_map(|position| ids[position % 3]).collect::<Vec<_>>());
        for (long_documents, expected_pieces) in [(LongDocuments::Divided, 8), (LongDocuments::Whole, 6)] {
            let (mut found, mut pieces) = (lengths.map(|_| Vec::<u32>::new()), 0);
            let collect = |chunk: Chunk| {
                for (document, range) in (chunk.first_document..).zip(chunk.documents.ranges()) {
                    found[document].extend(&chunk.words[range]);
                    pieces += 1;
                }
                Ok(())
            };
            spool.for_each_chunk(&ids, long_documents, collect).unwrap();
            assert!(found == expected);
            assert_eq!(pieces, expected_pieces);
        }
    }
}
