//! The vocabulary as a hash table on disk: finding a word takes two small reads, however many words there are.

use nuggets_core::Random;
use nuggets_text::Vocabulary;

use super::{Checkpoint, WORD_TABLE};
use crate::Result;

/// Each bucket is a JSON array of `[word, row]` pairs.
pub const BUCKETS: &str = "words.buckets";
/// Where each bucket starts, and where the last one ends.
pub const BOUNDS: &str = "words.bounds";

const WORDS_PER_BUCKET: usize = 2;

fn bucket_of(word: &str, buckets: usize) -> usize {
    Random::new(0).named(word).below(buckets)
}

/// The contents of [`BUCKETS`] and [`BOUNDS`].
pub fn index(words: &Vocabulary) -> (Vec<u8>, Vec<u64>) {
    let mut buckets = vec![Vec::new(); words.len().div_ceil(WORDS_PER_BUCKET)];
    for (row, word) in words.words().enumerate() {
        let bucket = bucket_of(word, buckets.len());
        buckets[bucket].push((word, row));
    }
    let (mut bytes, mut bounds) = (Vec::new(), vec![0]);
    for bucket in buckets {
        serde_json::to_writer(&mut bytes, &bucket).expect("memory takes any write");
        bounds.push(bytes.len() as u64);
    }
    (bytes, bounds)
}

impl Checkpoint {
    /// The row of the word table that holds exactly this word.
    pub(crate) fn find_word(&mut self, word: &str) -> Result<Option<u32>> {
        let bucket = bucket_of(word, self.file.shape(BOUNDS)?[1].saturating_sub(1));
        let bounds: Vec<u64> = self.file.elements(BOUNDS, bucket..bucket + 2)?;
        let bytes = self.file.elements(BUCKETS, bounds[0] as usize..bounds[1] as usize)?;
        let entries: Vec<(String, u32)> = self.file.parse(&bytes)?;
        Ok(entries.into_iter().find(|(entry, _)| entry == word).map(|(_, row)| row))
    }

    /// One row of the word table.
    pub(crate) fn word_vector(&mut self, row: u32) -> Result<Vec<f32>> {
        let dim = self.header.settings.word_dim;
        self.file.numbers(WORD_TABLE, row as usize * dim..(row as usize + 1) * dim)
    }
}
