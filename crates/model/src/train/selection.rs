//! Choosing the epoch and the threshold on the development set.

use ndarray::Array2;
use nuggets_core::Module;
use nuggets_text::{Document, score_exact};

use super::learner::Learner;
use super::{Epoch, Progress};
use crate::examples::Reader;
use crate::{Decoding, Examples, Kernels, Network, Result, to_f32};

/// On a small corpus a few epochs are only a few steps, too few to call a lull the end.
const MIN_PATIENCE_STEPS: u64 = 100;
/// The threshold when none is given and there is no development set to tune it on.
const UNTUNED_THRESHOLD: f32 = 0.4;

/// The best epoch so far.
#[derive(Default)]
pub struct Best {
    pub epoch: usize,
    steps: u64,
    f1: f64,
    pub threshold: f32,
    pub weights: Vec<(String, Array2<f32>)>,
}

/// Runs epochs until the development F1 stops rising.
pub fn fit<D: Kernels>(
    mut learner: Learner<D>,
    examples: &Examples<D>,
    judge: &Judge<D>,
    report: &mut impl FnMut(Progress),
) -> Result<(Vec<Epoch>, Best)> {
    let Reader { device, settings, .. } = *judge.reader;
    let (mut epochs, mut best) = (Vec::new(), Best::default());
    for number in 1..=settings.epochs {
        let mut epoch = learner.epoch(number, examples, report)?;
        let (f1, threshold) = judge.evaluate(learner.result())?;
        epoch.dev_f1 = (!judge.gold.is_empty()).then_some(f1);
        report(Progress::EpochEnded(&epoch));
        epochs.push(epoch);
        if f1 > best.f1 || (best.f1 == 0.0 && number == settings.epochs) {
            let weights =
                learner.result().parameters().map(|p| Ok((p.name.clone(), to_f32(p.value.to_array(device)?))));
            best =
                Best { weights: weights.collect::<Result<_>>()?, epoch: number, steps: learner.steps, f1, threshold };
        } else if best.f1 > 0.0
            && number - best.epoch >= settings.patience
            && learner.steps - best.steps >= MIN_PATIENCE_STEPS
        {
            break;
        }
    }
    Ok((epochs, best))
}

/// The development set.
pub struct Judge<'a, D: Kernels> {
    pub reader: &'a Reader<'a, D>,
    pub gold: &'a [Document],
    pub examples: Examples<D>,
}

impl<D: Kernels> Judge<'_, D> {
    /// The best F1, and the threshold that gives it. The grid is coarse, so that it fits the model and not the noise.
    fn evaluate(&self, network: &mut Network<D>) -> Result<(f64, f32)> {
        let thresholds = match (self.reader.settings.decoding, self.reader.settings.threshold) {
            (Decoding::Argmax, _) => vec![0.0],
            (Decoding::Threshold, Some(given)) => vec![given],
            (Decoding::Threshold, None) if self.gold.is_empty() => vec![UNTUNED_THRESHOLD],
            (Decoding::Threshold, None) => (1..20).map(|step| step as f32 / 20.0).collect(),
        };
        let mut predicted = self.gold.to_vec();
        self.reader.predict(network, &self.examples, thresholds[0], &mut predicted)?;
        let mut best = (0.0, thresholds[thresholds.len() / 2]);
        for threshold in thresholds {
            predicted.iter_mut().for_each(|document| document.events.retain(|event| event.score >= Some(threshold)));
            let f1 = score_exact(self.gold, &predicted)?.classification.f1();
            if f1 > best.0 {
                best = (f1, threshold);
            }
        }
        Ok(best)
    }
}
