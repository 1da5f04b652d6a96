//! Reading and writing documents for a command.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nuggets::text::{Document, DocumentWriter, OutputFormat, read_documents};

use crate::one_of;
use crate::outputs::ensure_apart;

/// Reads all of `paths`, and says on standard error what was found and repaired.
pub fn read(role: &str, paths: &[PathBuf]) -> Result<Vec<Document>> {
    let documents = read_labels(role, paths)?;
    documents.iter().try_for_each(require_text)?;
    Ok(documents)
}

/// As [`read`], for a command that needs no text.
pub fn read_labels(role: &str, paths: &[PathBuf]) -> Result<Vec<Document>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let mut reader = read_documents(paths);
    let documents = reader.by_ref().collect::<Result<Vec<_>, _>>()?;
    ensure!(!documents.is_empty(), "{}: no documents", paths[0].display());
    eprintln!("{role}: {}", reader.summary());
    Ok(documents)
}

pub fn require_text(document: &Document) -> Result<()> {
    let id = &document.id;
    ensure!(
        !document.lacks_text(),
        "document {id:?} has offsets but no text; `nuggets convert FILE.tbf --text PATH` adds it"
    );
    Ok(())
}

/// The flags that say where documents go.
#[derive(clap::Args)]
pub struct OutputArgs {
    /// The output format [default: by the extension of --out, or else jsonl]
    #[arg(long, value_name = "FORMAT", value_parser = one_of::<OutputFormat>())]
    to: Option<OutputFormat>,
    /// The file to write, or the folder for brat [default: standard output]
    #[arg(long, value_name = "PATH", required_if_eq("to", "brat"))]
    out: Option<PathBuf>,
}

impl OutputArgs {
    pub fn format(&self) -> OutputFormat {
        self.to.unwrap_or_else(|| OutputFormat::of_path(self.path()))
    }

    /// Refuses to replace one of the command's `inputs`.
    pub fn create<'a>(&self, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<DocumentWriter> {
        ensure_apart(self.path(), inputs)?;
        Ok(DocumentWriter::create(self.path(), self.format())?)
    }

    fn path(&self) -> &Path {
        self.out.as_deref().unwrap_or(Path::new("-"))
    }
}
