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
    /// The draws for each epoch over a document.
    pub fn epochs(&self, words: &[u32]) -> impl Iterator<Item = Draws<'_, D>> {
        // One stream for all documents would give them the same noise, and so make them look alike.
        let root = Random::new(self.settings.seed).named("infer");
        let (random, length) = (words.iter().fold(root, |random, &word| random.at(word.into())), words.len() as u64);
        (0..self.settings.epochs).map(move |epoch| Draws::new(self.sampler, &self.settings, random, epoch, length))
    }
}
