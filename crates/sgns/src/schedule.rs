use std::f64::consts::LN_2;

use nuggets_core::{Device, Random, Result, require};

use crate::{Chunk, Draws, Loss, Sampler, Settings};

/// A loss this many times that of an untrained model means that the steps overshoot.
const DIVERGED: f64 = 4.0;

/// Where a training run stands. It hands each chunk its draws, and watches the loss.
pub struct Schedule<D: Device> {
    settings: Settings,
    sampler: Sampler<D>,
    length: u64,
    epoch: usize,
    position: u64,
    loss: Loss,
    has_trained: bool,
}

impl<D: Device> Schedule<D> {
    /// The start of a run over a corpus of `length` words.
    pub fn new(device: &D, counts: &[u64], length: u64, settings: Settings) -> Result<Self> {
        let sampler = Sampler::new(device, counts, &settings)?;
        Ok(Self { settings, sampler, length, epoch: 0, position: 0, loss: Loss::default(), has_trained: false })
    }

    /// Checks the next chunk, and runs `kernel` with its draws.
    pub fn advance(&mut self, chunk: Chunk, kernel: impl FnOnce(Draws<D>) -> Result<Loss>) -> Result<()> {
        let Self { epoch, length, settings: Settings { epochs, seed, alpha, negative, .. }, .. } = *self;
        let end = self.position + chunk.words.len() as u64;
        chunk.validate(self.sampler.words())?;
        require!(epoch < epochs, "all {epochs} epochs are already finished");
        require!(end <= length, "the corpus is longer than the {length} words that were announced");

        let draws = Draws::new(&self.sampler, &self.settings, Random::new(seed).named("train"), epoch, length);
        self.loss += kernel(draws.skip(self.position))?;
        self.position = end;
        require!(
            self.loss.mean() < DIVERGED * (1 + negative) as f64 * LN_2,
            "training diverged in epoch {}: the loss is {:.3e}; use a lower alpha than {alpha}",
            epoch + 1,
            self.loss.mean()
        );
        Ok(())
    }

    /// Ends an epoch and returns its loss. The last one fails if the whole run has made no prediction.
    pub fn finish_epoch(&mut self) -> Result<Loss> {
        let Self { position, length, .. } = *self;
        require!(position == length, "the epoch ended after {position} of {length} words");
        self.has_trained |= self.loss.predictions > 0;
        (self.epoch, self.position) = (self.epoch + 1, 0);
        require!(
            self.has_trained || self.epoch < self.settings.epochs,
            "nothing was trained: the documents are too short, or sample ({}) drops too many of their words",
            self.settings.sample
        );
        Ok(std::mem::take(&mut self.loss))
    }

    /// The vocabulary's tables, for use after training.
    pub fn into_sampler(self) -> Sampler<D> {
        self.sampler
    }
}
