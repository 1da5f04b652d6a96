//! Reading documents for a command.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use nuggets::text::{Document, read_documents};

/// Reads all of `paths`, and says on standard error what was found and repaired.
pub fn read(role: &str, paths: &[PathBuf]) -> Result<Vec<Document>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let mut reader = read_documents(paths);
    let documents = reader.by_ref().collect::<Result<Vec<_>, _>>()?;
    ensure!(!documents.is_empty(), "{}: no documents", paths[0].display());
    eprintln!("{role}: {}", reader.summary());
    Ok(documents)
}
