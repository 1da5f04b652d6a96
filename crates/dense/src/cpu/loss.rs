use nuggets_core::Array;
use nuggets_simd::{Cpu, LANES, RowsMut, Simd};

use crate::Loss;

/// Returns the summed loss. For both losses it is a normaliser less the labels' logits, and the gradient is the
/// probabilities less one at each label.
pub fn cross_entropy<S: Simd>(s: S, loss: Loss, mut logits: RowsMut, labels: &Array<Cpu, u32>) -> f32 {
    let share = 1.0 / logits.height() as f32;
    s.vectorized(
        #[inline(always)]
        || {
            let mut total = 0.0;
            for (index, labels) in labels.view().outer_iter().enumerate() {
                let row = logits.row_mut(index);
                let wanted: f32 = labels.iter().filter_map(|&label| row.get(label as usize)).sum();
                let normaliser = match loss {
                    Loss::Softmax => softmax(s, row),
                    Loss::Sigmoid => sigmoids(s, row),
                };
                total += f64::from(normaliser - wanted);
                for &label in labels {
                    if let Some(probability) = row.get_mut(label as usize) {
                        *probability -= 1.0;
                    }
                }
                for lanes in row.chunks_mut(LANES) {
                    (s.load(lanes).flush() * share).store(lanes);
                }
            }
            total as f32
        },
    )
}

/// Turns logits into probabilities and returns `ln Σ e^x`.
#[inline(always)]
fn softmax<S: Simd>(s: S, row: &mut [f32]) -> f32 {
    let largest = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let mut sums = s.splat(0.0);
    for lanes in row.chunks_mut(LANES) {
        (s.load(lanes) - largest).exp().store(lanes);
        sums += s.load(lanes);
    }
    let sum = sums.sum();
    row.iter_mut().for_each(|value| *value /= sum);
    largest + sum.ln()
}

/// Turns logits into probabilities and returns `Σ ln(1 + e^x)`.
#[inline(always)]
fn sigmoids<S: Simd>(s: S, row: &mut [f32]) -> f32 {
    let mut normaliser = 0.0;
    for lanes in row.chunks_mut(LANES) {
        let logits = s.load(lanes);
        // ln(1 + e^x) = max(x, 0) - ln σ(|x|), and a product of sixteen such factors needs only one logarithm.
        let product: f32 = logits.abs().sigmoid().to_array()[..lanes.len()].iter().product();
        normaliser += logits.clamp(0.0, f32::INFINITY).sum() - product.ln();
        logits.sigmoid().store(lanes);
    }
    normaliser
}
