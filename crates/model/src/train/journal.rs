//! The file from which a stopped or killed run goes on.
//!
//! Training waits only while the state is copied to the operating system. A thread then sees it onto the disk and into
//! its place, so the file always holds one whole state.

use std::io::Write;
use std::path::Path;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use bytemuck::cast_slice;
use nuggets_text::Output;
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::learner::{Learner, Position};
use super::selection::{History, Selection};
use super::{Progress, Recovery};
use crate::tensors::{self, Entry, Kind, Tensors};
use crate::{Error, Kernels, Result};

const SAVED_RUN: Kind = Kind { name: "saved run", key: "nuggets.run" };
/// Another release may compute other numbers, so it does not take a run over.
const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// Training goes on for at least this many times as long as a save took. Only very short epochs are passed over.
const WORK_PER_SAVE: u32 = 20;

#[derive(Serialize, Deserialize)]
struct Record {
    release: String,
    identity: Identity,
    hardware: String,
    position: Position,
    history: History,
}

/// A run that is to be continued.
pub struct Saved {
    record: Record,
    tensors: Tensors,
}

impl Saved {
    /// Fails, with every difference, unless the file is from this very run.
    pub fn open(path: &Path, identity: &Identity, report: &mut impl FnMut(Progress)) -> Result<Self> {
        #[derive(Deserialize)]
        struct Maker {
            release: String,
        }
        let tensors = Tensors::open(SAVED_RUN, path)?;
        let refuse = |cause: String| Err(Error::file(path, format!("cannot resume: that run had {cause}")));
        let Maker { release } = tensors.metadata()?;
        if release != RELEASE {
            return refuse(format!("nuggets {} (now {RELEASE})", release.escape_debug()));
        }
        let record: Record = tensors.metadata()?;
        let differences = identity.differences(&record.identity);
        if !differences.is_empty() {
            return refuse(differences.join(", "));
        }
        report(Progress::Resuming { epochs: record.history.epochs.len(), hardware: &record.hardware });
        Ok(Self { record, tensors })
    }

    pub fn restore<D: Kernels>(self, learner: &mut Learner<D>, selection: &mut Selection<D>) -> Result<()> {
        let Self { record: Record { position, history, .. }, tensors } = self;
        if !(0.0..1.0).contains(&history.threshold) {
            return Err(tensors.damaged(format!("its threshold is {}", history.threshold)));
        }
        learner.restore(position, history.epochs.len(), &tensors).map_err(|error| tensors.blame(error))?;
        for (name, values) in &mut selection.weights {
            *values = tensors.matrix(&best(name), values.dim().into())?;
        }
        selection.history = history;
        Ok(())
    }
}

fn best(name: &str) -> String {
    format!("best.{name}")
}

/// Saves a run's state from time to time.
pub struct Journal<'a> {
    path: &'a Path,
    identity: &'a Identity,
    hardware: &'a str,
    due: Instant,
    committing: Option<JoinHandle<nuggets_text::Result<()>>>,
    /// Whether the file holds this run.
    is_ours: bool,
}

impl<'a> Journal<'a> {
    /// Fails now if `path` cannot be written.
    pub fn new(path: &'a Path, identity: &'a Identity, recovery: &Recovery<'a>) -> Result<Self> {
        drop(Output::create(path)?);
        let Recovery { hardware, resume: is_ours, .. } = *recovery;
        Ok(Self { path, identity, hardware, due: Instant::now(), committing: None, is_ours })
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.due && self.committing.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// Starts to replace the saved state. A failure is only reported: a disk too full for it may yet hold the model.
    pub fn save<D: Kernels>(
        &mut self,
        device: &D,
        learner: &Learner<D>,
        selection: &Selection<D>,
        report: &mut impl FnMut(Progress),
    ) {
        self.settle(report);
        let start = Instant::now();
        match self.draft(device, learner, selection) {
            Ok(draft) => self.committing = Some(thread::spawn(|| draft.commit())),
            Err(error) => report(Progress::NotSaved(&error)),
        }
        self.due = Instant::now() + WORK_PER_SAVE * start.elapsed();
    }

    /// Waits until the latest state is in its place.
    pub fn settle(&mut self, report: &mut impl FnMut(Progress)) {
        match self.committing.take().map(|thread| thread.join().expect("a commit does not panic")) {
            Some(Ok(())) => self.is_ours = true,
            Some(Err(error)) => report(Progress::NotSaved(&error.into())),
            None => {}
        }
    }

    /// Deletes the state of a run that it is no use to continue.
    pub fn discard(self) {
        if self.is_ours {
            // The run has failed already, and that error is the one to tell.
            let _ = std::fs::remove_file(self.path);
        }
    }

    fn draft<D: Kernels>(&self, device: &D, learner: &Learner<D>, selection: &Selection<D>) -> Result<Output> {
        let record = Record {
            release: RELEASE.into(),
            identity: self.identity.clone(),
            hardware: self.hardware.into(),
            position: learner.position,
            history: selection.history.clone(),
        };
        let matrices = learner.matrices();
        let entries: Vec<_> = (matrices.iter().map(|(name, matrix)| Entry::new::<D::Scalar>(name, &matrix.shape())))
            .chain(selection.weights.iter().map(|(name, values)| Entry::new::<D::Scalar>(best(name), values.shape())))
            .collect();
        let failed = |cause| nuggets_text::Error::io(self.path, cause);
        let (mut out, mut host) = (Output::create(self.path)?, Vec::new());
        tensors::write_index(&tensors::index(SAVED_RUN, &record, entries.iter()), &mut out).map_err(failed)?;
        for (_, matrix) in matrices {
            host.resize(matrix.rows() * matrix.columns(), D::Scalar::default());
            device.read(matrix.buffer(), &mut host)?;
            out.write_all(cast_slice(&host)).map_err(failed)?;
        }
        for (_, values) in &selection.weights {
            out.write_all(cast_slice(values.as_slice().expect("standard layout"))).map_err(failed)?;
        }
        Ok(out)
    }
}
