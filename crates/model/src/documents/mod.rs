//! DLRNN's document vectors. Training and detection both get theirs from [`DocumentModel::vectors`], so the network
//! never sees a kind of vector, such as one fitted during PV-DM's training, that detection could not give it.

mod lda;
mod stored;

use std::borrow::Cow;

use ndarray::{Array1, Array2, Axis};
use nuggets_core::{Ragged, Random, require};
use nuggets_pvdm::Context;
use nuggets_text::{Vectors, Vocabulary, WordCounts};

use crate::tokenised::Tokenised;
use crate::{DocumentVector, Kernels, Result, Settings, to_f32};

const PVDM_EPOCHS: usize = 20;

pub struct DocumentModel<D: Kernels> {
    kind: DocumentVector,
    dim: usize,
    /// The content words, with their counts: of documents for TF-IDF, and otherwise of occurrences.
    words: Vocabulary,
    /// How many it learned from.
    documents: usize,
    weights: Weights<D>,
}

enum Weights<D: Kernels> {
    None,
    /// Word vectors, or each word's probability under each topic.
    Table(Array2<f32>),
    Pvdm(nuggets_pvdm::Model<D>),
}

/// The known content words of some documents.
#[derive(Default)]
pub struct Contents {
    ids: Vec<u32>,
    lengths: Ragged,
}

impl<D: Kernels> DocumentModel<D> {
    fn none() -> Self {
        Self { kind: DocumentVector::None, dim: 0, words: Vocabulary::default(), documents: 0, weights: Weights::None }
    }

    /// Learns the kind of model that `settings` asks for from the training documents.
    pub fn learn(device: &D, settings: &Settings, documents: &[Tokenised], vectors: &Vectors) -> Result<Self> {
        let (kind, dim) = (settings.document_vector, settings.document_vector_dim());
        if kind == DocumentVector::None {
            return Ok(Self::none());
        }
        let from_word_vectors = matches!(kind, DocumentVector::Tfidf | DocumentVector::Average);
        let mut counts = WordCounts::new();
        for document in documents {
            let usable = |word: &Cow<str>| !from_word_vectors || vectors.get(word).is_some();
            let mut words: Vec<_> = document.content_words().filter(usable).collect();
            if kind == DocumentVector::Tfidf {
                words.sort_unstable();
                words.dedup();
            }
            words.iter().for_each(|word| counts.add(word));
        }
        let words = counts.to_vocabulary(if documents.len() < 20 { 1 } else { 2 });
        require!(
            !words.is_empty(),
            "the training text has no content words for a document vector; use the kind `none`"
        );
        let mut model = Self { kind, dim, words, documents: documents.len(), weights: Weights::None };
        if from_word_vectors {
            let rows = model.words.words().filter_map(|word| vectors.words.id(word)).map(|id| id as usize);
            model.weights = Weights::Table(vectors.values.select(Axis(0), &Vec::from_iter(rows)));
            return Ok(model);
        }
        let mut contents = Contents::default();
        documents.iter().for_each(|document| model.encode(document, &mut contents));
        let (Contents { ids, lengths }, counts) = (&contents, model.words.counts());
        model.weights = if let Some(context) = context(kind) {
            let common = nuggets_sgns::Settings {
                dim,
                epochs: PVDM_EPOCHS,
                sample: crate::train::sample_rate(ids.len()),
                seed: settings.seed,
                deterministic: true,
                ..Default::default()
            };
            let pvdm = nuggets_pvdm::Settings { context, common };
            Weights::Pvdm(nuggets_pvdm::Model::train_in_memory(device, counts, ids, lengths, &pvdm)?.0)
        } else {
            Weights::Table(lda::learn(counts.len(), dim, ids, lengths, Random::new(settings.seed).named("topics")))
        };
        Ok(model)
    }

    /// Appends a document to `contents`.
    pub fn encode(&self, document: &Tokenised, contents: &mut Contents) {
        if self.dim > 0 {
            contents.ids.extend(document.content_words().filter_map(|word| self.words.id(&word)));
        }
        contents.lengths.push(contents.ids.len() - contents.lengths.tokens());
    }

    /// A row for each document, which depends on that document alone. One with no known word gets zeros.
    pub fn vectors(&self, device: &D, Contents { ids, lengths }: &Contents) -> Result<Array2<f32>> {
        let mut vectors = Array2::zeros((lengths.sequences(), self.dim));
        match &self.weights {
            Weights::None => {}
            // A PV-DM vector grows with its document, and detection may be given a single sentence.
            Weights::Pvdm(model) => vectors = unit_rows(to_f32(model.infer(device, ids, lengths)?)),
            Weights::Table(table) => {
                let documents = vectors.rows_mut().into_iter().zip(lengths.ranges());
                for (mut vector, range) in documents.filter(|(_, range)| !range.is_empty()) {
                    let mut ids: Vec<usize> = ids[range].iter().map(|&id| id as usize).collect();
                    ids.sort_unstable();
                    vector.assign(&self.vector_of_sorted(table, &ids));
                }
            }
        }
        Ok(vectors)
    }

    fn vector_of_sorted(&self, table: &Array2<f32>, ids: &[usize]) -> Array1<f32> {
        let counts = ids.chunk_by(usize::eq).map(|run| (run[0], run.len() as f32));
        match self.kind {
            DocumentVector::Lda => lda::shares(table.view(), counts),
            DocumentVector::Tfidf => {
                let weight =
                    |&(id, count): &(usize, f32)| count * (self.documents as f32 / self.words.counts()[id] as f32).ln();
                let (top, _) = counts.max_by(|a, b| weight(a).total_cmp(&weight(b))).expect("the document has a word");
                table.row(top).to_owned()
            }
            _ => {
                counts.fold(Array1::zeros(self.dim), |sum, (id, count)| sum + &table.row(id) * count) / ids.len() as f32
            }
        }
    }
}

/// How PV-DM joins its context, if this kind is PV-DM.
fn context(kind: DocumentVector) -> Option<Context> {
    match kind {
        DocumentVector::Pvdm => Some(Context::Mean),
        DocumentVector::PvdmConcatenated => Some(Context::Concatenate),
        _ => None,
    }
}

/// Each row scaled to length 1, unless it is zero.
pub fn unit_rows(mut rows: Array2<f32>) -> Array2<f32> {
    for mut row in rows.rows_mut() {
        row /= row.dot(&row).sqrt().max(f32::MIN_POSITIVE);
    }
    rows
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use nuggets_core::Reference;
    use nuggets_text::Document;

    use super::*;
    use crate::Architecture;

    fn vector_of(kind: DocumentVector, text: &str) -> Array2<f32> {
        let words = Vocabulary::from_counts(["court", "war", "the"].map(|word| (word, 1)));
        let vectors = Vectors { words, values: array![[3.0, 0.0], [0.0, 3.0], [9.0, 9.0]] };
        let settings = Settings { document_vector: kind, word_dim: 2, ..Settings::paper(Architecture::Dlrnn) };
        let training = [Document::new("a", "The court, the war."), Document::new("b", "The court.")];
        let training = training.each_ref().map(Tokenised::new);
        let model = DocumentModel::learn(&Reference, &settings, &training, &vectors).unwrap();
        let mut contents = Contents::default();
        model.encode(&Tokenised::new(&Document::new("", text)), &mut contents);
        model.vectors(&Reference, &contents).unwrap()
    }

    #[test]
    fn word_vector_kinds_have_their_definitions() {
        assert_eq!(vector_of(DocumentVector::Average, "The Court, the court and the war."), array![[2.0, 1.0]]);
        assert_eq!(vector_of(DocumentVector::Tfidf, "The Court, the court and the war."), array![[0.0, 3.0]]);
        assert_eq!(vector_of(DocumentVector::Tfidf, "Nothing known."), array![[0.0, 0.0]]);
    }
}
