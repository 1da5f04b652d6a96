//! A document model in a checkpoint.

use nuggets_core::require;
use nuggets_pvdm::Parts;
use nuggets_text::Vocabulary;
use serde::{Deserialize, Serialize};

use super::{DocumentModel, Weights};
use crate::tensors::{Tensor, Tensors};
use crate::{DocumentVector, Kernels, Result, Settings, from_f32, to_f32};

/// A [`Description`] as JSON.
const DESCRIPTION: &str = "documents.model";
/// A row for each word: its vector, its probability under each topic, or PV-DM's input vector.
const TABLE: &str = "documents.0";
const PVDM_OUTPUTS: &str = "documents.1";

/// Inference takes time in proportion to PV-DM's epochs, window and noise words. Training uses 20, 5 and 5.
const MAX_PVDM_SETTING: usize = 100;
/// The most that a word's count may be, so that the sum of them all cannot overflow.
const MAX_COUNT: u64 = u32::MAX as u64;

#[derive(Serialize, Deserialize)]
struct Description {
    words: Vec<(String, u64)>,
    documents: usize,
    pvdm: Option<nuggets_pvdm::Settings>,
}

impl<D: Kernels> DocumentModel<D> {
    pub fn into_tensors(self, device: &D) -> Result<Vec<Tensor>> {
        let (pvdm, mut tensors) = match self.weights {
            Weights::None => return Ok(Vec::new()),
            Weights::Table(table) => (None, vec![Tensor::matrix(TABLE, table)]),
            Weights::Pvdm(model) => {
                let Parts { settings, inputs, outputs, .. } = model.to_parts(device)?;
                (
                    Some(settings),
                    vec![Tensor::matrix(TABLE, to_f32(inputs)), Tensor::matrix(PVDM_OUTPUTS, to_f32(outputs))],
                )
            }
        };
        let words = self.words.words().map(String::from).zip(self.words.counts().iter().copied()).collect();
        let description = Description { words, documents: self.documents, pvdm };
        tensors.push(Tensor::vector(DESCRIPTION, serde_json::to_vec(&description).expect("it is plain data")));
        Ok(tensors)
    }

    /// Reads the model that `settings` call for. Fails unless the tensors hold just such a one.
    pub fn load(device: &D, settings: &Settings, tensors: &Tensors) -> Result<Self> {
        let (kind, dim) = (settings.document_vector, settings.document_vector_dim());
        if kind == DocumentVector::None {
            return Ok(Self::none());
        }
        let Description { words, documents, pvdm } =
            tensors.parse(&tensors.elements(DESCRIPTION, 0..tensors.shape(DESCRIPTION)?[1])?)?;
        require!(
            words.iter().all(|(_, count)| (1..=MAX_COUNT).contains(count)),
            "the document model has a word with an impossible count"
        );
        require!(
            pvdm.as_ref().map(|pvdm| (pvdm.context, pvdm.common.dim)) == super::context(kind).zip(Some(dim)),
            "the document model is not the {kind} of {dim} dimensions that the settings call for"
        );
        let words = Vocabulary::from_counts(words);
        let weights = if let Some(pvdm) = pvdm {
            require!(
                pvdm.common.epochs.max(pvdm.common.window).max(pvdm.common.negative) <= MAX_PVDM_SETTING,
                "PV-DM's epochs, window and noise words are each limited to {MAX_PVDM_SETTING}"
            );
            let matrix = |name| tensors.matrix(name, tensors.shape(name)?).map(from_f32);
            let (inputs, outputs) = (matrix(TABLE)?, matrix(PVDM_OUTPUTS)?);
            let parts = Parts { settings: pvdm, counts: words.counts().into(), inputs, outputs };
            Weights::Pvdm(nuggets_pvdm::Model::from_parts(device, parts)?)
        } else {
            Weights::Table(tensors.matrix(TABLE, [words.len(), dim])?)
        };
        Ok(Self { kind, dim, words, documents, weights })
    }
}
