//! Reading documents from the files that people have.

mod ace;
mod align;
mod casie;
pub(crate) mod conll;
mod documents;
mod draft;
mod ere;
mod folder;
pub(crate) mod json;
mod lists;
mod markup;
mod names;
mod paths;
mod source;
mod standoff;
mod summary;
mod tags;
pub(crate) mod tbf;
mod xml;

use std::collections::HashMap;

pub use documents::{Documents, read_documents};
pub use paths::{Sources, expand_paths};
pub use source::{Format, Source};
pub use summary::ReadSummary;

use crate::{Document, Error, Result};

/// Checks that no document id is in two of the named splits, such as `("train", &train)` and `("dev", &dev)`.
pub fn check_disjoint(splits: &[(&str, &[Document])]) -> Result<()> {
    let mut homes = HashMap::new();
    for &(split, documents) in splits {
        for Document { id, .. } in documents {
            if let Some(other) = homes.insert(id, split).filter(|&other| other != split) {
                return Err(Error::Conflict { id: id.clone(), cause: format!("is in both {other} and {split}") });
            }
        }
    }
    Ok(())
}
