use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use nuggets_core::Result;
use nuggets_simd::{Cpu, Simd};

use crate::{Chunk, Draws, Loss, Plan, Settings};

const MAX_PART: usize = 4096;
const MAX_NOISE_WORDS: usize = 1 << 15;

/// How many words to plan at a time: few enough that the plan does not push rows out of the cache.
pub fn part_length(settings: &Settings) -> usize {
    (MAX_NOISE_WORDS / settings.noise_words(2 * settings.window)).clamp(1, MAX_PART)
}

/// The threads that work through a chunk. Each takes the next part when it is free, whatever the documents' lengths.
pub struct Crew<'a> {
    cpu: &'a Cpu,
    chunk: Chunk<'a>,
    draws: Draws<'a, Cpu>,
    next_word: AtomicUsize,
}

impl<'a> Crew<'a> {
    /// A crew that has not started.
    pub fn new(cpu: &'a Cpu, chunk: Chunk<'a>, draws: Draws<'a, Cpu>) -> Self {
        Self { cpu, chunk, draws, next_word: AtomicUsize::new(0) }
    }

    /// How many threads will work.
    pub fn threads(&self) -> usize {
        let parts = self.chunk.words.len().div_ceil(part_length(self.draws.settings));
        if self.draws.settings.deterministic { 1 } else { parts.clamp(1, self.cpu.threads()) }
    }

    /// Runs `work`, which must be `#[inline(always)]`, once on each thread, and adds up the losses.
    pub fn run<S: Simd>(&self, s: S, work: impl Fn() -> Result<Loss> + Sync) -> Result<Loss> {
        let results = Mutex::new(Vec::with_capacity(self.threads()));
        self.cpu.for_each(
            s,
            0..self.threads(),
            #[inline(always)]
            |_| {
                let result = work();
                results.lock().unwrap_or_else(PoisonError::into_inner).push(result);
            },
        );
        let mut total = Loss::default();
        for loss in results.into_inner().unwrap_or_else(PoisonError::into_inner) {
            total += loss?;
        }
        Ok(total)
    }

    /// Takes the next part and draws its windows, or returns false if there is none.
    pub fn draw_next(&self, plan: &mut Plan) -> bool {
        let length = part_length(self.draws.settings);
        let start = self.next_word.fetch_add(length, Ordering::Relaxed);
        let part = start..self.chunk.words.len().min(start + length);
        if part.is_empty() {
            return false;
        }
        plan.draw(self.draws, self.chunk, part);
        true
    }
}
