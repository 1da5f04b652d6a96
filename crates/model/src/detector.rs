use foldhash::HashMap;
use ndarray::Array2;
use nuggets_core::Module;
use nuggets_text::Document;

use crate::checkpoint::WORD_TABLE;
use crate::documents::{Contents, DocumentModel};
use crate::examples::{Reader, UNKNOWN, find_word};
use crate::predictor::Predictor;
use crate::tokenised::Tokenised;
use crate::{Checkpoint, Kernels, Network, Result, from_f32};

/// Less text than this is not worth loading another network for.
const MIN_PART_BYTES: usize = 32 << 10;
/// Each part takes the memory of a network and a batch. Further threads share the work within parts.
const MAX_PARTS: usize = 8;

/// A trained model on a device, ready to find events.
pub struct Detector<D: Kernels> {
    device: D,
    checkpoint: Checkpoint,
    document_model: DocumentModel<D>,
    /// One for each part of the documents that has run beside the others.
    networks: Vec<Option<Network<D>>>,
}

impl<D: Kernels> Detector<D> {
    /// Loads everything but the word vectors, which are read as the text needs them.
    pub fn new(device: &D, checkpoint: Checkpoint) -> Result<Self> {
        let (document_model, network) = (checkpoint.document_model(device)?, load_network(device, &checkpoint)?);
        Ok(Self { device: device.clone(), checkpoint, document_model, networks: vec![Some(network)] })
    }

    /// Replaces each document's events by the detected ones, each with a score.
    ///
    /// A document's result does not depend on the others. Passing many at once is faster.
    pub fn detect(&mut self, documents: &mut [Document]) -> Result<()> {
        let Self { device, checkpoint, document_model, networks } = self;
        let parts = equal_parts(documents, device.shares().min(MAX_PARTS));
        networks.resize_with(networks.len().max(parts.len()), || None);
        let mut parts: Vec<_> = parts.into_iter().zip(networks).map(|part| (part, Ok(()))).collect();
        device.side_by_side(&mut parts, |device, ((documents, network), outcome)| {
            *outcome = device.enter(|| {
                let loaded = network.take().map_or_else(|| load_network(device, checkpoint), Ok)?;
                detect_with(device, checkpoint, document_model, network.insert(loaded), documents)
            });
        });
        parts.into_iter().try_for_each(|(_, outcome)| outcome)
    }

    /// The vector that the model gives each document. It has no columns if the model uses none.
    pub fn document_vectors(&self, documents: &[Document]) -> Result<Array2<f32>> {
        let mut contents = Contents::default();
        documents.iter().for_each(|document| self.document_model.encode(&Tokenised::new(document), &mut contents));
        self.document_model.vectors(&self.device, &contents)
    }
}

fn load_network<D: Kernels>(device: &D, checkpoint: &Checkpoint) -> Result<Network<D>> {
    let mut network = Network::new(device, checkpoint.settings(), checkpoint.header.sizes(1))?;
    for parameter in network.parameters_mut().filter(|parameter| parameter.name != WORD_TABLE) {
        let values = checkpoint.weights(&parameter.name, parameter.value.shape())?;
        parameter.value.assign(device, from_f32(values).view())?;
    }
    Ok(network)
}

/// Cuts the documents into at most so many runs of about equal text. One long document is better left all the threads.
fn equal_parts(mut documents: &mut [Document], most: usize) -> Vec<&mut [Document]> {
    let bytes = |documents: &[Document]| documents.iter().map(|document| document.text.len()).sum::<usize>();
    let largest = documents.iter().map(|document| document.text.len()).fold(MIN_PART_BYTES, usize::max);
    let mut parts = Vec::new();
    for parts_left in (2..=most.min(bytes(documents) / largest)).rev() {
        let (share, mut taken) = (bytes(documents) / parts_left, 0);
        let count = documents.iter().take_while(|document| {
            taken += document.text.len();
            taken - document.text.len() / 2 <= share
        });
        parts.extend(documents.split_off_mut(..count.count()));
    }
    parts.push(documents);
    parts
}

fn detect_with<D: Kernels>(
    device: &D,
    checkpoint: &Checkpoint,
    document_model: &DocumentModel<D>,
    network: &mut Network<D>,
    documents: &mut [Document],
) -> Result<()> {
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_even_and_only_as_many_as_the_text_repays() {
        let sizes = |kilobytes: &[usize], most| {
            let mut documents = Vec::from_iter(kilobytes.iter().map(|size| Document::new("", "x".repeat(size << 10))));
            Vec::from_iter(equal_parts(&mut documents, most).iter().map(|part| part.len()))
        };
        assert_eq!(sizes(&[10; 30], 3), [10, 10, 10]);
        assert_eq!(sizes(&[40, 10, 10, 10, 10], 8), [1, 4]);
        assert_eq!(sizes(&[1; 30], 8), [30]);
        assert_eq!(sizes(&[1, 500, 90], 8), [3]);
        assert_eq!(sizes(&[], 8), [0]);
    }
}
