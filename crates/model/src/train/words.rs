//! The word table: which words get a row during training, and how they rejoin the pretrained vectors afterwards.

use ndarray::{Array2, Axis};
use nuggets_core::Ragged;
use nuggets_text::{Vectors, Vocabulary, WordCounts};

use crate::checkpoint::word_tensors;
use crate::documents::unit_rows;
use crate::examples::{UNKNOWN, find_word};
use crate::tensors::Tensor;
use crate::tokenised::Tokenised;
use crate::{Kernels, Result, Settings, into_elements, to_f32};

/// The unknown word's name. No token is empty.
const UNKNOWN_WORD: &str = "";
/// The root mean square of a word vector's elements at the start of training.
const VECTOR_RMS: f32 = 0.4;
/// Vectors for a small corpus take about this many words of training, within the limits on epochs.
const SKIP_GRAM_WORDS: usize = 4_000_000;

/// Subsampling thins frequent words, but in a tiny corpus every word is frequent.
pub fn sample_rate(corpus_words: usize) -> f64 {
    (50.0 / corpus_words as f64).clamp(1e-3, 0.5)
}

fn tokens<'a>(documents: &[Tokenised<'a>]) -> impl Iterator<Item = &'a str> {
    documents.iter().flat_map(Tokenised::tokens)
}

/// Skip-gram vectors for the lower-cased training text.
pub fn learn_vectors<D: Kernels>(device: &D, settings: &Settings, documents: &[Tokenised]) -> Result<Vectors> {
    let mut counts = WordCounts::new();
    tokens(documents).for_each(|token| counts.add(&token.to_lowercase()));
    let frequent = counts.to_vocabulary(settings.min_count);
    let words = if frequent.len() < 100 { counts.to_vocabulary(1) } else { frequent };
    let (mut ids, mut lengths) = (Vec::new(), Ragged::default());
    for document in documents {
        ids.extend(document.tokens().filter_map(|token| words.id(&token.to_lowercase())));
        lengths.push(ids.len() - lengths.tokens());
    }
    let skip_gram = nuggets_sgns::Settings {
        dim: settings.word_dim,
        epochs: (SKIP_GRAM_WORDS / ids.len().max(1)).clamp(5, 30),
        sample: sample_rate(ids.len()),
        seed: settings.seed,
        deterministic: true,
        ..Default::default()
    };
    let values = to_f32(nuggets_sgns::train_in_memory(device, words.counts(), &ids, &lengths, &skip_gram)?);
    Ok(Vectors { words, values })
}

/// Centres the vectors and gives them all one length.
///
/// Raw vectors share a large common part, and rare words' are short. Both slow learning and lower its result, and each
/// tool that makes vectors has a scale of its own.
pub fn standardise(Vectors { words, mut values }: Vectors) -> Vectors {
    // A power of two rounds nothing, and keeps the squares of huge or tiny values in range.
    let largest = values.fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    values /= largest.log2().floor().min(127.0).exp2();
    let sum = values.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value));
    values -= &sum.mapv(|sum| (sum / words.len() as f64) as f32);
    let length = VECTOR_RMS * (values.ncols() as f32).sqrt();
    Vectors { words, values: unit_rows(values) * length }
}

/// The words that training and its evaluation can meet. The rest of a large vector file stays off the device.
pub struct WordTable {
    words: Vocabulary,
    pretrained: Vectors,
}

impl WordTable {
    pub fn new(settings: &Settings, pretrained: Vectors, train: &[Tokenised], dev: &[Tokenised]) -> Result<Self> {
        let (mut known, mut new) = (WordCounts::new(), WordCounts::new());
        for (documents, may_add) in [(train, true), (dev, false)] {
            for token in tokens(documents) {
                match find_word(token, |word| Ok(pretrained.words.id(word)))? {
                    Some(id) => known.add(pretrained.words.word(id)),
                    None if may_add => new.add(&token.to_lowercase()),
                    None => {}
                }
            }
        }
        let (known, new) = (known.to_vocabulary(1), new.to_vocabulary(settings.min_count));
        let words = [UNKNOWN_WORD].into_iter().chain(known.words()).chain(new.words());
        Ok(Self { words: Vocabulary::from_counts(words.map(|word| (word, 1))), pretrained })
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn row(&self, token: &str) -> Result<u32> {
        Ok(find_word(token, |word| Ok(self.words.id(word)))?.unwrap_or(UNKNOWN))
    }

    /// Overwrites the rows of the words that have a pretrained vector.
    pub fn with_pretrained(&self, mut rows: Array2<f32>) -> Array2<f32> {
        for (word, mut row) in self.words.words().zip(rows.rows_mut()) {
            self.pretrained.get(word).into_iter().for_each(|vector| row.assign(&vector));
        }
        rows
    }

    /// The model's words: the unknown word and those that only training has, and then every pretrained word.
    ///
    /// The `trained` rows move into the pretrained matrix, which may be most of the memory in use and is never copied.
    pub fn into_tensors(self, trained: Array2<f32>) -> [Tensor; 3] {
        let Vectors { words: known, mut values } = self.pretrained;
        let (mut new_words, mut new_values) = (Vec::new(), Vec::new());
        for (word, row) in self.words.words().zip(trained.rows()) {
            match known.id(word).filter(|_| word != UNKNOWN_WORD) {
                Some(id) => values.row_mut(id as usize).assign(&row),
                None => {
                    new_words.push(word);
                    new_values.extend(row.iter().copied());
                }
            }
        }
        let mut values = into_elements(values);
        values.reserve_exact(new_values.len());
        values.splice(..0, new_values);
        let table = Array2::from_shape_vec((new_words.len() + known.len(), trained.ncols()), values);
        word_tensors(new_words.into_iter().chain(known.words()), table.expect("each word has a row"))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn the_scale_of_a_vector_file_does_not_matter() {
        let [usual, huge, tiny] = [1.0, 2f32.powi(126), 2f32.powi(-120)].map(|scale| {
            let words = Vocabulary::from_counts([("a", 1), ("b", 1), ("c", 1)]);
            standardise(Vectors { words, values: array![[3.0, 1.0], [-3.0, 2.0], [-3.0, 0.5]] * scale }).values
        });
        assert!(usual == huge && usual == tiny, "{usual} {huge} {tiny}");
    }
}
