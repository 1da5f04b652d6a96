//! Files that are written whole or not at all.

mod folder;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
pub(crate) use folder::OutputFolder;
use tempfile::TempPath;

use crate::input::{folder_of, without_gz};
use crate::{Error, Result};

/// How the names of unfinished outputs start.
const DRAFT_PREFIX: &str = ".nuggets-";

/// A buffered output that appears under its name only on [`commit`](Self::commit).
///
/// Until then it is a hidden file in the same folder, which is deleted on drop, so a failed run leaves an earlier
/// result as it was. Devices and pipes are written directly. A name that ends in `.gz` is compressed.
///
/// ```
/// # use std::io::Write;
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("result.txt");
/// let mut output = nuggets_text::Output::create(&path)?;
/// writeln!(output, "done")?;
/// assert!(!path.exists());
/// output.commit()?;
/// assert!(path.exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "an output is discarded unless it is committed"]
pub struct Output {
    path: PathBuf,
    writer: BufWriter<Sink>,
    draft: Option<Draft>,
}

/// The file being written, and the name that it will take.
struct Draft {
    temporary: TempPath,
    destination: PathBuf,
}

impl Output {
    /// Starts an output, failing now if `path` cannot be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (file, draft) = open(path).map_err(|cause| Error::io(path, cause))?;
        let sink = if without_gz(path) == path {
            Sink::Plain(file)
        } else {
            Sink::Gzip(Box::new(GzEncoder::new(file, Compression::default())))
        };
        Ok(Self { path: path.into(), writer: BufWriter::with_capacity(64 << 10, sink), draft })
    }

    /// The path that the output was created with.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Flushes everything to the disk and moves the file into place.
    pub fn commit(self) -> Result<()> {
        let finish = || {
            let file = self.writer.into_inner()?.finish()?;
            if let Some(Draft { temporary, destination }) = self.draft {
                file.sync_all()?;
                temporary.persist(destination)?;
            }
            Ok(())
        };
        finish().map_err(|cause| Error::io(&self.path, cause))
    }

    fn with_path(&self, cause: io::Error) -> io::Error {
        io::Error::new(cause.kind(), Error::io(&self.path, cause))
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|cause| self.with_path(cause))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|cause| self.with_path(cause))
    }
}

fn open(path: &Path) -> io::Result<(File, Option<Draft>)> {
    let mut permissions = None;
    if path.exists() {
        // Opening also refuses a folder or a read-only file.
        let file = File::options().append(true).open(path)?;
        let metadata = file.metadata()?;
        // `/dev/stdout` may stand for a regular file, which the shell has open and we must not replace.
        let is_descriptor = ["/dev", "/dev/fd", "/proc/self/fd"].map(Path::new).contains(&folder_of(path));
        if is_descriptor || !metadata.is_file() {
            return Ok((file, None));
        }
        permissions = Some(metadata.permissions());
    } else if path.file_name().is_none() || path.to_string_lossy().ends_with(std::path::is_separator) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "expected the name of a file"));
    }
    let destination = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    // Unlike tempfile's own, `create_new` gives the permissions of any other new file.
    let draft = tempfile::Builder::new()
        .prefix(DRAFT_PREFIX)
        .make_in(folder_of(&destination), |path| File::create_new(path))?;
    let (file, temporary) = draft.into_parts();
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    Ok((file, Some(Draft { temporary, destination })))
}

enum Sink {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
}

impl Sink {
    fn finish(self) -> io::Result<File> {
        match self {
            Self::Plain(file) => Ok(file),
            Self::Gzip(encoder) => encoder.finish(),
        }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(file) => file,
            Self::Gzip(encoder) => encoder,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
