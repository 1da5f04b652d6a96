//! The optimisation loop, which is the same for both models.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use nuggets_core::{Matrix, Module, Random, require};
use nuggets_dense::{Adam, AdamSettings, Moments, blend};
use serde::{Deserialize, Serialize};

use super::{Epoch, Progress};
use crate::tensors::Tensors;
use crate::{Error, Examples, Kernels, Lesson, Network, Result, Settings};

/// The running average is brought up to date this often, in steps; every step would cost a tenth of the time.
const AVERAGE_EVERY: u64 = 8;
/// The average weighs step `t` by `t` to this power, so it always spans about the last quarter of training.
const AVERAGE_POWER: i32 = 3;
/// Reading a loss waits for the device, so the losses of this many steps are read together.
const LOSSES_AT_ONCE: usize = 64;

pub struct Learner<'a, D: Kernels> {
    device: &'a D,
    settings: &'a Settings,
    examples: &'a Examples<D>,
    network: Network<D>,
    average: Option<Network<D>>,
    adam: Adam<D>,
    /// One for each step since they were last read.
    losses: [Matrix<D>; LOSSES_AT_ONCE],
    pub position: Position,
}

/// How far learning has come. Every random draw follows from the step.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Position {
    pub steps: u64,
    averaged_steps: u64,
    /// Summed over the epoch so far, as are the seconds.
    loss: f64,
    seconds: f64,
}

impl<'a, D: Kernels> Learner<'a, D> {
    /// `average` is a second network of the same shape, if the weights are to be averaged.
    pub fn new(
        device: &'a D,
        settings: &'a Settings,
        examples: &'a Examples<D>,
        network: Network<D>,
        average: Option<Network<D>>,
    ) -> Self {
        let adam = Adam::new(AdamSettings {
            learning_rate: settings.learning_rate,
            max_norm: settings.clip,
            ..Default::default()
        });
        let losses = std::array::from_fn(|_| Matrix::default());
        Self { device, settings, examples, network, average, adam, losses, position: Position::default() }
    }

    /// The network to evaluate and to keep.
    pub fn result(&mut self) -> &mut Network<D> {
        self.average.as_mut().unwrap_or(&mut self.network)
    }

    pub fn steps_per_epoch(&self) -> u64 {
        self.examples.sentences.len().div_ceil(self.settings.batch) as u64
    }

    /// The rest of a pass over the examples, each pass in a new order. It returns nothing if `stop` cuts it short.
    pub fn epoch(&mut self, stop: &AtomicBool, report: &mut impl FnMut(Progress)) -> Result<Option<Epoch>> {
        let (device, examples, start) = (self.device, self.examples, Instant::now());
        let (random, per_epoch) = (Random::new(self.settings.seed), self.steps_per_epoch());
        let (number, done) = ((self.position.steps / per_epoch + 1) as usize, self.position.steps % per_epoch);
        let mut order: Vec<usize> = (0..examples.sentences.len()).collect();
        random.named("order").at(number as u64).shuffle(&mut order);
        let tokens_in = |batch: &[usize]| batch.iter().map(|&index| examples.sentences[index].forms.len()).sum();
        let rest = &order[done as usize * self.settings.batch..];
        report(Progress::EpochStarted { number, tokens: tokens_in(rest) });

        let mut batches = rest.chunks(self.settings.batch).peekable();
        while batches.peek().is_some() && !stop.load(Ordering::Relaxed) {
            let first = self.position.steps + 1;
            for (slot, batch) in (0..LOSSES_AT_ONCE).zip(&mut batches) {
                self.step(batch, random.named("dropout").at(self.position.steps), slot)?;
                report(Progress::Learned { tokens: tokens_in(batch) });
                if stop.load(Ordering::Relaxed) {
                    break;
                }
            }
            for (step, loss) in (first..=self.position.steps).zip(&self.losses) {
                self.position.loss += Into::<f64>::into(loss.to_array(device)?[[0, 0]]);
                if !self.position.loss.is_finite() {
                    return Err(self.diverged(step));
                }
            }
        }
        let is_whole = batches.peek().is_none();
        if is_whole {
            self.update_average()?;
        }
        self.position.seconds += start.elapsed().as_secs_f64();
        Ok(is_whole.then(|| {
            let items: usize = examples.sentences.iter().map(|sentence| sentence.items.len()).sum();
            let [loss, seconds] = [&mut self.position.loss, &mut self.position.seconds].map(std::mem::take);
            Epoch { number, loss: loss / items as f64, tokens: tokens_in(&order), seconds, dev_f1: None }
        }))
    }

    pub fn diverged(&self, step: u64) -> Error {
        let epoch = step.div_ceil(self.steps_per_epoch()) as usize;
        Error::Diverged { step, epoch, learning_rate: self.settings.learning_rate }
    }

    fn step(&mut self, batch: &[usize], random: Random, slot: usize) -> Result<()> {
        let loss = &mut self.losses[slot];
        loss.assign_column(self.device, &[D::Scalar::default()])?;
        self.network.learn(self.device, self.examples, batch, Lesson { random, loss })?;
        self.adam.step(self.device, &mut self.network)?;
        self.position.steps += 1;
        if self.position.steps.is_multiple_of(AVERAGE_EVERY) { self.update_average() } else { Ok(()) }
    }

    fn update_average(&mut self) -> Result<()> {
        let Position { steps, averaged_steps, .. } = self.position;
        let Some(average) = self.average.as_mut().filter(|_| averaged_steps < steps) else { return Ok(()) };
        let share = 1.0 - (averaged_steps as f64 / steps as f64).powi(AVERAGE_POWER + 1);
        for (mean, latest) in average.parameters_mut().zip(self.network.parameters()) {
            blend(self.device, &mut mean.value, &latest.value, share)?;
        }
        self.position.averaged_steps = steps;
        Ok(())
    }

    /// All that the next step depends on besides the position, under the names that [`restore`](Self::restore) reads.
    pub fn matrices(&self) -> Vec<(String, &Matrix<D>)> {
        let mut matrices = Vec::new();
        for (parameter, Moments { mean, square }) in self.network.parameters().zip(self.adam.moments()) {
            let roles = [("latest", &parameter.value), ("mean", mean), ("square", square)];
            matrices.extend(roles.map(|(role, matrix)| (format!("{role}.{}", parameter.name), matrix)));
        }
        matrices.extend(self.average.parameters().map(|mean| (format!("average.{}", mean.name), &mean.value)));
        matrices
    }

    /// Goes back to a saved position, which must lie in the epoch after so many `epochs`.
    pub fn restore(&mut self, position: Position, epochs: usize, saved: &Tensors) -> Result<()> {
        require!(position.steps / self.steps_per_epoch() == epochs as u64, "its steps and its epochs disagree");
        let read = |role: &str, name: &str, shape| -> Result<Matrix<D>> {
            Ok(Matrix::from_view(self.device, saved.matrix(&format!("{role}.{name}"), shape)?.view())?)
        };
        let mut moments = Vec::new();
        for parameter in self.network.parameters_mut() {
            let (name, shape) = (&parameter.name, parameter.value.shape());
            parameter.value = read("latest", name, shape)?;
            moments.push(Moments { mean: read("mean", name, shape)?, square: read("square", name, shape)? });
        }
        for mean in self.average.parameters_mut() {
            mean.value = read("average", &mean.name, mean.value.shape())?;
        }
        (self.adam, self.position) = (Adam::resume(self.adam.settings, position.steps, moments), position);
        Ok(())
    }
}
