use nuggets_core::{Device, Random};
use nuggets_sgns::{Draws, Sampler};

/// The draws for unseen documents. They depend on a document's words, and not on its place in a batch.
pub struct Inference<'a, D: Device> {
    /// The vocabulary's tables.
    pub sampler: &'a Sampler<D>,
    /// The model's settings.
    pub settings: nuggets_sgns::Settings,
}

impl<D: Device> Inference<'_, D> {
    /// The root of a document's draws. One for all documents would give them the same noise, and make them look alike.
    pub fn stream(&self, words: &[u32]) -> Random {
        words.iter().fold(Random::new(self.settings.seed).named("infer"), |random, &word| random.at(word.into()))
    }

    /// The draws for each epoch over a document.
    pub fn epochs(&self, words: &[u32]) -> impl Iterator<Item = Draws<'_, D>> {
        let (random, length) = (self.stream(words), words.len() as u64);
        (0..self.settings.epochs).map(move |epoch| Draws::new(self.sampler, &self.settings, random, epoch, length))
    }
}
