//! Folders that are written whole or not at all.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::DRAFT_PREFIX;
use crate::input::folder_of;
use crate::{Error, Result};

/// A hidden folder that takes its name on [`commit`](Self::commit), and is deleted if dropped before.
pub(crate) struct OutputFolder {
    path: PathBuf,
    destination: PathBuf,
    draft: TempDir,
    is_replaceable: fn(&Path) -> io::Result<bool>,
}

impl OutputFolder {
    /// Fails now if `path` is taken, unless by an empty folder or one that `is_replaceable` accepts.
    pub fn create(path: &Path, is_replaceable: fn(&Path) -> io::Result<bool>) -> Result<Self> {
        let start = || {
            let destination = fs::canonicalize(path).unwrap_or_else(|_| path.components().collect());
            let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempdir_in(folder_of(&destination))?;
            let folder = Self { path: path.into(), destination, draft, is_replaceable };
            if folder.has_predecessor()? {
                fs::set_permissions(&folder.draft, folder.destination.metadata()?.permissions())?;
            }
            Ok(folder)
        };
        start().map_err(|cause| Error::io(path, cause))
    }

    /// Writes a new file, whose `name` must have no separator. False if the folder has it already.
    pub fn add(&self, name: &str, contents: &str) -> Result<bool> {
        match File::create_new(self.draft.path().join(name)).and_then(|mut file| file.write_all(contents.as_bytes())) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
            written => written.map(|()| true).map_err(|cause| Error::io(&self.path.join(name), cause)),
        }
    }

    /// Flushes every file to the disk and moves the folder into place.
    pub fn commit(self) -> Result<()> {
        let finish = || {
            sync_files(self.draft.path())?;
            if self.has_predecessor()? {
                exchange(self.draft.path(), &self.destination)
            } else {
                fs::rename(&self.draft, &self.destination)
            }
        };
        finish().map_err(|cause| Error::io(&self.path, cause))
    }

    fn has_predecessor(&self) -> io::Result<bool> {
        if !self.destination.exists() {
            return Ok(false);
        }
        if std::env::current_dir().is_ok_and(|current| current == self.destination) {
            return Err(io::Error::other("the current folder cannot be replaced; name a new one"));
        }
        if fs::read_dir(&self.destination)?.next().is_none() || (self.is_replaceable)(&self.destination)? {
            return Ok(true);
        }
        Err(io::Error::other(
            "the folder holds files that nuggets did not write, or that were edited since; name a new one",
        ))
    }
}

/// One call for the whole file system, since a call for each file takes milliseconds.
#[cfg(target_os = "linux")]
fn sync_files(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(folder)?)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_files(folder: &Path) -> io::Result<()> {
    fs::read_dir(folder)?.try_for_each(|entry| File::options().append(true).open(entry?.path())?.sync_all())
}

/// Swaps two folders, in one step where the file system can.
fn exchange(draft: &Path, destination: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, draft, CWD, destination, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
    }
    let earlier = draft.with_extension("earlier");
    fs::rename(destination, &earlier)?;
    fs::rename(draft, destination).inspect_err(|_| drop(fs::rename(&earlier, destination)))?;
    fs::rename(earlier, draft)
}
