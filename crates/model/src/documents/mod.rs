//! DLRNN's document vectors. Training and detection both get theirs from [`DocumentModel::vectors`], so the network
//! never sees a kind of vector, such as one fitted during PV-DM's training, that detection could not give it.

mod lda;

use ndarray::{Array1, Array2, Axis};
use nuggets_core::{Ragged, Random, require};
use nuggets_pvdm::{Context, Parts};
use nuggets_text::{Document, Vectors, Vocabulary, WordCounts, content_words};
use serde::{Deserialize, Serialize};

use crate::{DocumentVector, Kernels, Result, Settings, from_f32, to_f32};

const PVDM_EPOCHS: usize = 20;

/// What a checkpoint's header says about a document model.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Description {
    /// The content words, with their counts: of documents for TF-IDF, and otherwise of occurrences.
    words: Vec<(String, u64)>,
    documents: usize,
    pvdm: Option<nuggets_pvdm::Settings>,
}

/// A document model on the host: its description, and its matrices with a row for each word.
pub type Stored = (Description, Vec<Array2<f32>>);

pub struct DocumentModel<D: Kernels> {
    kind: DocumentVector,
    words: Vocabulary,
    documents: usize,
    /// Word vectors, or each word's probability under each topic.
    table: Array2<f32>,
    pvdm: Option<nuggets_pvdm::Model<D>>,
}

/// Learns the kind of model that `settings` asks for from the training documents.
pub fn learn<D: Kernels>(device: &D, settings: &Settings, documents: &[Document], vectors: &Vectors) -> Result<Stored> {
    let kind = settings.document_vector;
    if kind == DocumentVector::None {
        return Ok(Stored::default());
    }
    let from_word_vectors = matches!(kind, DocumentVector::Tfidf | DocumentVector::Average);
    let mut counts = WordCounts::new();
    for mut words in documents.iter().map(content_words) {
        if kind == DocumentVector::Tfidf {
            words.sort_unstable();
            words.dedup();
        }
        words.iter().filter(|word| !from_word_vectors || vectors.get(word).is_some()).for_each(|word| counts.add(word));
    }
    let words = counts.into_vocabulary(if documents.len() < 20 { 1 } else { 2 });
    require!(!words.is_empty(), "the training text has no content words for a document vector; use the kind `none`");
    let (ids, lengths) = encode(&words, documents);
    let mut description = Description {
        words: words.words().map(String::from).zip(words.counts().iter().copied()).collect(),
        documents: documents.len(),
        pvdm: None,
    };
    let matrices = if from_word_vectors {
        let rows: Vec<usize> = words.words().filter_map(|word| vectors.words.id(word)).map(|id| id as usize).collect();
        vec![vectors.values.select(Axis(0), &rows)]
    } else if kind == DocumentVector::Lda {
        vec![lda::learn(words.len(), settings.document_dim, &ids, &lengths, Random::new(settings.seed).named("topics"))]
    } else {
        let common = nuggets_sgns::Settings {
            dim: settings.document_dim,
            epochs: PVDM_EPOCHS,
            sample: crate::train::sample_rate(ids.len()),
            seed: settings.seed,
            deterministic: true,
            ..Default::default()
        };
        let context = if kind == DocumentVector::Pvdm { Context::Mean } else { Context::Concatenate };
        let pvdm = nuggets_pvdm::Settings { context, common };
        let (model, _) = nuggets_pvdm::Model::train_in_memory(device, words.counts(), &ids, &lengths, &pvdm)?;
        let Parts { inputs, outputs, .. } = model.to_parts(device)?;
        description.pvdm = Some(pvdm);
        vec![to_f32(inputs), to_f32(outputs)]
    };
    Ok((description, matrices))
}

impl<D: Kernels> DocumentModel<D> {
    pub fn new(device: &D, kind: DocumentVector, (description, matrices): Stored) -> Result<Self> {
        let (words, mut matrices) = (Vocabulary::from_counts(description.words), matrices.into_iter());
        let mut next = || matrices.next().unwrap_or_default();
        let pvdm = description.pvdm.map(|settings| {
            let parts =
                Parts { settings, counts: words.counts().into(), inputs: from_f32(next()), outputs: from_f32(next()) };
            nuggets_pvdm::Model::from_parts(device, parts)
        });
        let (pvdm, table) = (pvdm.transpose()?, next());
        require!(
            pvdm.is_some() || table.nrows() == words.len(),
            "the document model's words and rows differ in number"
        );
        Ok(Self { kind, words, documents: description.documents, table, pvdm })
    }

    /// The length of a vector; 0 if there is none.
    pub fn dim(&self) -> usize {
        self.pvdm.as_ref().map_or(self.table.ncols(), |model| model.settings().common.dim)
    }

    /// A row for each document, which depends on that document alone. One with no known word gets zeros.
    pub fn vectors(&self, device: &D, documents: &[Document]) -> Result<Array2<f32>> {
        let mut vectors = Array2::zeros((documents.len(), self.dim()));
        if self.dim() == 0 {
            return Ok(vectors);
        }
        let (ids, lengths) = encode(&self.words, documents);
        if let Some(model) = &self.pvdm {
            // A PV-DM vector grows with its document, and detection may be given a single sentence.
            return Ok(unit_rows(to_f32(model.infer(device, &ids, &lengths)?)));
        }
        for (mut vector, range) in
            vectors.rows_mut().into_iter().zip(lengths.ranges()).filter(|(_, range)| !range.is_empty())
        {
            let mut ids: Vec<usize> = ids[range].iter().map(|&id| id as usize).collect();
            ids.sort_unstable();
            vector.assign(&self.vector_of_sorted(&ids));
        }
        Ok(vectors)
    }

    fn vector_of_sorted(&self, ids: &[usize]) -> Array1<f32> {
        let counts = ids.chunk_by(usize::eq).map(|run| (run[0], run.len() as f32));
        match self.kind {
            DocumentVector::Lda => lda::shares(self.table.view(), counts),
            DocumentVector::Tfidf => {
                let weight =
                    |&(id, count): &(usize, f32)| count * (self.documents as f32 / self.words.counts()[id] as f32).ln();
                let (top, _) = counts.max_by(|a, b| weight(a).total_cmp(&weight(b))).expect("the document has a word");
                self.table.row(top).to_owned()
            }
            _ => {
                counts.fold(Array1::zeros(self.dim()), |sum, (id, count)| sum + &self.table.row(id) * count)
                    / ids.len() as f32
            }
        }
    }
}

/// The known content words of each document.
fn encode(words: &Vocabulary, documents: &[Document]) -> (Vec<u32>, Ragged) {
    let (mut ids, mut lengths) = (Vec::new(), Ragged::default());
    for document in documents {
        ids.extend(content_words(document).iter().filter_map(|word| words.id(word)));
        lengths.push(ids.len() - lengths.tokens());
    }
    (ids, lengths)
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

    use super::*;
    use crate::Architecture;

    fn vector_of(kind: DocumentVector, text: &str) -> Array2<f32> {
        let words = Vocabulary::from_counts(["court", "war", "the"].map(|word| (word, 1)));
        let vectors = Vectors { words, values: array![[3.0, 0.0], [0.0, 3.0], [9.0, 9.0]] };
        let settings = Settings { document_vector: kind, ..Settings::paper(Architecture::Dlrnn) };
        let training = [Document::new("a", "The court, the war."), Document::new("b", "The court.")];
        let model =
            DocumentModel::new(&Reference, kind, learn(&Reference, &settings, &training, &vectors).unwrap()).unwrap();
        model.vectors(&Reference, &[Document::new("", text)]).unwrap()
    }

    #[test]
    fn word_vector_kinds_have_their_definitions() {
        assert_eq!(vector_of(DocumentVector::Average, "The Court, the court and the war."), array![[2.0, 1.0]]);
        assert_eq!(vector_of(DocumentVector::Tfidf, "The Court, the court and the war."), array![[0.0, 3.0]]);
        assert_eq!(vector_of(DocumentVector::Tfidf, "Nothing known."), array![[0.0, 0.0]]);
    }
}
