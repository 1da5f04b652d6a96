//! What PV-DM means: plain f64 loops.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use nuggets_core::{Reference, Result};
use nuggets_sgns::reference::{Gradient, predict};
use nuggets_sgns::{Chunk, Draws, Loss, Plan, Weights, Window};

use crate::{Context, Inference, ParagraphVectors};

impl ParagraphVectors for Reference {
    fn train_documents(
        &self,
        weights: &mut Weights<Self>,
        documents: &mut Array2<f64>,
        context: Context,
        chunk: Chunk,
        draws: Draws<Self>,
    ) -> Result<Loss> {
        let (mut plan, mut loss) = (Plan::default(), Loss::default());
        plan.draw(draws, chunk, 0..chunk.words.len());
        plan.windows().for_each(|window| loss += step(weights, documents, context, draws.settings.window, window));
        Ok(loss)
    }

    fn infer_documents(
        &self,
        weights: &Weights<Self>,
        documents: &mut Array2<f64>,
        context: Context,
        chunk: Chunk,
        inference: &Inference<Self>,
    ) -> Result<()> {
        let mut plan = Plan::default();
        for (mut document, range) in documents.rows_mut().into_iter().zip(chunk.documents.ranges()) {
            let words = &chunk.words[range];
            for draws in inference.epochs(words) {
                plan.draw_document(draws, words, 0..words.len());
                for window in plan.windows() {
                    let slopes = Slopes::at(weights, document.view(), context, draws.settings.window, window);
                    document.scaled_add(-window.rate, &slopes.document);
                }
            }
        }
        Ok(())
    }
}

/// One step of descent on the loss of a window.
fn step(
    weights: &mut Weights<Reference>,
    documents: &mut Array2<f64>,
    context: Context,
    reach: usize,
    window: Window,
) -> Loss {
    let slopes = Slopes::at(weights, documents.row(window.document), context, reach, window);
    documents.row_mut(window.document).scaled_add(-window.rate, &slopes.document);
    slopes.inputs.descend(&mut weights.inputs, window.rate);
    slopes.outputs.descend(&mut weights.outputs, window.rate);
    slopes.loss
}

/// The loss of a window, and the directions that a step goes against.
struct Slopes {
    loss: Loss,
    document: Array1<f64>,
    inputs: Gradient,
    outputs: Gradient,
}

impl Slopes {
    /// Side by side, each of the `n` vectors has its own slice of `∂/∂h` as its gradient. In a mean each has
    /// `∂/∂h / n`, but takes `∂/∂h` undivided, as in word2vec and gensim: its learning rate is `n` times the outputs'.
    fn at(
        weights: &Weights<Reference>,
        document: ArrayView1<f64>,
        context: Context,
        reach: usize,
        window: Window,
    ) -> Self {
        let words: Vec<_> = context
            .join([window.before, window.after], reach, weights.outputs.nrows() as u32)
            .map(|id| id as usize)
            .collect();
        let mut vectors = document.insert_axis(Axis(0)).to_owned();
        words.iter().for_each(|&word| vectors.push_row(weights.inputs.row(word)).expect("all vectors have one length"));
        let hidden = match context {
            Context::Mean => vectors.sum_axis(Axis(0)) / vectors.nrows() as f64,
            Context::Concatenate => vectors.flatten().to_owned(),
        };

        let (mut inputs, mut outputs) = (Gradient::default(), Gradient::default());
        let (loss, d_hidden) = predict(hidden.view(), window.word, window.noise, &weights.outputs, &mut outputs);
        let slope = |place: usize| match context {
            Context::Mean => d_hidden.clone(),
            Context::Concatenate => {
                d_hidden.iter().copied().skip(place * document.len()).take(document.len()).collect()
            }
        };
        (1..).zip(words).for_each(|(place, word)| inputs.add(word, slope(place)));
        Self { loss, document: slope(0), inputs, outputs }
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::{Random, check};

    use super::*;
    use crate::Settings;

    /// Word 0 stands twice in the context, and one place is past the document's end.
    const WINDOW: Window = Window { document: 0, before: &[0, 1], word: 2, after: &[0], noise: &[3, 2, 3], rate: 1.0 };

    /// The loss at `values`, which start the three tables, and the gradient that a step follows.
    fn loss_and_gradient(values: &[f64], context: Context) -> (f64, Vec<f64>) {
        let common = nuggets_sgns::Settings { dim: 3, window: 2, ..Default::default() };
        let [input_shape, output_shape] = Settings { context, common }.shapes(4);
        let mut source = values.iter().copied();
        let [mut documents, inputs, outputs] = [[1, 1, 3], input_shape, output_shape]
            .map(|[rows, slots, dim]| Array2::from_shape_simple_fn([rows, slots * dim], || source.next().unwrap()));
        let mut weights = Weights { inputs, outputs };
        let loss = step(&mut weights, &mut documents, context, 2, WINDOW);

        let boost = if context == Context::Mean { 1.0 + WINDOW.context().count() as f64 } else { 1.0 };
        let boosted = documents.iter().chain(&weights.inputs).map(|after| (after, boost));
        let moved = boosted.chain(weights.outputs.iter().map(|after| (after, 1.0)));
        (loss.total, values.iter().zip(moved).map(|(before, (after, boost))| (before - after) / boost).collect())
    }

    #[test]
    fn a_step_follows_the_gradient_and_a_wrong_one_is_caught() {
        for (context, rows) in [(Context::Mean, 1 + 4 + 4), (Context::Concatenate, 1 + 5 + 4 * 5)] {
            let values: Vec<_> = Random::new(1).uniform([rows, 3], 1.0).into_iter().collect();
            let error =
                |gradient: &[f64]| check::gradient_error(&values, gradient, |at| loss_and_gradient(at, context).0);
            let (_, mut gradient) = loss_and_gradient(&values, context);
            assert!(error(&gradient) < 1e-6, "{context}: {}", error(&gradient));
            gradient[0] *= 1.01;
            assert!(error(&gradient) > 1e-5, "{context}: {}", error(&gradient));
        }
    }
}
