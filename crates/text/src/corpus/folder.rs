//! Which files of a folder are its corpus.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{Format, Source, Sources, ace};
use crate::input::{extension, folder_of, stem};
use crate::{Error, Result};

/// The corpus files in or below `folder`, in the order of names.
pub(super) fn scan(folder: &Path) -> Result<Sources> {
    let (mut found, mut skipped) = (Vec::new(), Vec::new());
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        let entry = entry.map_err(|cause| Error::io(folder, cause.into()))?;
        if entry.file_type().is_file() && Format::by_extension(entry.path()).is_some() && !is_notice(entry.path()) {
            found.push(Source::new(entry.path())?);
        } else if !entry.file_type().is_dir() {
            skipped.push(entry.into_path());
        }
    }
    let survey = Survey::of(&found);
    let (files, strays): (Vec<_>, Vec<_>) = found.into_iter().partition(|source| !survey.is_stray(source));
    if files.is_empty() {
        let cause = "the folder holds no .txt, .jsonl, .json, .conll, .tsv, .tbf, ACE or ERE documents";
        return Err(Error::in_file(folder, cause));
    }
    // A document was found once for each of its files.
    let mut seen = HashSet::new();
    skipped.extend(strays.iter().map(|source| source.path().to_owned()).filter(|path| seen.insert(path.clone())));
    Ok(Sources { files, skipped })
}

/// What a folder holds, as far as that decides on its other files.
#[derive(Default)]
struct Survey {
    labelled_folders: HashSet<PathBuf>,
    /// Releases of ACE, ERE and TAC KBP keep notes and unlabelled texts in folders of their own.
    is_release: bool,
    has_labels_with_text: bool,
    /// For each of ACE's genre folders, its last annotation pass.
    last_passes: HashMap<PathBuf, usize>,
}

impl Survey {
    fn of(sources: &[Source]) -> Self {
        let mut survey = Self::default();
        for source in sources.iter().filter(|source| !source.is_bare_text() && source.format() != Format::JsonLines) {
            survey.labelled_folders.insert(folder_of(source.path()).into());
            survey.is_release |= matches!(source.format(), Format::Ace | Format::Ere | Format::Tbf);
            survey.has_labels_with_text |= source.format() != Format::Tbf;
            if let Some((genre, pass)) = annotation_pass(source) {
                survey.last_passes.entry(genre.into()).and_modify(|last| *last = pass.max(*last)).or_insert(pass);
            }
        }
        survey
    }

    fn is_stray(&self, source: &Source) -> bool {
        if source.is_bare_text() {
            // Among labelled files, it would pass for a document without events.
            let is_among_labels = self.is_release || self.labelled_folders.contains(folder_of(source.path()));
            return is_among_labels || extension(source.path()) == "xml";
        }
        let is_superseded = annotation_pass(source).is_some_and(|(genre, pass)| pass < self.last_passes[genre]);
        is_superseded || source.format() == Format::Tbf && self.has_labels_with_text
    }
}

fn annotation_pass(source: &Source) -> Option<(&Path, usize)> {
    let folder = source.path().parent().filter(|_| source.format() == Format::Ace)?;
    Some((folder.parent()?, ace::PASSES.iter().position(|pass| folder.ends_with(pass))?))
}

/// Also brat's settings, which belong to its corpus and need no mention.
fn is_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    // Word processors leave a lock file, such as `~$notes.txt`, beside an open one.
    name.as_encoded_bytes().starts_with(b".")
        || name.as_encoded_bytes().starts_with(b"~$")
        || ["__MACOSX", "annotation.conf", "visual.conf", "tools.conf"].iter().any(|known| name == *known)
}

fn is_notice(path: &Path) -> bool {
    matches!(&*stem(path).to_lowercase(), "readme" | "license" | "licence" | "copying" | "changelog")
        && Format::by_extension(path) != Some(Format::Standoff)
}
