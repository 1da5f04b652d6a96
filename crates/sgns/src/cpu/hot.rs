//! Each thread's own copies of the most frequent rows.
//!
//! A row that every core writes spends its time travelling between their caches. So a thread works on a copy, and
//! after some uses of that copy adds what it has learned to the table and takes over what the others have. Counting
//! uses row by row bounds how many steps a row can miss, however frequent its word is.

use std::cell::Cell;
use std::hint::select_unpredictable;

use nuggets_core::Result;
use nuggets_simd::{Line, SharedRows, Simd};

use super::rows::{self, Row};
use crate::Plan;

/// How many windows before its use a row is prefetched.
const AHEAD: usize = 1;
/// The size of one thread's copies from one table.
const HOT_BYTES: usize = 2 << 20;
/// The most steps on a row that the other threads, together, may hold back. Many more would add up to an overshoot.
const HELD_BACK: usize = 32;

/// One thread's way to the rows of a table. The first rows are taken to be the most frequent.
pub struct HotRows<'a, S> {
    s: S,
    table: &'a SharedRows,
    to_write: bool,
    copies: SharedRows,
    /// The copies as they were when last merged.
    originals: SharedRows,
    uses_per_merge: usize,
    /// For each copy, the uses until its next merge. The other rows share one more entry, which never runs out.
    uses_left: Vec<Cell<usize>>,
}

impl<'a, S: Simd> HotRows<'a, S> {
    /// For one of `threads` that write the table. A lone thread needs no copies, and very many cannot afford them.
    pub fn new(s: S, table: &'a SharedRows, threads: usize) -> Result<Self> {
        let uses_per_merge = HELD_BACK.checked_div(threads.saturating_sub(1)).unwrap_or(0);
        let fitting = HOT_BYTES / (table.width() * size_of::<Line>());
        let hot = if uses_per_merge > 1 { fitting.min(table.height()) } else { 0 };
        let (copies, originals) = (SharedRows::zeros(hot, table.width())?, SharedRows::zeros(hot, table.width())?);
        let uses_left = (0..=hot).map(|row| Cell::new(usize::from(row == hot))).collect();
        Ok(Self { s, table, to_write: threads > 0, copies, originals, uses_per_merge, uses_left })
    }

    /// For a table that no thread writes.
    pub fn frozen(s: S, table: &'a SharedRows) -> Result<Self> {
        Self::new(s, table, 0)
    }

    /// The row of a word, for one step.
    #[inline(always)]
    pub fn row(&self, word: u32) -> Row<'_> {
        let (row, hot) = (word as usize, self.copies.height());
        let uses_left = &self.uses_left[row.min(hot)];
        if uses_left.get() == 0 {
            self.merge(row);
            uses_left.set(self.uses_per_merge);
        }
        uses_left.set(uses_left.get() - usize::from(row < hot));
        self.place(word)
    }

    /// In an input table, starts fetching the row that will soon come within `reach` of the window at `index`.
    #[inline(always)]
    pub fn prefetch_context(&self, plan: &Plan, index: usize, reach: usize) {
        if let Some(coming) = plan.get(index + reach + AHEAD) {
            self.prefetch(coming.word);
        }
    }

    /// In an output table, starts fetching the rows of a window soon after the one at `index`.
    #[inline(always)]
    pub fn prefetch_targets(&self, plan: &Plan, index: usize) {
        if let Some(coming) = plan.get(index + AHEAD) {
            self.prefetch(coming.word);
            for &word in coming.noise {
                self.prefetch(word);
            }
        }
    }

    /// Hands the table all that the copies still hold back.
    pub fn finish(&self) {
        (0..self.copies.height()).for_each(|row| self.merge(row));
    }

    #[inline(always)]
    fn prefetch(&self, word: u32) {
        rows::prefetch(self.s, self.place(word), self.to_write);
    }

    #[inline(always)]
    fn place(&self, word: u32) -> Row<'_> {
        select_unpredictable((word as usize) < self.copies.height(), &self.copies, self.table).row(word as usize)
    }

    /// A copy and its original start as zeros, so the first merge only fetches the row.
    #[inline(never)]
    fn merge(&self, row: usize) {
        let s = self.s;
        let lines = self.table.row(row).iter().zip(self.copies.row(row)).zip(self.originals.row(row));
        s.vectorized(
            #[inline(always)]
            || {
                for ((shared, copy), original) in lines {
                    let merged = shared.load(s) + (copy.load(s) - original.load(s));
                    shared.store(merged);
                    copy.store(merged);
                    original.store(merged);
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::Precision;
    use nuggets_simd::{Cpu, dispatch};

    use super::*;

    /// Two threads' views take turns to add 1 to a hot row and to a cold one.
    fn count_in_turns<S: Simd>(s: S) {
        let cold = HOT_BYTES / size_of::<Line>();
        let table = SharedRows::zeros(cold + 1, 1).unwrap();
        let views = [(); 2].map(|()| HotRows::new(s, &table, 2).unwrap());
        for steps in 0..1000 {
            for (word, may_miss) in [(0, 2 * HELD_BACK), (cold as u32, 0)] {
                let line = &views[steps % 2].row(word)[0];
                assert!(steps - line.get()[0] as usize <= may_miss);
                line.store(line.load(s) + 1.0);
            }
        }
        assert!(table.row(0)[0].get()[0] < 1000.0, "the copies hold steps back");
        views.iter().for_each(HotRows::finish);
        assert_eq!([0, cold].map(|row| table.row(row)[0].get()), [[1000.0; 16]; 2]);
    }

    #[test]
    fn copies_lag_by_a_bounded_number_of_steps_and_lose_none() {
        dispatch!(Cpu::new(Precision::F32).unwrap(), s => count_in_turns(s));
    }
}
