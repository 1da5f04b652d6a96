//! Files that list paths or document ids.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::Format;
use super::names::document_id;
use crate::input::Input;
use crate::wording::{counted, excerpt};
use crate::{Error, Result};

/// The entries of a list, each with its line.
pub(super) fn read_list(list: &Path) -> Result<Vec<(usize, String)>> {
    let (mut input, mut entries) = (Input::open(list)?, Vec::new());
    while let Some(line) = input.next_filled_line()? {
        let entry = line.trim();
        if !entry.starts_with('#') {
            let unquoted = entry.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            entries.push((input.line_number(), unquoted.unwrap_or(entry).into()));
        }
    }
    if entries.is_empty() { Err(Error::in_file(list, "the list is empty")) } else { Ok(entries) }
}

/// The id that an entry stands for. Published splits put folders before it or an extension after it.
pub(super) fn entry_id(entry: &str) -> String {
    let name = entry.rsplit(['/', '\\']).next().unwrap_or(entry);
    if Format::by_extension(Path::new(name)).is_some() { document_id(Path::new(name)) } else { name.into() }
}

/// The documents that a split list asks of a corpus.
#[derive(Clone, Debug)]
pub(super) struct SplitList {
    path: PathBuf,
    corpus: PathBuf,
    /// The line of each id, as it is written and as [`entry_id`] reads it.
    lines: HashMap<String, usize>,
    /// The entries that no document has matched so far, by line.
    unmatched: BTreeMap<usize, String>,
}

impl SplitList {
    pub fn read(path: &Path, corpus: &Path) -> Result<Self> {
        let (entries, mut lines) = (read_list(path)?, HashMap::new());
        for (line, entry) in &entries {
            if lines.insert(entry.clone(), *line).is_some() {
                return Err(Error::on_line(path, *line, format!("the id {} is listed twice", excerpt(entry))));
            }
        }
        for (line, entry) in &entries {
            lines.entry(entry_id(entry)).or_insert(*line);
        }
        Ok(Self { path: path.into(), corpus: corpus.into(), lines, unmatched: entries.into_iter().collect() })
    }

    /// Whether the list has this id, which then counts as matched.
    pub fn take(&mut self, id: &str) -> bool {
        self.lines.get(id).inspect(|line| drop(self.unmatched.remove(line))).is_some()
    }

    /// Fails unless every entry has been matched.
    pub fn check_matched(&self) -> Result<()> {
        let Some((&line, entry)) = self.unmatched.first_key_value() else { return Ok(()) };
        let (corpus, missing) = (self.corpus.display(), counted(self.unmatched.len(), "listed document"));
        Err(Error::on_line(
            &self.path,
            line,
            format!("{corpus} has no document {}; it lacks {missing}", excerpt(entry)),
        ))
    }
}
