//! The corpus as numbers in a temporary file: text is read once, even from a pipe, and memory does not grow with it.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};
use nuggets_core::Ragged;
use nuggets_sgns::Chunk;

/// The number that ends a document.
pub const END_OF_DOCUMENT: u32 = u32::MAX;
/// The id of a word that is left out.
pub const UNKNOWN: u32 = u32::MAX;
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
    file: BufWriter<File>,
    numbers: u64,
}

impl Spool {
    pub fn new() -> Result<Self> {
        let file = in_temporary_folder(tempfile::tempfile())?;
        Ok(Self { file: BufWriter::with_capacity(BLOCK * size_of::<u32>(), file), numbers: 0 })
    }

    pub fn append(&mut self, numbers: &[u32]) -> Result<()> {
        self.numbers += numbers.len() as u64;
        in_temporary_folder(self.file.write_all(bytemuck::cast_slice(numbers)))
    }

    /// Replays the corpus with each number turned into its id.
    pub fn for_each_chunk(
        &mut self,
        ids: &[u32],
        long_documents: LongDocuments,
        mut visit: impl FnMut(Chunk) -> Result<()>,
    ) -> Result<()> {
        let limit = if long_documents == LongDocuments::Divided { 2 * CHUNK } else { usize::MAX };
        let (mut words, mut documents, mut first_document) = (Vec::new(), Ragged::default(), 0);
        let mut block = vec![0; BLOCK];
        in_temporary_folder(self.file.rewind())?;
        for start in (0..self.numbers).step_by(BLOCK) {
            let mut rest = &mut block[..(self.numbers - start).min(BLOCK as u64) as usize];
            in_temporary_folder(self.file.get_mut().read_exact(bytemuck::cast_slice_mut(rest)))?;
            while !rest.is_empty() {
                let (known, end) = translate(rest, ids);
                words.extend_from_slice(&rest[..known]);
                rest = end.map_or(&mut [], |end| &mut rest[end + 1..]);
                if end.is_some() || words.len() >= limit {
                    documents.push(words.len() - documents.tokens());
                    if words.len() + documents.sequences() >= CHUNK {
                        visit(Chunk { words: &words, documents: &documents, first_document })?;
                        first_document += documents.sequences() - usize::from(end.is_none());
                        words.clear();
                        documents.clear();
                    }
                }
            }
        }
        visit(Chunk { words: &words, documents: &documents, first_document })
    }
}

/// Overwrites the first numbers with the ids of the known words of one document. Returns how many, and where it ends.
fn translate(numbers: &mut [u32], ids: &[u32]) -> (usize, Option<usize>) {
    let mut known = 0;
    for place in 0..numbers.len() {
        if numbers[place] == END_OF_DOCUMENT {
            return (known, Some(place));
        }
        // Writing every id and advancing past the known ones avoids a branch that cannot be predicted.
        let id = ids[numbers[place] as usize];
        numbers[known] = id;
        known += usize::from(id != UNKNOWN);
    }
    (known, None)
}

fn in_temporary_folder<T>(result: io::Result<T>) -> Result<T> {
    result.with_context(|| format!("cannot keep the corpus in {} (TMPDIR moves it)", std::env::temp_dir().display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_known_word_comes_back_in_its_document() {
        let lengths = [3, 0, 4 * CHUNK, 5, 3 * CHUNK, 1];
        let mut spool = Spool::new().unwrap();
        for length in lengths {
            let numbers = (0..length as u32).map(|position| position % 3).chain([END_OF_DOCUMENT]);
            spool.append(&numbers.collect::<Vec<_>>()).unwrap();
        }
        let ids = [7, UNKNOWN, 4];
        let known = |length| ids.into_iter().cycle().take(length).filter(|&id| id != UNKNOWN).collect::<Vec<_>>();
        let expected = lengths.map(known);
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
