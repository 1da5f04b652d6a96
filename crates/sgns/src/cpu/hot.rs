//! Each thread's own copies of the most frequent rows.
//!
//! A row that every core writes spends its time travelling between their caches. So a thread works on a copy, and
//! between two parts of the text it merges the copies that it has used enough: it adds what it has learned to the
//! table, and takes over what the others have. Where the others have taken many steps on a row meanwhile, all have been
//! correcting the same error, and the sum would overshoot. Then only a share is added, at the least that of a mean.

use std::hint::select_unpredictable;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use nuggets_core::Result;
use nuggets_simd::{SharedRow, SharedRows, Simd};

use super::Table;
use crate::crowd::UNSEEN_RATE;

/// How many rows each of two threads copies. Nearly all collisions are on these, and a copy that lags learns a little
/// worse. With more threads a row's share of its steps shrinks, which only the very first rows can afford.
const HOT_ROWS: usize = 128;
/// A copy is merged when the learning rates of the steps that it misses are expected to add up to this.
const MERGE_AT: f32 = UNSEEN_RATE / 2.0;
/// Among more than two threads a correction arrives several merges late, and a larger one would make the row swing.
const UNSEEN_RATE_OF_MANY: f32 = UNSEEN_RATE / 8.0;
/// The most uses of a copy that wait for a merge, however low the rate.
const MAX_USES: u32 = 256;
/// How many merges before its own a row is prefetched.
const AHEAD: usize = 2;

/// One thread's way to the rows of a table. The first rows are taken to be the most frequent.
pub struct HotRows<'a> {
    table: SharedRows<'a>,
    hot: usize,
    /// The copies, and after them their values at the last merge.
    copies: SharedRows<'a>,
    others: usize,
    /// How many steps one use of a row stands for.
    steps_per_use: f32,
    /// The learning rates of one use, added up.
    rate_per_use: f32,
    /// For each copy, the uses since its last merge. The other rows share one more entry.
    uses: Vec<u32>,
    /// For each row, how many uses all threads have merged into the table. It wraps around.
    merged: Arc<[AtomicU32]>,
    /// For each copy, that count at its last merge.
    seen: Vec<u32>,
    /// The copies to merge next.
    due: Vec<u32>,
}

impl<'a> HotRows<'a> {
    /// One for each of so many `threads`. A lone thread needs no copies.
    pub fn deal(table: &'a mut Table, threads: usize, steps_per_use: usize) -> Result<Vec<Self>> {
        let (width, others) = (table.width(), threads - 1);
        let hot = HOT_ROWS.checked_div(others).unwrap_or(0).min(table.lines.len() / width);
        table.copies.reserve(threads * 2 * hot * width)?;
        let (mut room, table) = (&mut *table.copies, SharedRows::new(&mut table.lines, width));
        let merged: Arc<[_]> = (0..hot).map(|_| AtomicU32::new(0)).collect();
        let deal = |_| {
            let copies = room.split_off_mut(..2 * hot * width).expect("the room is reserved");
            Self {
                table,
                hot,
                copies: SharedRows::new(copies, width),
                others,
                steps_per_use: steps_per_use as f32,
                rate_per_use: 0.0,
                uses: vec![0; hot + 1],
                merged: merged.clone(),
                seen: vec![0; hot],
                due: Vec::new(),
            }
        };
        Ok((0..threads).map(deal).collect())
    }

    /// The table, without the copies.
    pub fn table(&self) -> SharedRows<'a> {
        self.table
    }

    /// Fills the copies.
    #[inline(always)]
    pub fn open(&mut self, s: impl Simd) {
        for row in 0..self.hot {
            let [shared, copy, original] = self.versions(row);
            self.seen[row] = self.merged[row].load(Relaxed);
            for line in 0..shared.lines() {
                let value = shared.load(s, line);
                copy.store(line, value);
                original.store(line, value);
            }
        }
    }

    /// Replaces `rows` with the row of each word, for a step at about this learning rate, which never rises.
    pub fn locate(&mut self, words: &[u32], rate: f64, rows: &mut Vec<SharedRow<'a>>) {
        let Self { table, hot, copies, .. } = *self;
        rows.clear();
        rows.extend(
            words
                .iter()
                .map(move |&word| select_unpredictable((word as usize) < hot, copies, table).row(word as usize)),
        );
        if hot == 0 {
            return;
        }
        self.rate_per_use = self.steps_per_use * rate as f32;
        let limit = ((MERGE_AT / (self.rate_per_use * self.others as f32)) as u32).clamp(1, MAX_USES);
        self.due.resize(words.len(), 0);
        let (uses, due, mut len) = (&mut self.uses[..=hot], &mut self.due[..], 0);
        for &word in words {
            let uses = &mut uses[hot.min(word as usize)];
            *uses = uses.wrapping_add(1);
            due[len] = word;
            len += usize::from((*uses == limit) & ((word as usize) < hot));
        }
        self.due.truncate(len);
    }

    /// Merges the copies that the last words have used enough.
    #[inline(always)]
    pub fn merge_due(&mut self, s: impl Simd) {
        for index in 0..self.due.len() + AHEAD {
            if let Some(&coming) = self.due.get(index) {
                let [shared, _, original] = self.versions(coming as usize);
                shared.prefetch(s);
                original.prefetch(s);
            }
            if let Some(index) = index.checked_sub(AHEAD) {
                self.merge(s, self.due[index] as usize);
            }
        }
        self.due.clear();
    }

    /// Hands the table all that the copies still hold back.
    #[inline(always)]
    pub fn close(mut self, s: impl Simd) {
        self.due = (0..self.hot as u32).filter(|&row| self.uses[row as usize] > 0).collect();
        self.merge_due(s);
    }

    #[inline(always)]
    fn merge(&mut self, s: impl Simd, row: usize) {
        // Like a lost step, a lost count does little harm, and a locked addition would wait for every store before it.
        let (own, before) = (std::mem::take(&mut self.uses[row]), self.merged[row].load(Relaxed));
        // Threads that began together have steps still to merge. Without those, their shares would be 1, 1/2, 1/3...
        let pending = own as f32 * (self.others - 1) as f32;
        let unseen = (before.wrapping_sub(self.seen[row]) as i32 as f32).max(pending);
        self.seen[row] = before.wrapping_add(own);
        self.merged[row].store(self.seen[row], Relaxed);

        let mean = own as f32 / (own as f32 + unseen);
        let bearable = if self.others == 1 { UNSEEN_RATE } else { UNSEEN_RATE_OF_MANY };
        let share = s.splat((bearable / (unseen * self.rate_per_use)).max(mean).min(1.0));
        let [shared, copy, original] = self.versions(row);
        for line in 0..shared.lines() {
            let merged = (copy.load(s, line) - original.load(s, line)).mul_add(share, shared.load(s, line));
            shared.store(line, merged);
            copy.store(line, merged);
            original.store(line, merged);
        }
    }

    /// The row in the table, its copy, and that copy at its last merge.
    #[inline(always)]
    fn versions(&self, row: usize) -> [SharedRow<'a>; 3] {
        [self.table.row(row), self.copies.row(row), self.copies.row(self.hot + row)]
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::Precision;
    use nuggets_simd::{Cpu, dispatch};

    use super::*;
    use crate::Tables;

    /// Threads take turns to move a hot row and a cold one by `step`, `uses` times a turn. Returns where they end.
    fn take_turns(threads: usize, uses: usize, rate: f64, step: impl Fn(f32) -> f32) -> [f32; 2] {
        let cpu = Cpu::new(Precision::F32).unwrap();
        let (mut table, mut rows) = (cpu.table([HOT_ROWS + 1, 1, 1], |_, _| 5.0).unwrap(), Vec::new());
        let mut views = HotRows::deal(&mut table, threads, 1).unwrap();
        dispatch!(cpu, s => {
            views.iter_mut().for_each(|view| view.open(s));
            for turn in 0..50 * threads {
                let view = &mut views[turn % threads];
                view.merge_due(s);
                view.locate(&[0, HOT_ROWS as u32].repeat(uses), rate, &mut rows);
                rows.iter().for_each(|row| row.store(0, row.load(s, 0) + step(row.load(s, 0).to_array()[0])));
            }
            views.into_iter().for_each(|view| view.close(s));
        });
        [0, HOT_ROWS].map(|row| table.lines()[row][0])
    }

    #[test]
    fn copies_that_miss_few_steps_lose_none() {
        assert_eq!(take_turns(2, 3, 0.025, |_| 1.0), [5.0 + 300.0; 2]);
    }

    #[test]
    fn copies_that_begin_together_do_not_overshoot() {
        let cpu = Cpu::new(Precision::F32).unwrap();
        for threads in [2, 4, 16, 64] {
            let (mut table, mut rows) = (cpu.table([HOT_ROWS, 1, 1], |_, _| 0.0).unwrap(), Vec::new());
            let mut views = HotRows::deal(&mut table, threads, 1).unwrap();
            dispatch!(cpu, s => {
                for view in &mut views {
                    view.open(s);
                    view.locate(&[0; 200], 0.025, &mut rows);
                    rows[0].store(0, s.splat(1.0));
                }
                views.into_iter().for_each(|view| view.close(s));
            });
            // All made the same correction, and twice that would leave the error as large as it was.
            let merged = table.lines()[0][0];
            assert!((1.0..=1.5).contains(&merged), "{threads} threads: {merged}");
        }
    }

    #[test]
    fn copies_that_all_correct_the_same_error_do_not_overshoot() {
        for threads in [2, 4, 16, 64] {
            let [hot, cold] = take_turns(threads, 200, 0.025, |value| -0.01 * value);
            assert!(hot.abs() < 1e-3 && cold.abs() < 1e-3, "{threads} threads: {hot}");
        }
    }
}
