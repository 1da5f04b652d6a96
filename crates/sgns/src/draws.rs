use nuggets_core::{Device, Random};

use crate::{Sampler, Settings};

/// All that is random or scheduled about a run of words, as a pure function of each word's offset in the run.
///
/// With `r = draws.random(offset)`: the low bits of `r` decide whether the word is kept, its window reaches
/// `1 + r.below(window)` kept words each way, and its noise word number `n` comes from `r.at(n)`.
pub struct Draws<'a, D: Device> {
    /// The vocabulary's tables.
    pub sampler: &'a Sampler<D>,
    /// The sizes of windows, and the number of noise words.
    pub settings: &'a Settings,
    /// The epoch's stream.
    pub stream: Random,
    /// The position in the epoch of the run's first word.
    pub position: u64,
    /// The learning rate at position 0.
    pub first_rate: f64,
    /// How much the rate falls with each word.
    pub decay: f64,
}

impl<D: Device> Clone for Draws<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Device> Copy for Draws<'_, D> {}

impl<'a, D: Device> Draws<'a, D> {
    /// The draws from the start of an epoch over a text of `length` words.
    pub fn new(sampler: &'a Sampler<D>, settings: &'a Settings, random: Random, epoch: usize, length: u64) -> Self {
        let fall = settings.fall_per_epoch();
        let (first_rate, decay) = (settings.alpha - fall * epoch as f64, fall / length.max(1) as f64);
        Self { sampler, settings, stream: random.at(epoch as u64), position: 0, first_rate, decay }
    }

    /// The draws for the run that starts `words` later.
    #[must_use]
    pub fn skip(self, words: u64) -> Self {
        Self { position: self.position + words, ..self }
    }

    /// The random bits of a word.
    #[inline]
    pub fn random(&self, offset: usize) -> Random {
        self.stream.at(self.position + offset as u64)
    }

    /// The learning rate at a word.
    #[inline]
    pub fn rate(&self, offset: usize) -> f64 {
        self.first_rate - self.decay * (self.position + offset as u64) as f64
    }
}
