//! Where the time goes: kernels mark their phases, and a benchmark can record them.
//!
//! While nothing records, a mark costs one relaxed load.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

static RECORDING: AtomicBool = AtomicBool::new(false);
static PHASES: Mutex<Vec<Phase>> = Mutex::new(Vec::new());

/// A stretch of one thread's time.
#[derive(Clone, Copy, Debug)]
pub struct Phase {
    /// What the thread did.
    pub name: &'static str,
    /// Its index in the pool; 0 also stands for a thread outside it.
    pub thread: usize,
    /// When it began.
    pub start: Instant,
    /// How long it took.
    pub duration: Duration,
}

/// Marks a phase from now until it is dropped.
#[must_use = "the phase ends when this is dropped"]
pub struct Mark(Option<(&'static str, Instant)>);

/// Begins a phase on this thread. Phases should not nest, so that their times add up.
#[inline]
pub fn mark(name: &'static str) -> Mark {
    Mark(RECORDING.load(Ordering::Relaxed).then(|| (name, Instant::now())))
}

impl Drop for Mark {
    #[inline]
    fn drop(&mut self) {
        if let Some((name, start)) = self.0 {
            finish(name, start);
        }
    }
}

#[cold]
fn finish(name: &'static str, start: Instant) {
    let phase = Phase { name, thread: rayon::current_thread_index().unwrap_or(0), start, duration: start.elapsed() };
    phases().push(phase);
}

/// Runs `work`, and also returns the phases that ended meanwhile on any thread of the process.
pub fn record<R>(work: impl FnOnce() -> R) -> (R, Vec<Phase>) {
    RECORDING.store(true, Ordering::Relaxed);
    let result = work();
    RECORDING.store(false, Ordering::Relaxed);
    (result, std::mem::take(&mut phases()))
}

fn phases() -> MutexGuard<'static, Vec<Phase>> {
    PHASES.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_phases_inside_a_recording_are_kept() {
        drop(mark("before"));
        let ((), phases) = record(|| drop(mark("inside")));
        drop(mark("after"));
        assert_eq!(phases.iter().map(|phase| phase.name).collect::<Vec<_>>(), ["inside"]);
        assert!(record(|| ()).1.is_empty());
    }
}
