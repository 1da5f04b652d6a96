//! Counting the words of a corpus.

use std::cmp::Reverse;

use super::Vocabulary;

/// The most bytes of a recent word. Its number takes the other four of a slot.
const SHORT: usize = 12;
/// Enough slots for nine words in ten of running text, and few enough to stay in the cache.
const SLOT_BITS: u32 = 16;

/// Counts the words of a corpus, to make a [`Vocabulary`] of them.
///
/// ```
/// let (mut counts, mut numbers) = (nuggets_text::WordCounts::new(), Vec::new());
/// counts.add_text("to be or not to", &mut numbers);
/// counts.add("be");
/// assert_eq!(numbers, [0, 1, 2, 3, 0]);
/// assert!(counts.to_vocabulary(2).words().eq(["be", "to"]));
/// ```
#[derive(Clone, Debug, Default)]
pub struct WordCounts {
    seen: Vocabulary,
    /// Short words and their numbers, by hash. A look-up in `seen` takes four reads from memory, and this one.
    recent: Vec<u128>,
}

impl WordCounts {
    /// Starts with no words.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts one occurrence of `word`.
    pub fn add(&mut self, word: &str) {
        self.seen.add(word, 1);
    }

    /// Counts the words that ASCII white space divides `text` into, and appends the id of each in [`seen`](Self::seen).
    pub fn add_text(&mut self, mut text: &str, numbers: &mut Vec<u32>) {
        self.recent.resize(1 << SLOT_BITS, 0);
        while !text.is_empty() {
            if let Some((letters, length)) = short_word(text.as_bytes()) {
                let hash = (letters as u64 ^ ((letters >> 64) as u64) << 7).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let slot = &mut self.recent[(hash >> (u64::BITS - SLOT_BITS)) as usize];
                if *slot & first_bytes(SHORT) != letters {
                    *slot = letters | u128::from(self.seen.add(&text[..length], 0)) << (8 * SHORT);
                }
                let number = (*slot >> (8 * SHORT)) as u32;
                self.seen.counts[number as usize] += 1;
                numbers.push(number);
                text = &text[length + 1..];
            } else {
                let (word, rest) = text.split_once(|letter: char| letter.is_ascii_whitespace()).unwrap_or((text, ""));
                if !word.is_empty() {
                    numbers.push(self.seen.add(word, 1));
                }
                text = rest;
            }
        }
    }

    /// Every word so far, in the order of first appearance.
    pub fn seen(&self) -> &Vocabulary {
        &self.seen
    }

    /// The words seen at least `min_count` times, most frequent first, and in code point order among equals.
    pub fn to_vocabulary(&self, min_count: u64) -> Vocabulary {
        let counts = self.seen.words().zip(self.seen.counts().iter().copied());
        let mut kept: Vec<_> = counts.filter(|&(_, count)| count >= min_count).collect();
        kept.sort_unstable_by_key(|&(word, count)| (Reverse(count), word));
        Vocabulary::from_counts(kept)
    }
}

/// The bytes and the length of a short word with which `text` starts, if a space follows. No branch depends on the
/// length, which could not be predicted.
fn short_word(text: &[u8]) -> Option<(u128, usize)> {
    let (head, each_byte) = (u128::from_le_bytes(*text.first_chunk()?), |byte| u128::from_le_bytes([byte; 16]));
    // The lowest mark is on the first space or control character.
    let marks = head.wrapping_sub(each_byte(b' ' + 1)) & !head & each_byte(0x80);
    let length = marks.trailing_zeros() as usize / 8;
    ((1..=SHORT).contains(&length) && text[length] == b' ').then(|| (head & first_bytes(length), length))
}

fn first_bytes(count: usize) -> u128 {
    (1 << (8 * count)) - 1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_text_counts_as_its_words_do(text in "((a{0,14}[!é\u{a0}\0\x0b]?b?)( | | |\t|\r\n)){0,40}a?") {
            let (mut whole, mut apart, mut numbers) = (WordCounts::new(), WordCounts::new(), Vec::new());
            whole.add_text(&text, &mut numbers);
            text.split_ascii_whitespace().for_each(|word| apart.add(word));
            prop_assert_eq!(whole.seen(), apart.seen());
            prop_assert!(numbers.iter().map(|&number| whole.seen().word(number)).eq(text.split_ascii_whitespace()));
        }
    }

    #[test]
    fn words_that_share_a_slot_keep_their_numbers() {
        let (words, mut counts, mut numbers) = (2u32 << SLOT_BITS, WordCounts::new(), Vec::new());
        counts.add_text(&(0..words).map(|word| format!("{word} ")).collect::<String>().repeat(2), &mut numbers);
        assert!(numbers.into_iter().eq((0..words).chain(0..words)));
    }
}
