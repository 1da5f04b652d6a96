use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use nuggets_core::Result;
use nuggets_simd::{Cpu, SharedRow, SharedRows, Simd};

use super::hot::HotRows;
use crate::{Chunk, Draws, Entry, Hidden, Loss, Plan, Settings, Weights};

const MAX_PART: usize = 1024;
const MAX_TARGETS: usize = 1 << 14;
/// A stretch is at most one in so many of a thread's words, so the threads' learning rates stay close.
const STRETCHES: usize = 8;

/// How many words to plan at a time: few enough that the plan does not push rows out of the cache.
pub fn part_length(settings: &Settings) -> usize {
    (MAX_TARGETS / (1 + settings.noise_words(settings.mean_context()))).clamp(1, MAX_PART)
}

/// A plan, with its words turned into rows. Doing that in one loop keeps it out of the steps.
pub struct Part<'a, 'b> {
    /// The windows.
    pub entries: &'b [Entry],
    /// The input row of each kept word.
    pub inputs: &'b mut [SharedRow<'a>],
    /// The output row of each target.
    pub targets: &'b [SharedRow<'a>],
}

/// One thread's way of taking steps.
pub trait Stepper<'a> {
    /// Takes a step on each window.
    fn step_through(&mut self, part: Part<'a, '_>);

    /// The loss of all its predictions.
    fn loss(&self) -> Loss;
}

/// The threads that work through a chunk.
///
/// Each takes the next stretch of text when it is free. Stretches are long, so that threads work on different
/// documents with different words, and they shrink towards the end, so that all finish together.
pub struct Crew<'a> {
    cpu: &'a Cpu,
    chunk: Chunk<'a>,
    draws: Draws<'a, Cpu>,
    part: usize,
    /// For each thread, its input rows and its output rows.
    members: Vec<(HotRows<'a>, HotRows<'a>)>,
}

impl<'a> Crew<'a> {
    /// A crew that has not started.
    pub fn new(
        cpu: &'a Cpu,
        weights: &'a mut Weights<Cpu>,
        hidden: Hidden,
        chunk: Chunk<'a>,
        draws: Draws<'a, Cpu>,
    ) -> Result<Self> {
        let (settings, part) = (draws.settings, part_length(draws.settings));
        let threads = chunk.words.len().div_ceil(part).clamp(1, if settings.deterministic { 1 } else { cpu.threads() });
        let inputs = HotRows::deal(&mut weights.inputs, threads, settings.mean_context())?;
        let outputs = HotRows::deal(&mut weights.outputs, threads, hidden.vectors(settings))?;
        Ok(Self { cpu, chunk, draws, part, members: inputs.into_iter().zip(outputs).collect() })
    }

    /// The input table.
    pub fn inputs(&self) -> SharedRows<'a> {
        self.members[0].0.table()
    }

    /// Gives each thread a `stepper`, which must be `#[inline(always)]`, and adds up their losses.
    pub fn run<S: Simd, T: Stepper<'a>>(mut self, s: S, stepper: impl Fn() -> Result<T> + Sync) -> Result<Loss> {
        let members = std::mem::take(&mut self.members);
        let stretches =
            Stretches { words: self.chunk.words.len(), part: self.part, threads: members.len(), next: 0.into() };
        let is_crowded = members.len() > 1 && members.len() > Cpu::cores();
        let mut results: Vec<_> = members.iter().map(|_| Ok(Loss::default())).collect();
        self.cpu.for_each(
            s,
            members.into_iter().zip(&mut results),
            #[inline(always)]
            |(member, result)| match stepper() {
                Ok(stepper) => *result = Ok(self.work(s, member, stepper, &stretches, is_crowded)),
                Err(error) => *result = Err(error),
            },
        );
        let mut total = Loss::default();
        for loss in results {
            total += loss?;
        }
        Ok(total)
    }

    /// One thread's share of the chunk.
    #[inline(always)]
    fn work(
        &self,
        s: impl Simd,
        (mut inputs, mut outputs): (HotRows<'a>, HotRows<'a>),
        mut stepper: impl Stepper<'a>,
        stretches: &Stretches,
        is_crowded: bool,
    ) -> Loss {
        let (mut plan, mut input_rows, mut target_rows) = (Plan::default(), Vec::new(), Vec::new());
        inputs.open(s);
        outputs.open(s);
        while let Some(stretch) = stretches.take() {
            for start in stretch.clone().step_by(self.part) {
                plan.draw(self.draws, self.chunk, start..stretch.end.min(start + self.part));
                inputs.locate(&plan.kept, self.draws.rate(start), &mut input_rows);
                outputs.locate(&plan.targets, self.draws.rate(start), &mut target_rows);
                stepper.step_through(Part { entries: &plan.entries, inputs: &mut input_rows, targets: &target_rows });
                if is_crowded {
                    // Threads that take turns part by part miss each other's steps as they would with a core each.
                    std::thread::yield_now();
                }
                inputs.merge_due(s);
                outputs.merge_due(s);
            }
        }
        inputs.close(s);
        outputs.close(s);
        stepper.loss()
    }
}

/// Divides the words of a chunk among the threads, in whole parts.
struct Stretches {
    words: usize,
    part: usize,
    threads: usize,
    next: AtomicUsize,
}

impl Stretches {
    fn take(&self) -> Option<Range<usize>> {
        let end = |start: usize| {
            let length = ((self.words - start) / 2).min(self.words / STRETCHES) / self.threads;
            self.words.min(start + length.max(1).next_multiple_of(self.part))
        };
        let start = self.next.fetch_update(Relaxed, Relaxed, |start| (start < self.words).then(|| end(start))).ok()?;
        Some(start..end(start))
    }
}
