//! DLRNN's labels. Class 0 is outside; then each kind has four BILU tags, or one plain tag.

use std::ops::Range;

use ndarray::{Array2, ArrayView1, ArrayView2};

use super::{Found, MIN_SCORE};
use crate::{Decoding, Tagging};

const OUTSIDE: usize = 0;
const BEGIN: usize = 0;
const INSIDE: usize = 1;
const LAST: usize = 2;
const UNIT: usize = 3;

pub fn count(tagging: Tagging, kinds: usize) -> usize {
    1 + kinds * if tagging == Tagging::Bilou { 4 } else { 1 }
}

fn bilou(kind: usize, position: usize) -> usize {
    1 + 4 * kind + position
}

/// The tag of `token` inside a span.
fn tag(tagging: Tagging, span: &Range<usize>, kind: usize, token: usize) -> usize {
    match (tagging, token == span.start, token + 1 == span.end) {
        (Tagging::Plain, ..) => 1 + kind,
        (Tagging::Bilou, true, true) => bilou(kind, UNIT),
        (Tagging::Bilou, true, false) => bilou(kind, BEGIN),
        (Tagging::Bilou, false, false) => bilou(kind, INSIDE),
        (Tagging::Bilou, false, true) => bilou(kind, LAST),
    }
}

/// The tags of a sentence. Tags cannot overlap, so of two spans that do, the first is kept.
pub fn encode(tagging: Tagging, len: usize, spans: impl Iterator<Item = (Range<usize>, usize)>) -> Vec<u32> {
    let mut tags = vec![OUTSIDE as u32; len];
    for (span, kind) in spans {
        if tags[span.clone()].iter().all(|&tag| tag == OUTSIDE as u32) {
            span.clone().for_each(|token| tags[token] = tag(tagging, &span, kind, token) as u32);
        }
    }
    tags
}

pub fn decode(tagging: Tagging, decoding: Decoding, probabilities: ArrayView2<f32>) -> Vec<Found> {
    match (tagging, decoding) {
        (Tagging::Bilou, Decoding::Threshold) => marginals(probabilities),
        _ => likeliest_tags(tagging, probabilities),
    }
}

/// The well-formed spans among each token's likeliest tag, scored by their least certain token.
fn likeliest_tags(tagging: Tagging, probabilities: ArrayView2<f32>) -> Vec<Found> {
    let argmax = |row: ArrayView1<f32>| (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(OUTSIDE);
    let tags: Vec<usize> = probabilities.rows().into_iter().map(argmax).collect();
    let kind_of = |tag: usize| (tag - 1) / (count(tagging, 1) - 1);
    let continues = |&before: &usize, &after: &usize| match tagging {
        _ if before == OUTSIDE || after == OUTSIDE || kind_of(before) != kind_of(after) => false,
        Tagging::Plain => true,
        Tagging::Bilou => matches!(((before - 1) % 4, (after - 1) % 4), (BEGIN | INSIDE, INSIDE | LAST)),
    };
    let (mut found, mut end) = (Vec::new(), 0);
    for run in tags.chunk_by(continues) {
        let tokens = end..end + run.len();
        end = tokens.end;
        if run[0] != OUTSIDE && tokens.clone().all(|token| tags[token] == tag(tagging, &tokens, kind_of(run[0]), token))
        {
            let score = tokens.clone().map(|token| probabilities[[token, tags[token]]]).fold(1.0, f32::min);
            found.push(Found { tokens, kind: kind_of(run[0]), score });
        }
    }
    found
}

/// The probability of each span, given that the tags form a valid sequence: the forward-backward algorithm.
///
/// Between two tokens a sequence is either closed, or inside a span of some kind. Column 0 holds the weight of the
/// first case and column `1 + kind` of the others, summed over what came before (`past`) or what follows (`future`).
fn marginals(probabilities: ArrayView2<f32>) -> Vec<Found> {
    let (len, kinds) = (probabilities.nrows(), probabilities.ncols() / 4);
    let p = |token: usize, tag: usize| f64::from(probabilities[[token, tag]]);
    let closed_to_closed = |token| (0..kinds).fold(p(token, OUTSIDE), |sum, kind| sum + p(token, bilou(kind, UNIT)));
    let [mut past, mut future] = [(); 2].map(|()| Array2::<f64>::zeros((len + 1, 1 + kinds)));
    // Both tables are divided by each token's total weight, which keeps them in range.
    let mut totals = Vec::with_capacity(len);

    past[[0, 0]] = 1.0;
    for token in 0..len {
        let closed = past[[token, 0]];
        past[[token + 1, 0]] = closed * closed_to_closed(token);
        for kind in 0..kinds {
            let open = past[[token, 1 + kind]];
            past[[token + 1, 0]] += open * p(token, bilou(kind, LAST));
            past[[token + 1, 1 + kind]] = closed * p(token, bilou(kind, BEGIN)) + open * p(token, bilou(kind, INSIDE));
        }
        totals.push(past.row(token + 1).sum());
        past.row_mut(token + 1).mapv_inplace(|weight| weight / totals[token]);
    }

    let p = |token: usize, tag| p(token, tag) / totals[token];
    future[[len, 0]] = 1.0 / past[[len, 0]];
    for token in (0..len).rev() {
        let closed = future[[token + 1, 0]];
        future[[token, 0]] = closed * closed_to_closed(token) / totals[token];
        for kind in 0..kinds {
            let open = future[[token + 1, 1 + kind]];
            future[[token, 0]] += open * p(token, bilou(kind, BEGIN));
            future[[token, 1 + kind]] = closed * p(token, bilou(kind, LAST)) + open * p(token, bilou(kind, INSIDE));
        }
    }

    let mut found = Vec::new();
    for start in 0..len {
        for kind in 0..kinds {
            let mut weight = past[[start, 0]];
            for (last, [ending, going_on]) in
                (start..len).zip([[UNIT, BEGIN]].into_iter().chain(std::iter::repeat([LAST, INSIDE])))
            {
                let score = (weight * p(last, bilou(kind, ending)) * future[[last + 1, 0]]).min(1.0) as f32;
                if score > MIN_SCORE {
                    found.push(Found { tokens: start..last + 1, kind, score });
                }
                weight *= p(last, bilou(kind, going_on));
                // This is the probability of all longer spans together.
                if weight * future[[last + 1, 1 + kind]] <= MIN_SCORE.into() {
                    break;
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use nuggets_core::Random;

    use super::*;

    fn certain(tagging: Tagging, tags: &[u32]) -> Array2<f32> {
        Array2::from_shape_fn(
            (tags.len(), count(tagging, 2)),
            |(token, tag)| if tags[token] as usize == tag { 1.0 } else { 1e-9 },
        )
    }

    fn spans(found: Vec<Found>) -> Vec<(Range<usize>, usize)> {
        found.into_iter().map(|found| (found.tokens, found.kind)).collect()
    }

    #[test]
    fn tags_round_trip() {
        let gold = [(0..1, 1), (1..4, 0), (5..7, 1)];
        for tagging in [Tagging::Bilou, Tagging::Plain] {
            let tags = encode(tagging, 8, gold.iter().cloned());
            for decoding in [Decoding::Argmax, Decoding::Threshold] {
                assert_eq!(spans(decode(tagging, decoding, certain(tagging, &tags).view())), gold);
            }
        }
    }

    #[test]
    fn an_unfinished_span_is_no_event() {
        let tags = [bilou(0, BEGIN), OUTSIDE, bilou(1, LAST), bilou(0, BEGIN), bilou(1, LAST), bilou(1, UNIT)];
        assert_eq!(
            spans(likeliest_tags(Tagging::Bilou, certain(Tagging::Bilou, &tags.map(|tag| tag as u32)).view())),
            [(5..6, 1)]
        );
    }

    #[test]
    fn marginals_equal_a_sum_over_all_valid_sequences() {
        let (len, classes) = (4, count(Tagging::Bilou, 2));
        let probabilities = Random::new(3).uniform([len, classes], 1.0).mapv(|value| value.abs() as f32);
        let (mut total, mut weights) = (0.0, std::collections::HashMap::new());
        for code in 0..classes.pow(len as u32) {
            let tags: Vec<u32> = (0..len as u32).map(|token| (code / classes.pow(token) % classes) as u32).collect();
            let parsed = spans(likeliest_tags(Tagging::Bilou, certain(Tagging::Bilou, &tags).view()));
            if encode(Tagging::Bilou, len, parsed.iter().cloned()) == tags {
                let weight: f32 =
                    tags.iter().enumerate().map(|(token, &tag)| probabilities[[token, tag as usize]]).product();
                total += weight;
                parsed.into_iter().for_each(|span| *weights.entry(span).or_insert(0.0) += weight);
            }
        }
        let found = marginals(probabilities.view());
        assert_eq!(found.len(), weights.values().filter(|&&weight| weight / total > MIN_SCORE).count());
        for Found { tokens, kind, score } in found {
            assert!((score - weights[&(tokens, kind)] / total).abs() < 1e-5);
        }
    }
}
