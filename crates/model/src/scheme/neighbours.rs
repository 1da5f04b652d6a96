use std::collections::BTreeSet;

use ndarray::{Axis, s};
use nuggets_core::{Matrix, Module, Random};
use nuggets_dense::{Dense, Linear};
use nuggets_text::{Vectors, is_stop_word};

use crate::documents::unit_rows;
use crate::{Result, from_f32};

/// Vector files list the frequent words first, and the rest are too rare to matter as triggers.
const SEARCHED_WORDS: usize = 100_000;
const CHUNK_WORDS: usize = 2048;

/// The words that are closest to any of the `anchors`, by cosine: `each` for every anchor, on average.
pub fn neighbours<D: Dense>(
    device: &D,
    vectors: &Vectors,
    anchors: &BTreeSet<String>,
    each: usize,
) -> Result<Vec<String>> {
    let known: Vec<usize> =
        anchors.iter().filter_map(|anchor| vectors.words.id(anchor)).map(|id| id as usize).collect();
    if known.is_empty() || each == 0 {
        return Ok(Vec::new());
    }
    let mut cosines = Linear::new(device, vectors.dimensions(), known.len(), Random::new(0))?.without_bias();
    for weight in cosines.parameters_mut() {
        weight.value.assign(device, from_f32(unit_rows(vectors.values.select(Axis(0), &known))).view())?;
    }
    let (mut closeness, mut output) = (Vec::new(), Matrix::default());
    let searched = vectors.values.slice(s![..vectors.words.len().min(SEARCHED_WORDS), ..]);
    for chunk in searched.axis_chunks_iter(Axis(0), CHUNK_WORDS) {
        cosines.forward(
            device,
            &Matrix::from_view(device, from_f32(unit_rows(chunk.to_owned())).view())?,
            &mut output,
        )?;
        let output = output.to_array(device)?;
        closeness
            .extend(output.rows().into_iter().map(|row| row.fold(-1.0, |best: f64, &cosine| best.max(cosine.into()))));
    }
    let mut ranked: Vec<(String, f64)> = vectors.words.words().map(str::to_lowercase).zip(closeness).collect();
    ranked.retain(|(word, _)| !anchors.contains(word) && !is_stop_word(word));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(ranked.into_iter().take(each.saturating_mul(known.len())).map(|(word, _)| word).collect())
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use nuggets_core::Reference;
    use nuggets_text::Vocabulary;

    use super::*;

    #[test]
    fn the_nearest_by_angle_come_first() {
        let words = Vocabulary::from_counts(["table", "Raid", "attack", "strike"].map(|word| (word, 1)));
        let vectors = Vectors { words, values: array![[0.0, 9.0], [0.1, 0.01], [1.0, 0.0], [5.0, 3.0]] };
        assert_eq!(neighbours(&Reference, &vectors, &["attack".into()].into(), 2).unwrap(), ["raid", "strike"]);
    }
}
