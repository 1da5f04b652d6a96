use ndarray::s;
use nuggets_text::Document;

use crate::scheme::Scheme;
use crate::{Examples, Kernels, Network, Result, Settings, to_f32};

/// Tokens or candidates in a batch: enough to keep the kernels efficient, and few enough to keep memory flat.
const BATCH_TOKENS: usize = 4096;

/// All that turns a network's logits into events.
pub(crate) struct Predictor<'a, D: Kernels> {
    pub device: &'a D,
    pub settings: &'a Settings,
    pub scheme: &'a Scheme,
}

impl<D: Kernels> Predictor<'_, D> {
    /// Replaces the events of the documents that `examples` was read from by those that score at least `threshold`.
    pub fn predict(
        &self,
        network: &mut Network<D>,
        examples: &Examples<D>,
        threshold: f32,
        documents: &mut [Document],
    ) -> Result<()> {
        documents.iter_mut().for_each(|document| document.events.clear());
        let (mut batch, mut tokens) = (Vec::new(), 0);
        for (index, sentence) in examples.sentences.iter().enumerate() {
            batch.push(index);
            tokens += sentence.forms.len().max(sentence.items.len());
            if tokens < BATCH_TOKENS && index + 1 < examples.sentences.len() {
                continue;
            }
            let logits = to_f32(network.infer(self.device, examples, &batch)?.to_array(self.device)?);
            let mut first = 0;
            for sentence in batch.drain(..).map(|index| &examples.sentences[index]) {
                let logits = logits.slice(s![first..first + sentence.items.len(), ..]);
                let found = self.scheme.decode(self.settings.decoding, &sentence.items, logits);
                let events = found
                    .iter()
                    .filter(|found| found.score >= threshold)
                    .flat_map(|found| self.scheme.events(found, &sentence.spans));
                documents[sentence.document as usize].events.extend(events);
                first += sentence.items.len();
            }
            tokens = 0;
        }
        Ok(())
    }
}
