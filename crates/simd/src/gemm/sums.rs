use std::ops::Range;

use crate::{LANES, RowsMut, Simd, Vector};

/// A finished tile of a product: for some rows and blocks, a vector for each gate.
pub struct Sums<'a, S: Simd, const GATES: usize> {
    s: S,
    rows: Range<usize>,
    blocks: Range<usize>,
    lanes: &'a mut [[[f32; LANES]; GATES]],
}

impl<'a, S: Simd, const GATES: usize> Sums<'a, S, GATES> {
    #[inline(always)]
    pub(super) fn new(s: S, rows: Range<usize>, blocks: Range<usize>, lanes: &'a mut [[f32; LANES]]) -> Self {
        let lanes = &mut lanes.as_chunks_mut().0[..rows.len() * blocks.len()];
        Self { s, rows, blocks, lanes }
    }

    /// Replaces the sums by `change(row, block, sums)`, which must be `#[inline(always)]`.
    ///
    /// A long chain of dependent operations is faster as two passes, since the CPU then overlaps several rows.
    #[inline(always)]
    pub fn map(&mut self, mut change: impl FnMut(usize, usize, [Vector<S>; GATES]) -> [Vector<S>; GATES]) {
        let (mut row, mut block) = (self.rows.start, self.blocks.start);
        for lanes in &mut *self.lanes {
            let mut sums = [self.s.splat(0.0); GATES];
            for (sum, lanes) in sums.iter_mut().zip(&*lanes) {
                *sum = self.s.load(lanes);
            }
            for (sum, lanes) in change(row, block, sums).into_iter().zip(lanes) {
                *lanes = sum.to_array();
            }
            (row, block) = if block + 1 == self.blocks.end { (row + 1, self.blocks.start) } else { (row, block + 1) };
        }
    }

    /// Calls `finish(row, block, sums)`, which must be `#[inline(always)]`.
    #[inline(always)]
    pub fn for_each(mut self, mut finish: impl FnMut(usize, usize, [Vector<S>; GATES])) {
        self.map(
            #[inline(always)]
            |row, block, sums| {
                finish(row, block, sums);
                sums
            },
        );
    }
}

impl<S: Simd> Sums<'_, S, 1> {
    /// Writes the sums to their place in `out`, or adds them to what is there.
    #[inline(always)]
    pub fn write(self, out: &mut RowsMut, add: bool) {
        let (s, mut sums) = (self.s, self.lanes.as_flattened());
        let columns = self.blocks.start * LANES..out.width().min(self.blocks.end * LANES);
        let mut out = out.reborrow().rows(self.rows).columns(columns);
        for row in 0..out.height() {
            let (whole, rest) = out.row_mut(row).as_chunks_mut::<LANES>();
            let row_sums;
            (row_sums, sums) = sums.split_at(self.blocks.len());
            for (target, sum) in whole.iter_mut().zip(row_sums) {
                *target = if add { (s.load(target) + s.load(sum)).to_array() } else { *sum };
            }
            if let Some(sum) = row_sums.get(whole.len()) {
                (if add { s.load(rest) + s.load(sum) } else { s.load(sum) }).store(rest);
            }
        }
    }
}
