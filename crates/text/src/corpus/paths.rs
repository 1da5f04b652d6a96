//! From what the user names (files, folders, lists) to the files to read.

use std::collections::hash_map::{Entry, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::lists::{SplitList, entry_id, read_list};
use super::{Format, Source, folder};
use crate::input::folder_of;
use crate::wording::excerpt;
use crate::{Error, Result};

/// The files that some PATHs stand for.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// The files to read, in order.
    pub files: Vec<Source>,
    /// Files in the named folders that are no part of a corpus.
    pub skipped: Vec<PathBuf>,
}

/// Finds the files that `paths` stand for.
///
/// Each is a file, a folder, `-`, `@list` (a file of paths) or `corpus@list` (those documents of a file or folder whose
/// ids are listed). Folders are read recursively, in the order of names. One that holds no documents is an error.
pub fn expand_paths(paths: &[PathBuf]) -> Result<Sources> {
    let mut sources = Sources::default();
    for path in paths {
        match split_at_list(path) {
            Some((corpus, list)) if corpus == Path::new("") => sources.add_list(list)?,
            Some((corpus, list)) => sources.add_split(corpus, list)?,
            None => sources.add(path)?,
        }
    }
    sources.join_companions();
    Ok(sources)
}

/// The two sides of the first `@` that follows a corpus, or nothing. A name that exists is taken as it is.
fn split_at_list(path: &Path) -> Option<(&Path, &Path)> {
    let text = path.to_str().filter(|_| !path.exists())?;
    let mut sides = text.match_indices('@').map(|(at, _)| (&text[..at], &text[at + 1..]));
    let (corpus, list) = sides.find(|&(corpus, _)| matches!(corpus, "" | "-") || Path::new(corpus).exists())?;
    Some((Path::new(corpus), Path::new(list)))
}

impl Sources {
    fn add(&mut self, path: &Path) -> Result<()> {
        if path.is_dir() {
            let Self { files, skipped } = folder::scan(path)?;
            self.files.extend(files);
            self.skipped.extend(skipped);
        } else {
            self.files.push(Source::new(path)?);
        }
        Ok(())
    }

    /// An entry that is no path may be the id of a file in or below the list's folder.
    fn add_list(&mut self, list: &Path) -> Result<()> {
        let mut neighbours = None;
        for (line, entry) in read_list(list)? {
            if let Some(path) = [entry.as_str().into(), folder_of(list).join(&entry)].iter().find(|path| path.exists())
            {
                self.add(path)?;
                continue;
            }
            let is_id = Format::by_extension(Path::new(&entry)).is_none();
            let named =
                is_id.then(|| neighbours.get_or_insert_with(|| files_by_id(folder_of(list))).get(&entry_id(&entry)));
            self.files.extend_from_slice(named.flatten().ok_or_else(|| {
                let hint =
                    if is_id { format!("; for a list of ids, write CORPUS@{}", list.display()) } else { String::new() };
                Error::on_line(list, line, format!("there is no file or folder {}{hint}", excerpt(&entry)))
            })?);
        }
        Ok(())
    }

    fn add_split(&mut self, corpus: &Path, list: &Path) -> Result<()> {
        let (mut split, mut all) = (SplitList::read(list, corpus)?, Self::default());
        all.add(corpus)?;
        let (collections, singles): (Vec<_>, Vec<_>) =
            all.files.into_iter().partition(|source| source.format().holds_many());
        self.files.extend(singles.into_iter().filter(|source| split.take(&source.id())));
        if collections.is_empty() || split.check_matched().is_ok() {
            return split.check_matched();
        }
        // The other ids show only when the files are read.
        let split = Arc::new(split);
        self.files.extend(collections.into_iter().map(|source| source.limited_to(split.clone())));
        Ok(())
    }

    /// A text and its annotation files are one document, however many of them were named.
    fn join_companions(&mut self) {
        let real = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let is_pair = |source: &Source| matches!(source.format(), Format::Standoff | Format::Ace | Format::Ere);
        let mut texts = HashMap::new();
        self.files.retain(|source| {
            if !is_pair(source) {
                return true;
            }
            match texts.entry(real(source.path())) {
                Entry::Vacant(entry) => drop(entry.insert(source.annotations.clone())),
                Entry::Occupied(entry) => {
                    // ERE's releases give the same mentions with and without hoppers.
                    self.skipped.extend(source.annotations.clone().filter(|file| Some(file) != entry.get().as_ref()));
                    return false;
                }
            }
            true
        });
        if !texts.is_empty() {
            self.files.retain(|source| is_pair(source) || !texts.contains_key(&real(source.path())));
            self.skipped.retain(|path| !texts.contains_key(&real(path)));
        }
    }
}

/// A folder that is no corpus has no ids, and the caller says which entry it then lacks.
fn files_by_id(folder: &Path) -> HashMap<String, Vec<Source>> {
    let mut files = HashMap::<_, Vec<_>>::new();
    for source in folder::scan(folder).unwrap_or_default().files {
        files.entry(source.id()).or_default().push(source);
    }
    files
}
