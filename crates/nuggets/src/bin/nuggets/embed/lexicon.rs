//! Words, numbered as they first appear: the corpus is spooled before it is known which of them are kept.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use nuggets_text::Vocabulary;

#[derive(Default)]
pub struct Lexicon {
    /// The number and the count of each word. The keys are bytes, so that only a new word has its UTF-8 checked.
    entries: HashMap<Box<[u8]>, (u32, u64)>,
}

impl Lexicon {
    /// Counts an occurrence, and returns the word's number.
    pub fn add(&mut self, word: &[u8]) -> Result<u32> {
        if let Some((number, count)) = self.entries.get_mut(word) {
            *count += 1;
            return Ok(*number);
        }
        str::from_utf8(word).ok().context("the text is not valid UTF-8; save the file as UTF-8")?;
        let number = self.entries.len() as u32;
        ensure!(number < u32::MAX, "the corpus has too many distinct words");
        self.entries.insert(word.into(), (number, 1));
        Ok(number)
    }

    /// The words seen at least `min_count` times, most frequent first. Fails if there is none.
    pub fn vocabulary(&self, min_count: u64) -> Result<Vocabulary> {
        let counts = self.words().map(|(word, _, count)| (word, count));
        let most = counts.clone().map(|(_, count)| count).max().context("the corpus has no words")?;
        ensure!(most >= min_count, "the vocabulary is empty: --min-count is {min_count}, but the top count is {most}");
        let mut kept: Vec<_> = counts.filter(|&(_, count)| count >= min_count).collect();
        kept.sort_unstable_by_key(|&(word, count)| (Reverse(count), word));
        Ok(Vocabulary::from_counts(kept))
    }

    /// For each number, the word's id in `vocabulary`; and how many occurrences have one.
    pub fn ids_in(&self, vocabulary: &Vocabulary) -> (Vec<Option<u32>>, u64) {
        let (mut ids, mut occurrences) = (vec![None; self.entries.len()], 0);
        for (word, number, count) in self.words() {
            ids[number as usize] = vocabulary.id(word).inspect(|_| occurrences += count);
        }
        (ids, occurrences)
    }

    fn words(&self) -> impl Iterator<Item = (&str, u32, u64)> + Clone {
        self.entries.iter().map(|(word, &(number, count))| (str::from_utf8(word).expect("add checks"), number, count))
    }
}
