//! The measure of the TAC KBP event nugget task: partial credit for overlap.

use super::{Counts, Report, score_pairs};
use crate::limits::MAX_OVERLAPS;
use crate::{Document, Event, Result, Span};

/// Scores as the official TAC KBP scorer does in its micro averages `plain` and `mention_type`.
///
/// Mentions are matched one to one, best first, and each match earns the Dice overlap of its characters. Types are
/// compared and reported in lower case without punctuation. As in that scorer, predictions in a document without gold
/// mentions do not count in the totals. Documents are paired as for [`score_exact`](super::score_exact).
pub fn score_kbp(gold: &[Document], predicted: &[Document]) -> Result<Report> {
    score_pairs(gold, predicted, |report, gold, predicted| gold.map_or(Ok(()), |gold| add(report, gold, predicted)))
}

/// A predicted and a gold mention that share characters, by their indices.
#[derive(Clone, Copy)]
struct Overlap {
    credit: f64,
    predicted: usize,
    gold: usize,
}

fn add(report: &mut Report, gold: &[Event], predicted: &[Event]) -> Result<(), String> {
    let [gold_kinds, predicted_kinds] =
        [gold, predicted].map(|events| events.iter().map(plain_kind).collect::<Vec<_>>());
    let overlaps = overlaps(gold, predicted)?;
    let totals =
        Counts { correct: 0.0, predicted: if gold.is_empty() { 0 } else { predicted.len() }, gold: gold.len() };
    report.identification.add(totals);
    report.classification.add(totals);
    gold_kinds.iter().for_each(|kind| report.types.entry(kind.clone()).or_default().gold += 1);
    predicted_kinds.iter().for_each(|kind| report.types.entry(kind.clone()).or_default().predicted += 1);

    let matcher = || {
        let (mut is_gold_taken, mut is_predicted_taken) = (vec![false; gold.len()], vec![false; predicted.len()]);
        move |pair: &&Overlap| {
            let is_free = !is_gold_taken[pair.gold] && !is_predicted_taken[pair.predicted];
            is_gold_taken[pair.gold] |= is_free;
            is_predicted_taken[pair.predicted] |= is_free;
            is_free
        }
    };
    report.identification.correct += overlaps.iter().filter(matcher()).map(|pair| pair.credit).sum::<f64>();
    let of_one_kind = overlaps.iter().filter(|pair| gold_kinds[pair.gold] == predicted_kinds[pair.predicted]);
    for pair in of_one_kind.filter(matcher()) {
        report.classification.correct += pair.credit;
        report.types.entry(gold_kinds[pair.gold].clone()).or_default().correct += pair.credit;
    }
    Ok(())
}

fn plain_kind(event: &Event) -> String {
    event.kind.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// All overlaps, in the order in which they are matched. One sweep by start finds them without trying every pair.
fn overlaps(gold: &[Event], predicted: &[Event]) -> Result<Vec<Overlap>, String> {
    let sides = [gold, predicted];
    let mut starts: Vec<_> = (0..2).flat_map(|side| (0..sides[side].len()).map(move |index| (side, index))).collect();
    starts.sort_by_key(|&(side, index)| sides[side][index].span.start);
    let (mut open, mut overlaps) = ([Vec::<usize>::new(), Vec::new()], Vec::new());
    for (side, index) in starts {
        open[side].push(index);
        let others = &mut open[1 - side];
        others.retain(|&other| sides[1 - side][other].span.end > sides[side][index].span.start);
        if overlaps.len() + others.len() > MAX_OVERLAPS {
            return Err(format!("has more than the limit of {MAX_OVERLAPS} overlaps of gold and predicted triggers"));
        }
        overlaps.extend(others.iter().map(|&other| {
            let (in_gold, in_predicted) = if side == 0 { (index, other) } else { (other, index) };
            let credit = dice(gold[in_gold].pieces(), predicted[in_predicted].pieces());
            Overlap { credit, predicted: in_predicted, gold: in_gold }
        }));
    }
    overlaps.retain(|pair| pair.credit > 0.0);
    overlaps.sort_by(|a, b| b.credit.total_cmp(&a.credit).then((a.predicted, a.gold).cmp(&(b.predicted, b.gold))));
    Ok(overlaps)
}

fn dice(first: &[Span], second: &[Span]) -> f64 {
    let shared =
        first.iter().flat_map(|a| second.iter().map(|b| a.end.min(b.end).saturating_sub(a.start.max(b.start))));
    2.0 * shared.sum::<usize>() as f64 / first.iter().chain(second).map(|piece| piece.len()).sum::<usize>() as f64
}
