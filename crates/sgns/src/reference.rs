//! What skip-gram means: plain f64 loops.

use ndarray::{Array1, Array2, ArrayView1};
use nuggets_core::{Reference, Result};

use crate::{Chunk, Draws, Loss, Negatives, Plan, Settings, SkipGram, Tables, Weights, Window};

impl Tables for Reference {
    type Table = Array2<f64>;

    fn table(&self, [rows, slots, dim]: [usize; 3], value: impl Fn(usize, usize) -> f64) -> Result<Array2<f64>> {
        Ok(Array2::from_shape_fn([rows, slots * dim], |(row, column)| value(row, column)))
    }

    fn read_table(&self, table: &Array2<f64>) -> Result<Array2<f64>> {
        Ok(table.clone())
    }
}

/// The gradient of a table, as terms for some of its rows. The terms of a row add up.
#[derive(Default)]
pub struct Gradient(Vec<(usize, Array1<f64>)>);

impl Gradient {
    /// Adds a term.
    pub fn add(&mut self, row: usize, term: Array1<f64>) {
        self.0.push((row, term));
    }

    /// Moves `table` against the gradient.
    pub fn descend(&self, table: &mut Array2<f64>, rate: f64) {
        self.0.iter().for_each(|(row, term)| table.row_mut(*row).scaled_add(-rate, term));
    }
}

/// Tells `word` from `noise` by a hidden vector. Returns the loss and its gradient for that vector, and adds the
/// gradient for the outputs to `d_outputs`.
///
/// With `y = 1` for the word and `y = -1` for noise, a target with output vector `v` has the loss `-ln σ(y h·v)`.
/// Since `(ln σ(z))' = σ(-z)`, its slope in the score `h·v` is `g = -y σ(-y h·v)`; so `∂/∂h = g v` and `∂/∂v = g h`.
pub fn predict(
    hidden: ArrayView1<f64>,
    word: u32,
    noise: &[u32],
    outputs: &Array2<f64>,
    d_outputs: &mut Gradient,
) -> (Loss, Array1<f64>) {
    let (mut total, mut d_hidden) = (0.0, Array1::zeros(hidden.len()));
    for (y, target) in [(1.0, word)].into_iter().chain(noise.iter().map(|&noise| (-1.0, noise))) {
        let v = outputs.row(target as usize);
        let z = y * hidden.dot(&v);
        let g = -y * sigmoid(-z);
        total -= sigmoid(z).ln();
        d_hidden.scaled_add(g, &v);
        d_outputs.add(target as usize, g * &hidden);
    }
    (Loss { total, predictions: 1 }, d_hidden)
}

fn sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + (-z).exp())
}

impl SkipGram for Reference {
    fn skip_gram(&self, weights: &mut Weights<Self>, chunk: Chunk, draws: Draws<Self>) -> Result<Loss> {
        let (mut plan, mut loss) = (Plan::default(), Loss::default());
        plan.draw(draws, chunk, 0..chunk.words.len());
        plan.windows().for_each(|window| loss += step(weights, window, draws.settings));
        Ok(loss)
    }
}

/// One step of gradient descent on the summed loss of a window. Each context word is a hidden vector.
fn step(weights: &mut Weights<Reference>, window: Window, settings: &Settings) -> Loss {
    let (mut loss, mut d_inputs, mut d_outputs) = (Loss::default(), Gradient::default(), Gradient::default());
    for (index, context) in window.context().enumerate() {
        let noise = match settings.negatives {
            Negatives::Shared => window.noise,
            Negatives::PerPair => &window.noise[index * settings.negative..][..settings.negative],
        };
        let hidden = weights.inputs.row(context as usize);
        let (pair_loss, d_hidden) = predict(hidden, window.word, noise, &weights.outputs, &mut d_outputs);
        d_inputs.add(context as usize, d_hidden);
        loss += pair_loss;
    }
    d_inputs.descend(&mut weights.inputs, window.rate);
    d_outputs.descend(&mut weights.outputs, window.rate);
    loss
}

#[cfg(test)]
mod tests {
    use nuggets_core::{Random, check};

    use super::*;

    const SHAPE: [usize; 2] = [5, 3];

    /// The loss at `values`, which are both tables, and the gradient that a step follows. Rows repeat in the window.
    fn loss_and_gradient(values: &[f64], negatives: Negatives) -> (f64, Vec<f64>) {
        let table = |values: &[f64]| Array2::from_shape_vec(SHAPE, values.to_vec()).unwrap();
        let (inputs, outputs) = values.split_at(values.len() / 2);
        let mut weights = Weights { inputs: table(inputs), outputs: table(outputs) };
        let settings = Settings { negative: 2, negatives, ..Settings::default() };
        let noise = &[3, 3, 2, 4, 0, 3][..settings.noise_words(3)];
        let window = Window { document: 0, before: &[0, 1], word: 2, after: &[0], noise, rate: 1.0 };
        let loss = step(&mut weights, window, &settings);
        let moved = weights.inputs.iter().chain(&weights.outputs);
        (loss.total, values.iter().zip(moved).map(|(before, after)| before - after).collect())
    }

    #[test]
    fn a_step_follows_the_gradient_and_a_wrong_one_is_caught() {
        let values: Vec<_> = Random::new(1).uniform([2 * SHAPE[0], SHAPE[1]], 1.0).into_iter().collect();
        for negatives in [Negatives::Shared, Negatives::PerPair] {
            let error =
                |gradient: &[f64]| check::gradient_error(&values, gradient, |at| loss_and_gradient(at, negatives).0);
            let (_, mut gradient) = loss_and_gradient(&values, negatives);
            assert!(error(&gradient) < 1e-6, "{negatives}: {}", error(&gradient));
            gradient[0] *= 1.01;
            assert!(error(&gradient) > 1e-5, "{negatives}: {}", error(&gradient));
        }
    }
}
