//! Exact-match precision, recall and F1.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::hash::Hash;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::wording::{counted, excerpt};
use crate::{Document, Error, Event, Result};

/// How many items the gold side has, how many were predicted, and how many both have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Items on both sides.
    pub correct: usize,
    /// Items predicted.
    pub predicted: usize,
    /// Items in the gold labels.
    pub gold: usize,
}

impl Counts {
    /// The share of predictions that are correct, from 0 to 1; 0 without predictions.
    pub fn precision(&self) -> f64 {
        ratio(self.correct, self.predicted)
    }

    /// The share of gold items that were found, from 0 to 1; 0 without gold items.
    pub fn recall(&self) -> f64 {
        ratio(self.correct, self.gold)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        ratio(2 * self.correct, self.predicted + self.gold)
    }

    fn add(&mut self, in_gold: bool, in_predicted: bool) {
        self.correct += usize::from(in_gold && in_predicted);
        self.predicted += usize::from(in_predicted);
        self.gold += usize::from(in_gold);
    }
}

fn ratio(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part as f64 / whole as f64 }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Counts", 6)?;
        fields.serialize_field("precision", &self.precision())?;
        fields.serialize_field("recall", &self.recall())?;
        fields.serialize_field("f1", &self.f1())?;
        fields.serialize_field("correct", &self.correct)?;
        fields.serialize_field("predicted", &self.predicted)?;
        fields.serialize_field("gold", &self.gold)?;
        fields.end()
    }
}

/// Micro-averaged scores. It displays as a table in percent, and serialises with scores from 0 to 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Over distinct spans, whatever their types.
    pub identification: Counts,
    /// Over distinct pairs of span and type.
    pub classification: Counts,
    /// Classification, for each type.
    pub types: BTreeMap<String, Counts>,
    /// The ids of documents without predictions. Their events count as missed.
    pub only_gold: Vec<String>,
    /// The ids of documents without gold labels. Their events count as false alarms.
    pub only_predicted: Vec<String>,
}

/// Scores predictions against gold labels, pairing documents by id. Only a trigger's exact span earns credit.
///
/// An id that one side has twice, or that has different texts on the two sides, is an error.
pub fn score_exact(gold: &[Document], predicted: &[Document]) -> Result<Report> {
    let (gold_by_id, predicted_by_id) = (by_id(gold, "gold")?, by_id(predicted, "predicted")?);
    let mut report = Report::default();
    for document in gold {
        if let Some(prediction) = predicted_by_id.get(&*document.id) {
            check_same_text(document, prediction)?;
            report.add(&document.events, &prediction.events);
        } else {
            report.only_gold.push(document.id.clone());
            report.add(&document.events, &[]);
        }
    }
    for prediction in predicted.iter().filter(|prediction| !gold_by_id.contains_key(&*prediction.id)) {
        report.only_predicted.push(prediction.id.clone());
        report.add(&[], &prediction.events);
    }
    Ok(report)
}

fn by_id<'a>(documents: &'a [Document], side: &str) -> Result<HashMap<&'a str, &'a Document>> {
    let mut index = HashMap::new();
    for document in documents {
        if index.insert(&*document.id, document).is_some() {
            return Err(Error::Conflict { id: document.id.clone(), cause: format!("occurs twice on the {side} side") });
        }
    }
    Ok(index)
}

/// White space at the end moves no offset, so it may differ.
fn check_same_text(gold: &Document, predicted: &Document) -> Result<()> {
    if gold.text.trim_end() == predicted.text.trim_end() {
        return Ok(());
    }
    let shared = gold.text.chars().zip(predicted.text.chars()).take_while(|(a, b)| a == b).count();
    let [gold_rest, predicted_rest] =
        [gold, predicted].map(|side| excerpt(&side.text.chars().skip(shared).collect::<String>()));
    let cause = format!("has two texts: from offset {shared}, gold has {gold_rest} and predicted has {predicted_rest}");
    Err(Error::Conflict { id: gold.id.clone(), cause })
}

/// Each distinct key, with whether the gold and the predicted events have it.
fn compare<'a, K: Eq + Hash + Copy>(
    gold: &'a [Event],
    predicted: &'a [Event],
    key: impl Fn(&'a Event) -> K,
) -> Vec<(K, bool, bool)> {
    let [gold, predicted] = [gold, predicted].map(|events| events.iter().map(&key).collect::<HashSet<_>>());
    gold.union(&predicted).map(|key| (*key, gold.contains(key), predicted.contains(key))).collect()
}

impl Report {
    fn add(&mut self, gold: &[Event], predicted: &[Event]) {
        for (_, in_gold, in_predicted) in compare(gold, predicted, Event::pieces) {
            self.identification.add(in_gold, in_predicted);
        }
        for ((_, kind), in_gold, in_predicted) in compare(gold, predicted, |event| (event.pieces(), &event.kind)) {
            self.classification.add(in_gold, in_predicted);
            self.types.entry(kind.clone()).or_default().add(in_gold, in_predicted);
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let totals = [("identification", &self.identification), ("classification", &self.classification)];
        let rows: Vec<_> = self.types.iter().map(|(kind, counts)| (kind.as_str(), counts)).chain(totals).collect();
        let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
        write!(f, "{:width$}  precision  recall     F1     gold  predicted", "type")?;
        for (index, (name, counts)) in rows.into_iter().enumerate() {
            if index == self.types.len() {
                writeln!(f)?;
            }
            let [precision, recall, f1] = [counts.precision(), counts.recall(), counts.f1()].map(|share| 100.0 * share);
            write!(
                f,
                "\n{name:width$}  {precision:9.1}  {recall:6.1}  {f1:5.1}  {:7}  {:9}",
                counts.gold, counts.predicted
            )?;
        }
        for (ids, lack) in [(&self.only_gold, "predictions"), (&self.only_predicted, "gold labels")] {
            if let Some(first) = ids.first() {
                write!(f, "\n{} without {lack}, such as {first:?}", counted(ids.len(), "document"))?;
            }
        }
        Ok(())
    }
}
