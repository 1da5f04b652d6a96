//! The vocabulary as a hash table on disk: finding a word takes two small reads, however many words there are.

use ndarray::Array2;
use nuggets_core::Random;

use super::Checkpoint;
use crate::Result;
use crate::tensors::Tensor;

/// A row for each word.
pub const WORD_TABLE: &str = "words.weight";
/// Each bucket is a JSON array of `[word, row]` pairs.
const BUCKETS: &str = "words.buckets";
/// Where each bucket starts, and where the last one ends.
const BOUNDS: &str = "words.bounds";

/// A longer word is always unknown.
pub const MAX_WORD_BYTES: usize = 256;
const WORDS_PER_BUCKET: usize = 2;
/// Room for forty of the longest words with every letter escaped. It bounds the cost of a lookup in a damaged file.
const MAX_BUCKET_BYTES: u64 = 64 << 10;

fn bucket_of(word: &str, buckets: usize) -> usize {
    Random::new(0).named(word).below(buckets)
}

/// The tensors of a table with a row for each of `words`.
pub fn word_tensors<'a>(words: impl Iterator<Item = &'a str>, table: Array2<f32>) -> [Tensor; 3] {
    let buckets = table.nrows().div_ceil(WORDS_PER_BUCKET);
    let findable = words.zip(0u32..).filter(|(word, _)| word.len() <= MAX_WORD_BYTES);
    let mut entries: Vec<_> = findable.map(|(word, row)| (bucket_of(word, buckets) as u32, row, word)).collect();
    entries.sort_unstable();
    let (mut bytes, mut bounds, mut entries) = (Vec::new(), vec![0], entries.into_iter().peekable());
    for bucket in 0..buckets as u32 {
        let members = std::iter::from_fn(|| entries.next_if(|entry| entry.0 == bucket));
        let members: Vec<_> = members.map(|(_, row, word)| (word, row)).collect();
        serde_json::to_writer(&mut bytes, &members).expect("memory takes any write");
        bounds.push(bytes.len() as u64);
    }
    [Tensor::vector(BUCKETS, bytes), Tensor::vector(BOUNDS, bounds), Tensor::matrix(WORD_TABLE, table)]
}

impl Checkpoint {
    /// The row of the word table that holds exactly this word.
    pub(crate) fn find_word(&self, word: &str) -> Result<Option<u32>> {
        let bucket = bucket_of(word, self.tensors.shape(BOUNDS)?[1].saturating_sub(1));
        let bounds: Vec<u64> = self.tensors.elements(BOUNDS, bucket..bucket + 2)?;
        if bounds[1].saturating_sub(bounds[0]) > MAX_BUCKET_BYTES {
            return Err(self.tensors.damaged(format!("a bucket of words has more than {MAX_BUCKET_BYTES} bytes")));
        }
        let bytes = self.tensors.elements(BUCKETS, bounds[0] as usize..bounds[1] as usize)?;
        let entries: Vec<(String, u32)> = self.tensors.parse(&bytes)?;
        Ok(entries.into_iter().find(|(entry, _)| entry == word).map(|(_, row)| row))
    }

    /// One row of the word table.
    pub(crate) fn word_vector(&self, row: u32) -> Result<Vec<f32>> {
        let dim = self.header.settings.word_dim;
        self.tensors.numbers(WORD_TABLE, row as usize * dim..(row as usize + 1) * dim)
    }
}
