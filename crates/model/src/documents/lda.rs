//! Latent Dirichlet allocation: topics by collapsed Gibbs sampling, and a document's shares of them by EM.

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use nuggets_core::{Ragged, Random};

const SWEEPS: u64 = 100;
const FOLD_IN_ROUNDS: usize = 20;
const TOPIC_PRIOR: f32 = 0.1;
const WORD_PRIOR: f32 = 0.01;

/// The probability of each word under each topic, as `[vocabulary, topics]`.
pub fn learn(vocabulary: usize, topics: usize, words: &[u32], documents: &Ragged, random: Random) -> Array2<f32> {
    let mut by_word = Array2::from_elem((vocabulary, topics), WORD_PRIOR);
    let mut by_document = Array2::from_elem((documents.sequences(), topics), TOPIC_PRIOR);
    let mut totals = Array1::from_elem(topics, WORD_PRIOR * vocabulary as f32);
    let (mut assigned, mut weights) = (vec![None; words.len()], Array1::zeros(topics));
    for sweep in 0..SWEEPS {
        for (mut in_document, range) in by_document.rows_mut().into_iter().zip(documents.ranges()) {
            for position in range {
                let mut of_word = by_word.row_mut(words[position] as usize);
                if let Some(topic) = assigned[position] {
                    [&mut of_word[topic], &mut in_document[topic], &mut totals[topic]]
                        .into_iter()
                        .for_each(|count| *count -= 1.0);
                }
                Zip::from(&mut weights)
                    .and(&of_word)
                    .and(&in_document)
                    .and(&totals)
                    .for_each(|weight, of_word, in_document, total| *weight = of_word * in_document / total);
                let mut rest = weights.sum() * random.at(sweep).at(position as u64).unit() as f32;
                let drawn = weights.iter().position(|weight| {
                    rest -= weight;
                    rest < 0.0
                });
                let topic = *assigned[position].insert(drawn.unwrap_or(topics - 1));
                [&mut of_word[topic], &mut in_document[topic], &mut totals[topic]]
                    .into_iter()
                    .for_each(|count| *count += 1.0);
            }
        }
    }
    &by_word / &by_word.sum_axis(Axis(0))
}

/// The share of each topic in a document with these counts of words.
pub fn shares(topics: ArrayView2<f32>, counts: impl Iterator<Item = (usize, f32)> + Clone) -> Array1<f32> {
    let mut shares = Array1::ones(topics.ncols());
    for _ in 0..FOLD_IN_ROUNDS {
        let mut pull = Array1::zeros(topics.ncols());
        for (word, count) in counts.clone() {
            pull.scaled_add(count / topics.row(word).dot(&shares), &topics.row(word));
        }
        shares = shares * pull + TOPIC_PRIOR;
    }
    &shares / shares.sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_vocabularies_become_two_topics() {
        let words: Vec<u32> = (0..400).map(|position| position / 20 % 2 * 3 + position % 3).collect();
        let topics = learn(6, 2, &words, &Ragged::new([20; 20]), Random::new(1));
        let [first, second] = [0, 3].map(|word| shares(topics.view(), [(word, 5.0), (word + 1, 5.0)].into_iter()));
        assert!((first[0] - second[0]).abs() > 0.95, "{first} {second}");
        assert!((first.sum() - 1.0).abs() < 1e-6);
    }
}
