//! Word pairs that people have rated, against the cosines of their vectors.

use std::path::Path;

use anyhow::Result;
use ndarray::Array1;

use super::score::{Known, read_test};

pub struct Pair {
    words: [String; 2],
    rating: f64,
}

/// The correlations are over the pairs whose words are both known.
#[derive(serde::Serialize)]
pub struct Score {
    pub spearman: f64,
    pub pearson: f64,
    pub known: usize,
    pub pairs: usize,
}

pub fn read(path: &Path) -> Result<Vec<Pair>> {
    let parse = |line: &str| {
        let fields = line.split(if line.contains('\t') { '\t' } else { ' ' }).map(str::trim_ascii);
        let [first, second, rating] = fields.filter(|field| !field.is_empty()).collect::<Vec<_>>().try_into().ok()?;
        let rating = rating.parse().ok().filter(|rating: &f64| rating.is_finite())?;
        Some(Pair { words: [first.into(), second.into()], rating })
    };
    let mut pairs = Vec::new();
    read_test(path, "two words and a rating, between tabs or spaces", |line| {
        parse(line).map(|pair| pairs.push(pair)).is_some()
    })?;
    Ok(pairs)
}

pub fn score(known: &Known, pairs: &[Pair]) -> Score {
    let row = |word| known.id(word).map(|id| known.space.rows.row(id as usize));
    let (cosines, ratings): (Vec<_>, Vec<_>) = pairs
        .iter()
        .filter_map(|Pair { words: [first, second], rating }| {
            Some((f64::from(row(first)?.dot(&row(second)?)), *rating))
        })
        .unzip();
    let (spearman, known) = (correlation(ranks(&cosines), ranks(&ratings)), cosines.len());
    Score { spearman, pearson: correlation(cosines, ratings), known, pairs: pairs.len() }
}

/// Pearson's. It is NaN if either side does not vary.
fn correlation(first: Vec<f64>, second: Vec<f64>) -> f64 {
    let [first, second] = [first, second].map(Array1::from).map(|values| &values - values.mean().unwrap_or(0.0));
    first.dot(&second) / (first.dot(&first) * second.dot(&second)).sqrt()
}

/// Equal values share their mean rank.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value| sorted.partition_point(|other| other < value) + sorted.partition_point(|other| other <= value);
    values.iter().map(|value| rank(value) as f64 / 2.0).collect()
}
