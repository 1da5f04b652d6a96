//! The optimisation loop, which is the same for both models.

use std::time::Instant;

use nuggets_core::{Matrix, Module, Random};
use nuggets_dense::{Adam, AdamSettings};

use super::{Epoch, Progress};
use crate::{Error, Examples, Kernels, Lesson, Network, Result, Settings};

/// The running average is brought up to date this often, in steps; every step would cost a tenth of the time.
const AVERAGE_EVERY: u64 = 8;
/// The average weighs step `t` by `t` to this power, so it always spans about the last quarter of training.
const AVERAGE_POWER: i32 = 3;

pub struct Learner<'a, D: Kernels> {
    device: &'a D,
    settings: &'a Settings,
    network: Network<D>,
    average: Option<Network<D>>,
    adam: Adam<D>,
    pub steps: u64,
    averaged_steps: u64,
}

impl<'a, D: Kernels> Learner<'a, D> {
    /// `average` is a second network of the same shape, if the weights are to be averaged.
    pub fn new(device: &'a D, settings: &'a Settings, network: Network<D>, average: Option<Network<D>>) -> Self {
        let adam = Adam::new(AdamSettings {
            learning_rate: settings.learning_rate,
            max_norm: settings.clip,
            ..Default::default()
        });
        Self { device, settings, network, average, adam, steps: 0, averaged_steps: 0 }
    }

    /// The network to evaluate and to keep.
    pub fn result(&mut self) -> &mut Network<D> {
        self.average.as_mut().unwrap_or(&mut self.network)
    }

    /// One pass over the examples, in a new order. Only its end waits for the device.
    pub fn epoch(&mut self, number: usize, examples: &Examples<D>, report: &mut impl FnMut(Progress)) -> Result<Epoch> {
        let (device, random, start) = (self.device, Random::new(self.settings.seed), Instant::now());
        let mut order: Vec<usize> = (0..examples.sentences.len()).collect();
        random.named("order").at(number as u64).shuffle(&mut order);
        let tokens_in = |batch: &[usize]| batch.iter().map(|&index| examples.sentences[index].forms.len()).sum();
        let tokens = tokens_in(&order);
        report(Progress::EpochStarted { number, tokens });

        let mut loss = Matrix::zeros(device, [1, 1])?;
        for batch in order.chunks(self.settings.batch) {
            let lesson = Lesson { random: random.named("dropout").at(self.steps), loss: &mut loss };
            self.network.learn(device, examples, batch, lesson)?;
            self.adam.step(device, &mut self.network)?;
            self.steps += 1;
            if self.steps.is_multiple_of(AVERAGE_EVERY) {
                self.update_average()?;
            }
            report(Progress::Learned { tokens: tokens_in(batch) });
        }
        self.update_average()?;

        let items: usize = examples.sentences.iter().map(|sentence| sentence.items.len()).sum();
        let loss = Into::<f64>::into(loss.to_array(device)?[[0, 0]]) / items as f64;
        if !loss.is_finite() {
            return Err(Error::Diverged { step: self.steps });
        }
        Ok(Epoch { number, loss, tokens, seconds: start.elapsed().as_secs_f64(), dev_f1: None })
    }

    fn update_average(&mut self) -> Result<()> {
        let Some(average) = self.average.as_mut().filter(|_| self.averaged_steps < self.steps) else { return Ok(()) };
        let share = 1.0 - (self.averaged_steps as f64 / self.steps as f64).powi(AVERAGE_POWER + 1);
        for (mean, latest) in average.parameters_mut().zip(self.network.parameters()) {
            nuggets_dense::blend(self.device, &mut mean.value, &latest.value, share)?;
        }
        self.averaged_steps = self.steps;
        Ok(())
    }
}
