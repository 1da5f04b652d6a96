//! Precision, recall and F1, as a table and as JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::wording::counted;

/// How many items the gold side has, how many were predicted, and how many both have.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Items on both sides. A partial match counts as a fraction.
    pub correct: f64,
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
        ratio(2.0 * self.correct, self.predicted + self.gold)
    }

    pub(super) fn add(&mut self, other: Self) {
        self.correct += other.correct;
        self.predicted += other.predicted;
        self.gold += other.gold;
    }
}

fn ratio(part: f64, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part / whole as f64 }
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
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Report {
    /// Over triggers, whatever their types.
    pub identification: Counts,
    /// Over triggers with their types.
    pub classification: Counts,
    /// Classification, for each type.
    pub types: BTreeMap<String, Counts>,
    /// The ids of documents without predictions. Their events count as missed.
    pub only_gold: Vec<String>,
    /// The ids of documents without gold labels. Their events count as false alarms, except for TAC KBP.
    pub only_predicted: Vec<String>,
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
