//! Credit for exact spans only.

use std::collections::HashSet;
use std::hash::Hash;

use super::{Counts, Report, score_pairs};
use crate::{Document, Event, Result};

/// Scores distinct spans, and distinct pairs of span and type. Only a trigger's exact span earns credit.
///
/// Documents are paired by id. An id that one side has twice, or whose two texts differ by more than their spacing, is
/// an error.
pub fn score_exact(gold: &[Document], predicted: &[Document]) -> Result<Report> {
    score_pairs(gold, predicted, |report, gold, predicted| {
        let gold = gold.unwrap_or_default();
        for (_, counts) in compare(gold, predicted, Event::pieces) {
            report.identification.add(counts);
        }
        for ((_, kind), counts) in compare(gold, predicted, |event| (event.pieces(), &event.kind)) {
            report.classification.add(counts);
            report.types.entry(kind.clone()).or_default().add(counts);
        }
        Ok(())
    })
}

/// Each distinct key, with which sides have it.
fn compare<'a, K: Eq + Hash + Copy>(
    gold: &'a [Event],
    predicted: &'a [Event],
    key: impl Fn(&'a Event) -> K,
) -> Vec<(K, Counts)> {
    let [gold, predicted] = [gold, predicted].map(|events| events.iter().map(&key).collect::<HashSet<_>>());
    let counts = |key: &K| {
        let [gold, predicted] = [&gold, &predicted].map(|side| usize::from(side.contains(key)));
        Counts { correct: (gold * predicted) as f64, predicted, gold }
    };
    gold.union(&predicted).map(|key| (*key, counts(key))).collect()
}
