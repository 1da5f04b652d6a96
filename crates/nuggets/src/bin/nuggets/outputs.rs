//! No command writes over a file that it reads.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// Fails if `output` would replace one of the `others` that the command uses. A pipe or a device replaces nothing.
pub fn ensure_apart<'a>(output: &Path, others: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let place = |path: &Path| fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
    let is_stream = output == Path::new("-") || output.exists() && !output.is_file() && !output.is_dir();
    ensure!(
        is_stream || others.into_iter().filter_map(|other| place(other)).all(|other| Some(other) != place(output)),
        "{}: this command uses that name for something else too; choose another",
        output.display()
    );
    Ok(())
}
