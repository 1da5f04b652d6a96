//! Choosing the epoch and the threshold on the development set.

use ndarray::Array2;
use nuggets_core::Module;
use nuggets_text::{Document, score_exact};
use serde::{Deserialize, Serialize};

use super::Epoch;
use super::learner::Learner;
use crate::predictor::Predictor;
use crate::{Decoding, Examples, Kernels, Network, Result, Settings, all_finite};

/// On a small corpus a few epochs are only a few steps, too few to call a lull the end.
const MIN_PATIENCE_STEPS: u64 = 100;
/// The threshold when none is given and there is no development set to tune it on.
const UNTUNED_THRESHOLD: f32 = 0.4;

/// The finished epochs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    pub epochs: Vec<Epoch>,
    /// The threshold of the best one.
    pub threshold: f32,
}

impl History {
    /// The number and the F1 of the first epoch with the highest F1 or, until one scores, of the latest.
    pub fn best(&self) -> (usize, f64) {
        let scores = (1..).zip(self.epochs.iter().map(|epoch| epoch.dev_f1.unwrap_or_default()));
        scores.fold((0, 0.0), |best, epoch| if epoch.1 > best.1 || best.1 == 0.0 { epoch } else { best })
    }

    /// Whether all epochs have run, or the development F1 has stopped rising.
    pub fn is_complete(&self, settings: &Settings, steps_per_epoch: u64) -> bool {
        let lull = self.epochs.len() - self.best().0;
        self.epochs.len() >= settings.epochs
            || (lull >= settings.patience && lull as u64 * steps_per_epoch >= MIN_PATIENCE_STEPS)
    }
}

/// The finished epochs, and the weights of the best.
pub struct Selection<D: Kernels> {
    pub history: History,
    pub weights: Vec<(String, Array2<D::Scalar>)>,
}

impl<D: Kernels> Selection<D> {
    pub fn new(network: &Network<D>) -> Self {
        let weights = network.parameters().map(|each| (each.name.clone(), Array2::zeros(each.value.shape())));
        Self { history: History::default(), weights: weights.collect() }
    }

    /// Scores the epoch that `learner` has just finished, and keeps its weights if it is the best.
    pub fn add(&mut self, epoch: Epoch, learner: &mut Learner<D>, judge: &mut Judge<D>) -> Result<()> {
        let (f1, threshold) = judge.evaluate(learner.result())?;
        self.history.epochs.push(Epoch { dev_f1: (!judge.gold.is_empty()).then_some(f1), ..epoch });
        if self.history.best().0 < self.history.epochs.len() {
            return Ok(());
        }
        self.history.threshold = threshold;
        let mut finite = true;
        for ((_, kept), parameter) in self.weights.iter_mut().zip(learner.result().parameters()) {
            let kept = kept.as_slice_mut().expect("standard layout");
            judge.predictor.device.read(parameter.value.buffer(), kept)?;
            finite &= all_finite(kept);
        }
        // No loss has seen the last step's update yet.
        if finite { Ok(()) } else { Err(learner.diverged(learner.position.steps)) }
    }
}

/// The development set.
pub struct Judge<'a, D: Kernels> {
    predictor: Predictor<'a, D>,
    gold: &'a [Document],
    predicted: Vec<Document>,
    examples: Examples<D>,
}

impl<'a, D: Kernels> Judge<'a, D> {
    /// `examples` were read from `gold`.
    pub fn new(predictor: Predictor<'a, D>, gold: &'a [Document], examples: Examples<D>) -> Self {
        let predicted = gold.iter().map(|document| Document::new(&document.id, &document.text)).collect();
        Self { predictor, gold, predicted, examples }
    }

    /// The best F1, and the threshold that gives it. The grid is coarse, so that it fits the model and not the noise.
    fn evaluate(&mut self, network: &mut Network<D>) -> Result<(f64, f32)> {
        let Self { predictor, gold, predicted, examples } = self;
        let thresholds = match (predictor.settings.decoding, predictor.settings.threshold) {
            (Decoding::Argmax, _) => vec![0.0],
            (Decoding::Threshold, Some(given)) => vec![given],
            (Decoding::Threshold, None) if gold.is_empty() => vec![UNTUNED_THRESHOLD],
            (Decoding::Threshold, None) => (1..20).map(|step| step as f32 / 20.0).collect(),
        };
        predictor.predict(network, examples, thresholds[0], predicted)?;
        let mut best = (0.0, thresholds[thresholds.len() / 2]);
        for threshold in thresholds {
            predicted.iter_mut().for_each(|document| document.events.retain(|event| event.score >= Some(threshold)));
            let f1 = score_exact(gold, predicted)?.classification.f1();
            if f1 > best.0 {
                best = (f1, threshold);
            }
        }
        Ok(best)
    }
}
