//! Matrices as kernels see them: rows of 16-lane blocks, the last of which may be short.
//!
//! A window is a pointer, not a slice, so that threads can each borrow some columns of the same rows.

use std::marker::PhantomData;
use std::ops::Range;

use nuggets_core::Matrix;

use crate::{Cpu, LANES, Prefetcher, Simd, Vector};

/// Values in a band of [`RowsMut::light_bands`]: enough to be worth waking a thread for.
const LIGHT_BAND: usize = 1 << 15;

/// A rectangle of a row-major matrix, borrowed as a shared or a mutable slice would be.
#[derive(Clone, Copy)]
pub struct Window<Slice> {
    /// For each row, the `width` values at `start + row * stride` are borrowed. Mutable rows never overlap.
    start: *mut f32,
    stride: usize,
    rows: usize,
    width: usize,
    borrow: PhantomData<Slice>,
}

// SAFETY: a window gives the access that its slice would.
unsafe impl<Slice: Send> Send for Window<Slice> {}
// SAFETY: as above.
unsafe impl<Slice: Sync> Sync for Window<Slice> {}

/// A window on a matrix, for reading.
pub type Rows<'a> = Window<&'a [f32]>;
/// A window on a matrix, for reading and writing.
pub type RowsMut<'a> = Window<&'a mut [f32]>;

impl<'a> From<&'a Matrix<Cpu>> for Rows<'a> {
    fn from(matrix: &'a Matrix<Cpu>) -> Self {
        Self::new(matrix.as_slice(), matrix.columns(), matrix.shape())
    }
}

impl<'a> From<&'a mut Matrix<Cpu>> for RowsMut<'a> {
    fn from(matrix: &'a mut Matrix<Cpu>) -> Self {
        let shape = matrix.shape();
        Self::new(matrix.as_mut_slice(), shape[1], shape)
    }
}

impl Default for RowsMut<'_> {
    fn default() -> Self {
        Self::new(&mut [], 0, [0, 0])
    }
}

impl<Slice> Window<Slice> {
    #[inline(always)]
    fn over(values: *mut [f32], stride: usize, [rows, width]: [usize; 2]) -> Self {
        assert!(width <= stride && rows.saturating_mul(stride) <= values.len());
        Self { start: values.cast(), stride, rows, width, borrow: PhantomData }
    }

    /// Some rows and columns, with a borrow that the caller must justify.
    #[inline(always)]
    fn part<Other>(&self, rows: Range<usize>, columns: Range<usize>) -> Window<Other> {
        assert!(rows.start <= rows.end && rows.end <= self.rows);
        assert!(columns.start <= columns.end && columns.end <= self.width);
        let start = self.start.wrapping_add(rows.start * self.stride + columns.start);
        let (rows, width) = (rows.end - rows.start, columns.end - columns.start);
        Window { start, stride: self.stride, rows, width, borrow: PhantomData }
    }

    #[inline(always)]
    fn raw_row(&self, row: usize) -> *mut [f32] {
        assert!(row < self.rows);
        std::ptr::slice_from_raw_parts_mut(self.start.wrapping_add(row * self.stride), self.width)
    }

    #[inline(always)]
    fn raw_operands<S: Simd>(&self, row: usize, block: usize) -> *mut [f32] {
        let words = LANES / S::PER_WORD;
        assert!(block < self.width / words);
        std::ptr::slice_from_raw_parts_mut(self.raw_row(row).cast::<f32>().wrapping_add(block * words), words)
    }

    /// The number of rows.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// Some of the rows.
    #[inline(always)]
    #[must_use]
    pub fn rows(self, rows: Range<usize>) -> Self {
        self.part(rows, 0..self.width)
    }

    /// Some of the columns.
    #[inline(always)]
    #[must_use]
    pub fn columns(self, columns: Range<usize>) -> Self {
        self.part(0..self.rows, columns)
    }

    /// The top left corner. Windows that are cut to the same size share their bounds checks.
    #[inline(always)]
    #[must_use]
    pub fn corner(self, rows: usize, width: usize) -> Self {
        self.part(0..rows, 0..width)
    }

    /// Splits off the first `count` rows, or as many as are left.
    #[inline(always)]
    pub fn take_rows(&mut self, count: usize) -> Self {
        let taken: Self = self.part(0..count.min(self.rows), 0..self.width);
        *self = self.part(taken.rows..self.rows, 0..self.width);
        taken
    }

    /// Splits off the first `count` columns, or as many as are left.
    #[inline(always)]
    pub fn take_columns(&mut self, count: usize) -> Self {
        let taken: Self = self.part(0..self.rows, 0..count.min(self.width));
        *self = self.part(0..self.rows, taken.width..self.width);
        taken
    }

    /// The same window, for reading.
    #[inline(always)]
    pub fn shared(&self) -> Rows<'_> {
        self.part(0..self.rows, 0..self.width)
    }

    /// One block of a row, with zeros past the row's end.
    #[inline(always)]
    pub fn load<S: Simd>(&self, s: S, row: usize, block: usize) -> Vector<S> {
        s.load_block(self.shared().row(row), block)
    }

    /// The same block of several gates, which stand `width` blocks apart in a row.
    #[inline(always)]
    pub fn load_gates<S: Simd, const GATES: usize>(
        &self,
        s: S,
        row: usize,
        block: usize,
        width: usize,
    ) -> [Vector<S>; GATES] {
        assert!(width.saturating_mul(GATES - 1).saturating_add(block) < self.width / LANES);
        let (blocks, mut gates) = (self.raw_row(row).cast::<[f32; LANES]>(), [s.splat(0.0); GATES]);
        for (index, gate) in gates.iter_mut().enumerate() {
            // SAFETY: the last gate's block is inside the row, which is borrowed.
            *gate = s.load(unsafe { &*blocks.add(index * width + block) });
        }
        gates
    }

    /// One block of a row that was written by [`store_operands`](RowsMut::store_operands).
    #[inline(always)]
    pub fn load_operands<S: Simd>(&self, s: S, row: usize, block: usize) -> Vector<S> {
        // SAFETY: the block is inside a row, which is borrowed.
        Vector::new(s, s.load_operands(unsafe { &*self.raw_operands::<S>(row, block) }))
    }

    /// A handle that asks the cache for this window's blocks without borrowing it.
    #[inline(always)]
    pub fn prefetcher(&self) -> Prefetcher {
        Prefetcher::new(self.start, self.stride)
    }
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub(crate) fn new(values: &'a [f32], stride: usize, shape: [usize; 2]) -> Self {
        Self::over(std::ptr::from_ref(values).cast_mut(), stride, shape)
    }

    /// The first row, so many times.
    #[inline(always)]
    #[must_use]
    pub fn repeated(self, rows: usize) -> Self {
        Self { stride: 0, rows, ..self.rows(0..1) }
    }

    /// One row.
    #[inline(always)]
    pub fn row(self, row: usize) -> &'a [f32] {
        // SAFETY: the row is borrowed for reading.
        unsafe { &*self.raw_row(row) }
    }
}

impl<'a> RowsMut<'a> {
    #[inline(always)]
    pub(crate) fn new(values: &'a mut [f32], stride: usize, shape: [usize; 2]) -> Self {
        Self::over(values, stride, shape)
    }

    /// A second window on the same rows, `columns` further right.
    ///
    /// # Safety
    /// The values there must be borrowed, and no value may be reached through both windows.
    #[inline(always)]
    pub(crate) unsafe fn alias<'b>(&self, columns: usize) -> RowsMut<'b> {
        Window { start: self.start.wrapping_add(columns), ..self.part(0..self.rows, 0..self.width) }
    }

    /// The same window, for a shorter time.
    #[inline(always)]
    pub fn reborrow(&mut self) -> RowsMut<'_> {
        self.part(0..self.rows, 0..self.width)
    }

    /// One row, for writing.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        // SAFETY: the row is borrowed for writing, and the window for as long as the result lives.
        unsafe { &mut *self.raw_row(row) }
    }

    /// Writes one block of a row, up to the row's end.
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, row: usize, block: usize, vector: Vector<S>) {
        let row = self.row_mut(row);
        match row.as_chunks_mut().0.get_mut(block) {
            Some(lanes) => *lanes = vector.to_array(),
            None => vector.s().store_part(vector.raw, &mut row[block * LANES..]),
        }
    }

    /// Adds to one block of a row.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, row: usize, block: usize, vector: Vector<S>) {
        self.store(row, block, self.load(vector.s(), row, block) + vector);
    }

    /// Writes one block of a row in the form that a matrix product reads, which takes [`Simd::words`] columns.
    #[inline(always)]
    pub fn store_operands<S: Simd>(&mut self, s: S, row: usize, block: usize, vector: Vector<S>) {
        // SAFETY: the block is inside a row, which is borrowed for writing.
        s.store_operands(vector.raw, unsafe { &mut *self.raw_operands::<S>(row, block) });
    }

    /// Writes a whole row of operands.
    #[inline(always)]
    pub fn store_operand_row<S: Simd>(&mut self, s: S, row: usize, values: &[f32]) {
        for block in 0..crate::blocks(values.len()) {
            self.store_operands(s, row, block, s.load_block(values, block));
        }
    }

    /// Sets every value to zero.
    pub fn clear(&mut self) {
        (0..self.rows).for_each(|row| self.row_mut(row).fill(0.0));
    }

    /// Splits into bands of at most `height` rows, each with the index of its first row.
    pub fn bands(mut self, height: usize) -> impl ExactSizeIterator<Item = (usize, RowsMut<'a>)> + Send {
        let height = height.max(1);
        (0..self.rows).step_by(height).map(move |first| (first, self.take_rows(height)))
    }

    /// Splits into bands for an operation that does little with each value.
    pub fn light_bands(self) -> impl ExactSizeIterator<Item = (usize, RowsMut<'a>)> + Send {
        let height = LIGHT_BAND / self.width.max(1);
        self.bands(height)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_window_cover_it_once() {
        let mut values = [0.0; 12];
        let mut rest = RowsMut::new(&mut values, 4, [3, 3]);
        let mut top = rest.take_rows(1);
        let (mut left, mut right) = (rest.take_columns(2), rest.take_columns(2));
        assert_eq!((right.width(), rest.width()), (1, 0));
        top.row_mut(0).fill(1.0);
        for row in 0..2 {
            left.row_mut(row).fill(2.0);
            right.row_mut(row).fill(3.0);
        }
        assert_eq!(values, [1, 1, 1, 0, 2, 2, 3, 0, 2, 2, 3, 0].map(|value| value as f32));
    }

    #[test]
    #[should_panic = "row < self.rows"]
    fn a_row_of_another_part_is_out_of_reach() {
        Rows::new(&[0.0; 4], 2, [2, 2]).take_rows(1).row(1);
    }
}
