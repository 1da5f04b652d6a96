//! How the files of one document are named. Ids such as `CNN_ENG_20030304.0250` have dots of their own.

use std::path::{Path, PathBuf};

use crate::input::{stem, without_gz};

pub(super) const ACE_ENDINGS: [&str; 2] = [".apf.xml", ".apf"];
pub(super) const ERE_ENDINGS: [&str; 4] = [".rich_ere.xml", ".ere.xml", ".event_hoppers.xml", ".event_nuggets.xml"];

/// A file's name less its extension, which may be a double one.
pub(super) fn document_id(path: &Path) -> String {
    let double_endings: [&[&str]; 3] = [&ACE_ENDINGS, &ERE_ENDINGS, &[".cmp.txt", ".mpdf.xml"]];
    double_endings.iter().find_map(|endings| name_before(path, endings)).unwrap_or_else(|| stem(path))
}

/// The part of a file's name before one of `endings`, if it has one.
pub(super) fn name_before(path: &Path, endings: &[&str]) -> Option<String> {
    let name = without_gz(path).file_name()?.to_string_lossy().into_owned();
    let lower_case = name.to_ascii_lowercase();
    endings.iter().find_map(|ending| lower_case.strip_suffix(ending)).map(|start| name[..start.len()].into())
}

/// The file in `folder` that is called `id` and has the first possible of `extensions`.
pub(super) fn find_file(folder: &Path, id: &str, extensions: &[&str]) -> Option<PathBuf> {
    let spellings = |extension: &&str| [extension.to_string(), format!("{extension}.gz"), extension.to_uppercase()];
    let mut paths = extensions.iter().flat_map(spellings).map(|extension| folder.join(format!("{id}.{extension}")));
    paths.find(|path| path.is_file())
}
