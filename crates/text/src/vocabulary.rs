//! Words, their ids and their counts.

mod counts;

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

pub use counts::WordCounts;

/// Distinct words, numbered from 0, each with a count.
///
/// All words share one string and the hash table holds only ids, so a word costs about 25 bytes beyond its letters.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    words: PackedWords,
    counts: Vec<u64>,
    ids: HashTable<u32>,
    hasher: RandomState,
}

impl Vocabulary {
    /// Numbers words in the order given. A repeated word keeps its first id, and its counts add up.
    pub fn from_counts<W: AsRef<str>>(counts: impl IntoIterator<Item = (W, u64)>) -> Self {
        let mut vocabulary = Self::default();
        for (word, count) in counts {
            vocabulary.add(word.as_ref(), count);
        }
        vocabulary
    }

    /// The id of `word`, if it is known.
    pub fn id(&self, word: &str) -> Option<u32> {
        self.ids.find(self.hasher.hash_one(word), |&id| self.word(id) == word).copied()
    }

    /// The word with this id.
    ///
    /// # Panics
    /// If `id` is not below [`len`](Self::len).
    pub fn word(&self, id: u32) -> &str {
        self.words.get(id)
    }

    /// The words, by id.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as u32).map(|id| self.word(id))
    }

    /// The counts, by id.
    pub fn counts(&self) -> &[u64] {
        &self.counts
    }

    /// The number of words.
    pub fn len(&self) -> usize {
        self.counts.len()
    }

    /// Whether there are no words.
    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    /// Adds to a word's count, and returns its id.
    pub(crate) fn add(&mut self, word: &str, count: u64) -> u32 {
        if let Some(id) = self.id(word) {
            self.counts[id as usize] = self.counts[id as usize].saturating_add(count);
            return id;
        }
        let id = u32::try_from(self.len()).expect("a vocabulary has fewer than 2^32 words");
        self.words.push(word);
        self.counts.push(count);
        self.ids.insert_unique(self.hasher.hash_one(word), id, |&id| self.hasher.hash_one(self.words.get(id)));
        id
    }
}

impl PartialEq for Vocabulary {
    fn eq(&self, other: &Self) -> bool {
        self.words == other.words && self.counts == other.counts
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct PackedWords {
    letters: String,
    ends: Vec<usize>,
}

impl PackedWords {
    fn push(&mut self, word: &str) {
        self.letters.push_str(word);
        self.ends.push(self.letters.len());
    }

    fn get(&self, id: u32) -> &str {
        let id = id as usize;
        let start = id.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.letters[start..self.ends[id]]
    }
}
