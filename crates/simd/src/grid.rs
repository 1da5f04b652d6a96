//! Matrices as kernels see them: rows of 16-lane blocks, the last of which may be short.

use std::ops::Range;

use nuggets_core::{HostBuffer, Matrix, Result};

use crate::{Cpu, LANES, Simd, Vector};

/// Values in a band of [`RowsMut::light_bands`]: enough to be worth waking a thread for.
const LIGHT_BAND: usize = 1 << 16;

/// A window on a row-major matrix, over a shared or a mutable slice.
#[derive(Clone, Copy)]
pub struct Window<Slice> {
    pub(crate) values: Slice,
    pub(crate) stride: usize,
    rows: usize,
    width: usize,
}

/// A window on a matrix, for reading.
pub type Rows<'a> = Window<&'a [f32]>;
/// A window on a matrix, for reading and writing.
pub type RowsMut<'a> = Window<&'a mut [f32]>;

impl<'a> From<&'a Matrix<Cpu>> for Rows<'a> {
    fn from(matrix: &'a Matrix<Cpu>) -> Self {
        Self { values: matrix.as_slice(), stride: matrix.columns(), rows: matrix.rows(), width: matrix.columns() }
    }
}

impl<'a> From<&'a mut Matrix<Cpu>> for RowsMut<'a> {
    fn from(matrix: &'a mut Matrix<Cpu>) -> Self {
        let [rows, width] = matrix.shape();
        Self { values: matrix.as_mut_slice(), stride: width, rows, width }
    }
}

impl<Slice: AsRef<[f32]>> Window<Slice> {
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

    /// One row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values.as_ref()[row * self.stride..][..self.width]
    }

    /// One block of a row, with zeros past the row's end.
    #[inline(always)]
    pub fn load<S: Simd>(&self, s: S, row: usize, block: usize) -> Vector<S> {
        s.load(&self.row(row)[block * LANES..])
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
        let (blocks, mut gates) = (self.row(row).as_chunks::<LANES>().0, [s.splat(0.0); GATES]);
        for (index, gate) in gates.iter_mut().enumerate() {
            *gate = s.load(&blocks[index * width + block]);
        }
        gates
    }

    /// One block of a row that was written by [`store_operands`](Self::store_operands).
    #[inline(always)]
    pub fn load_operands<S: Simd>(&self, s: S, row: usize, block: usize) -> Vector<S> {
        Vector::new(s, s.load_operands(&self.values.as_ref()[row * self.stride + block * (LANES / S::PER_WORD)..]))
    }

    /// A handle that asks the cache for this window's blocks without borrowing it.
    #[inline(always)]
    pub fn prefetcher(&self) -> Prefetcher {
        Prefetcher { start: self.values.as_ref().as_ptr(), stride: self.stride }
    }

    /// Where a part of the window starts in its slice. An empty window's parts have nowhere to start but its end.
    #[inline(always)]
    fn offset(&self, row: usize, column: usize) -> usize {
        (row * self.stride + column).min(self.values.as_ref().len())
    }
}

impl Rows<'_> {
    /// Some of the rows.
    #[inline(always)]
    pub fn rows(self, rows: Range<usize>) -> Self {
        assert!(rows.end <= self.rows);
        Self { values: &self.values[self.offset(rows.start, 0)..], rows: rows.len(), ..self }
    }

    /// Some of the columns.
    #[inline(always)]
    pub fn columns(self, columns: Range<usize>) -> Self {
        assert!(columns.end <= self.width);
        Self { values: &self.values[self.offset(0, columns.start)..], width: columns.len(), ..self }
    }
}

impl<'a> RowsMut<'a> {
    /// Some of the columns.
    #[inline(always)]
    pub fn columns(self, columns: Range<usize>) -> Self {
        assert!(columns.end <= self.width);
        let start = self.offset(0, columns.start);
        Self { values: &mut self.values[start..], width: columns.len(), ..self }
    }

    /// One row, for writing.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.stride..][..self.width]
    }

    /// Writes one block of a row, up to the row's end.
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, row: usize, block: usize, vector: Vector<S>) {
        vector.store(&mut self.row_mut(row)[block * LANES..]);
    }

    /// The counterpart of [`load_gates`](Self::load_gates).
    #[inline(always)]
    pub fn store_gates<S: Simd, const GATES: usize>(
        &mut self,
        row: usize,
        block: usize,
        width: usize,
        gates: [Vector<S>; GATES],
    ) {
        let blocks = self.row_mut(row).as_chunks_mut::<LANES>().0;
        for (index, gate) in gates.into_iter().enumerate() {
            gate.store(&mut blocks[index * width + block]);
        }
    }

    /// Adds to one block of a row.
    #[inline(always)]
    pub fn add<S: Simd>(&mut self, row: usize, block: usize, vector: Vector<S>) {
        self.store(row, block, self.load(vector.s, row, block) + vector);
    }

    /// Writes one block of a row of [`Grid::resize_for_operands`], in the form that a matrix product reads.
    #[inline(always)]
    pub fn store_operands<S: Simd>(&mut self, row: usize, block: usize, vector: Vector<S>) {
        vector.s.store_operands(vector.raw, &mut self.values[row * self.stride + block * (LANES / S::PER_WORD)..]);
    }

    /// Writes a whole row of operands.
    #[inline(always)]
    pub fn store_operand_row<S: Simd>(&mut self, s: S, row: usize, values: &[f32]) {
        for (block, lanes) in values.chunks(LANES).enumerate() {
            self.store_operands(row, block, s.load(lanes));
        }
    }

    /// Sets every value to zero.
    pub fn clear(&mut self) {
        (0..self.rows).for_each(|row| self.row_mut(row).fill(0.0));
    }

    /// Splits into bands of at most `height` rows, each with the index of its first row.
    pub fn bands(self, height: usize) -> impl ExactSizeIterator<Item = (usize, RowsMut<'a>)> + Send {
        let Self { mut values, stride, rows, width } = self;
        let height = height.max(1);
        (0..rows).step_by(height).map(move |first| {
            let band = values.split_off_mut(..values.len().min(height * stride)).unwrap_or_default();
            (first, Self { values: band, stride, rows: height.min(rows - first), width })
        })
    }

    /// Splits into bands for an operation that does little with each value.
    pub fn light_bands(self) -> impl ExactSizeIterator<Item = (usize, RowsMut<'a>)> + Send {
        let height = LIGHT_BAND / self.width.max(1);
        self.bands(height)
    }
}

/// Asks the cache for blocks of a window ahead of their use.
#[derive(Clone, Copy)]
pub struct Prefetcher {
    start: *const f32,
    stride: usize,
}

impl Prefetcher {
    /// Starts fetching the same block of several gates, which stand `width` blocks apart.
    #[inline(always)]
    pub fn fetch_gates<const GATES: usize>(self, row: usize, block: usize, width: usize) {
        (0..GATES).for_each(|gate| self.fetch(row, gate * width + block));
    }

    /// Starts fetching a block. One outside the window is harmless.
    #[inline(always)]
    pub fn fetch(self, row: usize, block: usize) {
        let _address = self.start.wrapping_add(row * self.stride + block * LANES);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 CPU has the instruction, and it cannot fault on any address.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
        }
    }
}

/// A kernel's scratch matrix, with rows of whole, aligned blocks. It keeps its memory when it shrinks.
#[derive(Default)]
pub struct Grid {
    values: HostBuffer<f32>,
    rows: usize,
    width: usize,
    stride: usize,
}

impl Grid {
    /// Takes a new shape. The contents are unspecified until they are written.
    pub fn resize(&mut self, rows: usize, blocks: usize) -> Result<()> {
        self.resize_words(rows, blocks * LANES)
    }

    /// Takes a new shape for rows of operands, which are half as wide where a word holds two.
    pub fn resize_for_operands<S: Simd>(&mut self, _: S, rows: usize, blocks: usize) -> Result<()> {
        self.resize_words(rows, blocks * LANES / S::PER_WORD)
    }

    fn resize_words(&mut self, rows: usize, width: usize) -> Result<()> {
        // An odd number of cache lines spreads a column over all the sets of the cache.
        let stride = (width.div_ceil(LANES) | 1) * LANES;
        self.values.reserve(rows.saturating_mul(stride))?;
        (self.rows, self.width, self.stride) = (rows, width, stride);
        Ok(())
    }

    /// All rows.
    #[inline(always)]
    pub fn all(&self) -> Rows<'_> {
        self.rows(0..self.rows)
    }

    /// All rows, for writing.
    #[inline(always)]
    pub fn all_mut(&mut self) -> RowsMut<'_> {
        self.rows_mut(0..self.rows)
    }

    /// Some rows.
    #[inline(always)]
    pub fn rows(&self, rows: Range<usize>) -> Rows<'_> {
        Window { values: &self.values[self.span(&rows)], stride: self.stride, rows: rows.len(), width: self.width }
    }

    /// Some rows, for writing.
    #[inline(always)]
    pub fn rows_mut(&mut self, rows: Range<usize>) -> RowsMut<'_> {
        let span = self.span(&rows);
        Window { values: &mut self.values[span], stride: self.stride, rows: rows.len(), width: self.width }
    }

    /// Some rows to read, and others to write.
    #[inline(always)]
    pub fn split(&mut self, read: Range<usize>, write: Range<usize>) -> (Rows<'_>, RowsMut<'_>) {
        let (spans, stride, width) = ([self.span(&read), self.span(&write)], self.stride, self.width);
        let [source, target] = self.values.get_disjoint_mut(spans).expect("the rows are apart and inside the grid");
        (
            Window { values: source, stride, rows: read.len(), width },
            Window { values: target, stride, rows: write.len(), width },
        )
    }

    #[inline(always)]
    fn span(&self, rows: &Range<usize>) -> Range<usize> {
        rows.start * self.stride..rows.end * self.stride
    }
}
