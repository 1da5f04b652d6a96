//! From what the user names (files, folders, lists) to the files to read.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::{Format, Source};
use crate::input::{Input, folder_of, stem};
use crate::{Error, Result};

/// The files that some PATHs stand for.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The files to read, in order.
    pub files: Vec<Source>,
    /// Files in the named folders that are no part of a corpus.
    pub skipped: Vec<PathBuf>,
}

/// Finds the files that `paths` stand for. Each is a file, a folder, `@list` (a file of paths) or `-`.
///
/// Folders are read recursively, in the order of names. One that holds no documents is an error.
pub fn expand_paths(paths: &[PathBuf]) -> Result<Sources> {
    let mut sources = Sources::default();
    for path in paths {
        match path.to_str().and_then(|path| path.strip_prefix('@')) {
            Some(list) if !path.exists() => sources.add_list(Path::new(list))?,
            _ => sources.add(path)?,
        }
    }
    // A text and its annotation files are one document.
    let mut texts = HashSet::new();
    sources.files.retain(|source| source.format() != Format::Standoff || texts.insert(source.path().to_owned()));
    Ok(sources)
}

impl Sources {
    fn add(&mut self, path: &Path) -> Result<()> {
        if path.is_dir() {
            return self.add_folder(path);
        }
        self.files.push(Source::new(path)?);
        Ok(())
    }

    fn add_list(&mut self, list: &Path) -> Result<()> {
        let mut input = Input::open(list)?;
        let files_before = self.files.len();
        while let Some(line) = input.next_line()? {
            let entry = line.trim();
            if entry.is_empty() || entry.starts_with('#') {
                continue;
            }
            let path = [entry.into(), folder_of(list).join(entry)].into_iter().find(|path| path.exists());
            self.add(&path.ok_or_else(|| input.error(format!("there is no file or folder {entry:?}")))?)?;
        }
        if self.files.len() == files_before { Err(Error::in_file(list, "the list names no files")) } else { Ok(()) }
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let mut found = Vec::new();
        let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
            let entry = entry.map_err(|cause| Error::io(folder, cause.into()))?;
            if entry.file_type().is_file() && is_corpus_file(entry.path()) {
                found.push(Source::new(entry.path())?);
            } else if !entry.file_type().is_dir() {
                self.skipped.push(entry.into_path());
            }
        }
        if found.is_empty() {
            return Err(Error::in_file(folder, "the folder holds no .txt, .jsonl, .json, .conll or .tsv documents"));
        }
        // Among labelled files, a bare text would pass for a document without events.
        let labelled = found.iter().filter(|source| !matches!(source.format(), Format::Text | Format::JsonLines));
        let labelled_folders: HashSet<_> = labelled.map(|source| folder_of(source.path()).to_owned()).collect();
        for source in found {
            if source.format() == Format::Text && labelled_folders.contains(folder_of(source.path())) {
                self.skipped.push(source.path().into());
            } else {
                self.files.push(source);
            }
        }
        Ok(())
    }
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "__MACOSX"
}

fn is_corpus_file(path: &Path) -> bool {
    let is_notice = matches!(&*stem(path).to_lowercase(), "readme" | "license" | "licence" | "copying" | "changelog");
    Format::by_extension(path).is_some() && !is_notice
}
