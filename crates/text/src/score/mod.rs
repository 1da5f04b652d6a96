//! Scoring predicted events against gold labels.

mod exact;
mod kbp;
mod offsets;
mod report;

use std::collections::HashMap;

pub use exact::score_exact;
pub use kbp::score_kbp;
pub use report::{Counts, Report};

use crate::{Document, Error, Event, Result};

/// Pairs documents by id, and has `add` score each pair. A document that gold lacks is paired with `None`.
fn score_pairs(
    gold: &[Document],
    predicted: &[Document],
    mut add: impl FnMut(&mut Report, Option<&[Event]>, &[Event]) -> Result<(), String>,
) -> Result<Report> {
    let (gold_by_id, predicted_by_id) = (by_id(gold, "gold")?, by_id(predicted, "predicted")?);
    let mut report = Report::default();
    let conflict = |document: &Document, cause| Error::Conflict { id: document.id.clone(), cause };
    for document in gold {
        let events = match predicted_by_id.get(&*document.id) {
            Some(prediction) => {
                offsets::in_gold_text(document, prediction).map_err(|cause| conflict(document, cause))?
            }
            None => {
                report.only_gold.push(document.id.clone());
                Default::default()
            }
        };
        add(&mut report, Some(&document.events), &events).map_err(|cause| conflict(document, cause))?;
    }
    for prediction in predicted.iter().filter(|prediction| !gold_by_id.contains_key(&*prediction.id)) {
        report.only_predicted.push(prediction.id.clone());
        add(&mut report, None, &prediction.events).map_err(|cause| conflict(prediction, cause))?;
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
