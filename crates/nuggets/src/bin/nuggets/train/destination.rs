//! Where a model goes, and the files that stand beside it until its run is finished.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nuggets::Checkpoint;
use nuggets::model::Trained;
use nuggets::text::Output;

pub enum Destination {
    File {
        model: PathBuf,
        /// What `--resume` goes on from.
        state: PathBuf,
        /// Takes the model of a stopped run, when an earlier file has the model's name.
        unfinished: PathBuf,
    },
    /// A device or a pipe, which nothing can stand beside.
    Stream(Output),
}

impl Destination {
    /// Fails now if `path` cannot take a model.
    pub fn new(path: &Path) -> Result<Self> {
        ensure!(
            path.extension().is_none_or(|end| !end.eq_ignore_ascii_case("gz")),
            "a model is read in place, so it cannot be gzipped"
        );
        // A file's draft is dropped again, since a kill would leave it behind.
        let trial = Output::create(path)?;
        if path.exists() && !path.is_file() {
            return Ok(Self::Stream(trial));
        }
        let real = if path.is_symlink() { fs::canonicalize(path).unwrap_or(path.into()) } else { path.into() };
        let [state, unfinished] = [".resume", ".unfinished"].map(|suffix| {
            let mut name = real.clone().into_os_string();
            name.push(suffix);
            name.into()
        });
        Ok(Self::File { model: path.into(), state, unfinished })
    }

    pub fn state(&self) -> Option<&Path> {
        match self {
            Self::File { state, .. } => Some(state),
            Self::Stream(_) => None,
        }
    }

    /// Writes the model, and returns where. That of a stopped run takes the place of no file but the same run's.
    pub fn keep(self, trained: &Trained) -> Result<PathBuf> {
        let (model, state, unfinished) = match self {
            Self::File { model, state, unfinished } => (model, state, unfinished),
            Self::Stream(out) => return write(&trained.checkpoint, out),
        };
        let is_superseded = |path: &Path| Checkpoint::open(path).is_ok_and(|other| trained.supersedes(&other));
        // An empty file, such as `mktemp` makes, holds nothing to lose.
        let is_free = || !fs::metadata(&model).is_ok_and(|file| file.len() > 0) || is_superseded(&model);
        if !trained.is_finished() {
            return write(&trained.checkpoint, Output::create(if is_free() { &model } else { &unfinished })?);
        }
        let written = write(&trained.checkpoint, Output::create(model)?)?;
        // The model is safe, so a leftover that cannot be removed is no failure.
        let _ = fs::remove_file(state);
        if is_superseded(&unfinished) {
            let _ = fs::remove_file(unfinished);
        }
        Ok(written)
    }
}

fn write(checkpoint: &Checkpoint, mut out: Output) -> Result<PathBuf> {
    let path = out.path().into();
    checkpoint.write(&mut out)?;
    out.commit()?;
    Ok(path)
}
