use foldhash::HashMap;
use ndarray::{Array2, s};
use nuggets_core::Module;
use nuggets_text::Document;

use crate::checkpoint::WORD_TABLE;
use crate::documents::{Contents, DocumentModel};
use crate::examples::{Reader, UNKNOWN, find_word};
use crate::scheme::Scheme;
use crate::tokenised::Tokenised;
use crate::{Checkpoint, Examples, Kernels, Network, Result, Settings, from_f32, to_f32};

/// Tokens or candidates in a batch: enough to keep the kernels efficient, and few enough to keep memory flat.
const BATCH_TOKENS: usize = 4096;

/// A trained model on a device, ready to find events.
pub struct Detector<D: Kernels> {
    device: D,
    checkpoint: Checkpoint,
    network: Network<D>,
    document_model: DocumentModel<D>,
}

impl<D: Kernels> Detector<D> {
    /// Loads everything but the word vectors, which are read as the text needs them.
    pub fn new(device: &D, checkpoint: Checkpoint) -> Result<Self> {
        let document_model = checkpoint.document_model(device)?;
        let mut network = Network::new(device, checkpoint.settings(), checkpoint.header.sizes(1))?;
        for parameter in network.parameters_mut().filter(|parameter| parameter.name != WORD_TABLE) {
            let values = checkpoint.weights(&parameter.name, parameter.value.shape())?;
            parameter.value.assign(device, from_f32(values).view())?;
        }
        Ok(Self { device: device.clone(), checkpoint, network, document_model })
    }

    /// Replaces each document's events by the detected ones, each with a score.
    ///
    /// A document's result does not depend on the others. Passing many at once is faster.
    pub fn detect(&mut self, documents: &mut [Document]) -> Result<()> {
        let Self { device, checkpoint, network, document_model } = self;
        device.enter(|| {
            let (settings, scheme) = (checkpoint.settings(), &checkpoint.header.scheme);
            let reader = Reader { device, settings, scheme, document_model };
            let (mut table, mut local_rows) = (checkpoint.word_vector(UNKNOWN)?, HashMap::default());
            let examples = reader.read(documents.iter().map(Tokenised::new), false, |token| {
                let Some(row) = find_word(token, |word| checkpoint.find_word(word))? else { return Ok(UNKNOWN) };
                let next = (table.len() / settings.word_dim) as u32;
                let local = *local_rows.entry(row).or_insert(next);
                if local == next {
                    table.extend(checkpoint.word_vector(row)?);
                }
                Ok(local)
            })?;
            let table = Array2::from_shape_vec((1 + local_rows.len(), settings.word_dim), table).expect("whole rows");
            network.words_mut().value.assign(device, from_f32(table).view())?;
            Predictor { device, settings, scheme }.predict(network, &examples, checkpoint.threshold(), documents)
        })
    }

    /// The vector that the model gives each document. It has no columns if the model uses none.
    pub fn document_vectors(&self, documents: &[Document]) -> Result<Array2<f32>> {
        let mut contents = Contents::default();
        documents.iter().for_each(|document| self.document_model.encode(&Tokenised::new(document), &mut contents));
        self.document_model.vectors(&self.device, &contents)
    }
}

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
