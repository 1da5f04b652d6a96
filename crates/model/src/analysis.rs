//! The DLRNN paper's two analyses of why a document's topic helps.

use std::collections::{BTreeMap, BTreeSet};

use ndarray::Array2;
use nuggets_text::Document;
use serde::Serialize;

use crate::documents::unit_rows;

/// A document near another.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Neighbour<'a> {
    /// Its id.
    pub id: &'a str,
    /// The cosine of the two document vectors.
    pub similarity: f32,
    /// Its event types.
    pub types: BTreeSet<&'a str>,
    /// The types that both have, as a share of those that either has. None if neither has any.
    pub overlap: Option<f64>,
}

/// All documents but number `target`, nearest to it first. `vectors` has a row for each document.
///
/// # Panics
/// If there is no document number `target`.
pub fn nearest_documents(documents: &[Document], vectors: Array2<f32>, target: usize) -> Vec<Neighbour<'_>> {
    let (vectors, wanted) = (unit_rows(vectors), event_types(&documents[target]));
    let others =
        documents.iter().zip(vectors.dot(&vectors.row(target))).enumerate().filter(|&(index, _)| index != target);
    let mut neighbours: Vec<_> = others
        .map(|(_, (document, similarity))| {
            let types = event_types(document);
            let (both, either) = (types.intersection(&wanted).count(), types.union(&wanted).count());
            Neighbour {
                id: &document.id,
                similarity,
                types,
                overlap: (either > 0).then(|| both as f64 / either as f64),
            }
        })
        .collect();
    neighbours.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    neighbours
}

/// For each pair of event types that share a document, in how many they do. A type with itself counts its documents.
pub fn cooccurrence(documents: &[Document]) -> BTreeMap<&str, BTreeMap<&str, usize>> {
    let mut counts = BTreeMap::<_, BTreeMap<_, _>>::new();
    for types in documents.iter().map(event_types) {
        for (&first, &second) in types.iter().flat_map(|first| types.iter().map(move |second| (first, second))) {
            *counts.entry(first).or_default().entry(second).or_default() += 1;
        }
    }
    counts
}

/// The distinct types of a document's events.
pub fn event_types(document: &Document) -> BTreeSet<&str> {
    document.events.iter().map(|event| event.kind.as_str()).collect()
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use nuggets_text::{Event, Span};

    use super::*;

    fn corpus() -> Vec<Document> {
        let document = |(id, types): (&str, &[&str])| Document {
            events: types.iter().map(|&kind| Event::new(Span::new(0, 1), kind)).collect(),
            ..Document::new(id, "x")
        };
        [("a", &["Attack", "Die", "Die"][..]), ("b", &["Elect"]), ("c", &["Attack"])].map(document).into()
    }

    #[test]
    fn neighbours_come_by_angle_with_their_overlap() {
        let corpus = corpus();
        let found = nearest_documents(&corpus, array![[1.0, 0.0], [0.0, 1.0], [9.0, 0.0]], 0);
        let found: Vec<_> = found.iter().map(|other| (other.id, other.similarity, other.overlap)).collect();
        assert_eq!(found, [("c", 1.0, Some(0.5)), ("b", 0.0, Some(0.0))]);
    }

    #[test]
    fn types_are_counted_once_a_document() {
        assert_eq!(cooccurrence(&corpus())["Attack"], [("Attack", 2), ("Die", 1)].into());
    }
}
