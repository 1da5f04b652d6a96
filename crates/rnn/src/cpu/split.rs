//! How many threads a batch gets, and what each of them shares with the others.

use std::fmt;

use nuggets_core::Ragged;
use nuggets_simd::gemm::TILE_ROWS;
use nuggets_simd::{Cpu, blocks};

use super::plan::Plan;
use crate::Config;

/// Words of recurrent weights that a thread can expect to find in the last-level cache.
const CACHED_WORDS: usize = 1_500_000;
/// From this many sequences on, a step takes so long that weights can come from further away meanwhile.
const WIDE_BATCH: usize = 32;

/// How the CPU divides a layer's recurrence between its threads.
///
/// The batch is dealt into groups. One direction of one group is a *shard*, which waits for no other. Where shards
/// would be too few or too thin, or their weights too large for the cache together, a *team* of threads shares each step of a
/// shard, by units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split {
    /// Groups of sequences.
    pub groups: usize,
    /// Shards that run at the same time.
    pub at_once: usize,
    /// The most threads that share a step.
    pub team: usize,
    /// The recurrent weights that a row meets in a step, in 32-bit words.
    step_words: usize,
    width: usize,
}

impl Split {
    /// The split that `cpu` uses for this batch.
    pub fn of(cpu: &Cpu, config: Config, batch: &Ragged) -> Self {
        Self::new(&repaid(cpu, config, batch), config, batch.sequences())
    }

    pub(super) fn new(cpu: &Cpu, config: Config, sequences: usize) -> Self {
        let (threads, directions, width) = (cpu.threads(), config.directions.count(), blocks(config.hidden));
        let step_words = config.cell.gates() * config.hidden * config.hidden / cpu.operands_per_word();
        let to_fit_the_cache = if sequences < WIDE_BATCH { step_words.div_ceil(CACHED_WORDS) } else { 1 };
        let to_fill_tiles = threads.div_ceil(directions * (sequences / TILE_ROWS).max(1));
        let useful = Cpu::threads_worth(step_words * TILE_ROWS);
        let at_once = threads / to_fit_the_cache.max(to_fill_tiles.min(useful)).clamp(1, threads);
        // Every thread gets the same number of shards.
        let groups = sequences.min(if at_once.is_multiple_of(directions) { at_once / directions } else { at_once });
        let at_once = at_once.min(groups * directions).max(1);
        Self { groups, at_once, team: threads / at_once, step_words, width }
    }

    /// The blocks of units that each thread takes in a step of so many rows. Fewer rows than a tile has are no faster.
    #[inline(always)]
    pub(super) fn blocks_each(&self, rows: usize) -> usize {
        if self.team == 1 {
            return self.width;
        }
        self.width.div_ceil(self.team.min(Cpu::threads_worth(self.step_words * rows.max(TILE_ROWS))))
    }

    /// The share of `threads` that the recurrence keeps busy, counted in rows times units, with no time for waiting.
    pub fn balance(&self, config: Config, batch: &Ragged, threads: usize) -> f64 {
        let (mut plan, directions) = (Plan::default(), config.directions.count());
        plan.draw(batch, self.groups);
        let mut finish_times = vec![0; self.at_once];
        for group in plan.groups().iter().flat_map(|group| std::iter::repeat_n(group, directions)) {
            let first_free = finish_times.iter_mut().min().expect("at least one shard runs");
            *first_free += group.steps.ranges().map(|rows| rows.len() * self.blocks_each(rows.len())).sum::<usize>();
        }
        let longest = finish_times.into_iter().fold(1, usize::max);
        (batch.tokens() * directions * self.width) as f64 / (longest * threads) as f64
    }
}

impl fmt::Display for Split {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "groups {}, shards at once {}, team {}", self.groups, self.at_once, self.team)
    }
}

/// The device, with only the threads that a pass over this batch repays.
pub fn repaid(cpu: &Cpu, config: Config, batch: &Ragged) -> Cpu {
    // A gate's squashing takes as long as about this many multiplies.
    const SQUASHING: usize = 128;
    let per_token = config.bias_width() * ((config.input + config.hidden) / cpu.operands_per_word() + SQUASHING);
    cpu.for_work(per_token.saturating_mul(batch.tokens().max(TILE_ROWS)))
}
