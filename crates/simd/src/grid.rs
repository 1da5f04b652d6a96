use std::ops::Range;

use nuggets_core::{HostBuffer, Result};

use crate::{LANES, Rows, RowsMut, Simd};

/// A kernel's scratch matrix, with rows of whole, aligned blocks. It keeps its memory when it shrinks.
#[derive(Default)]
pub struct Grid {
    values: HostBuffer<f32>,
    shape: [usize; 2],
    stride: usize,
}

impl Grid {
    /// Takes a new shape. The contents are unspecified until they are written.
    pub fn resize(&mut self, rows: usize, blocks: usize) -> Result<()> {
        self.resize_words(rows, blocks * LANES)
    }

    /// Takes a new shape for rows of operands, which are half as wide where a word holds two.
    pub fn resize_for_operands<S: Simd>(&mut self, s: S, rows: usize, blocks: usize) -> Result<()> {
        self.resize_words(rows, s.words(0..blocks).end)
    }

    fn resize_words(&mut self, rows: usize, width: usize) -> Result<()> {
        // An odd number of cache lines spreads a column over all the sets of the cache.
        let stride = if width == 0 { 0 } else { (width.div_ceil(LANES) | 1) * LANES };
        self.values.reserve(rows.saturating_mul(stride))?;
        (self.shape, self.stride) = ([rows, width], stride);
        Ok(())
    }

    /// All rows.
    #[inline(always)]
    pub fn all(&self) -> Rows<'_> {
        Rows::new(&self.values, self.stride, self.shape)
    }

    /// All rows, for writing.
    #[inline(always)]
    pub fn all_mut(&mut self) -> RowsMut<'_> {
        RowsMut::new(&mut self.values, self.stride, self.shape)
    }

    /// Some rows.
    #[inline(always)]
    pub fn rows(&self, rows: Range<usize>) -> Rows<'_> {
        self.all().rows(rows)
    }

    /// Some rows, for writing.
    #[inline(always)]
    pub fn rows_mut(&mut self, rows: Range<usize>) -> RowsMut<'_> {
        self.all_mut().rows(rows)
    }

    /// Some rows to read, and others to write.
    #[inline(always)]
    pub fn split(&mut self, read: Range<usize>, write: Range<usize>) -> (Rows<'_>, RowsMut<'_>) {
        let (stride, width) = (self.stride, self.shape[1]);
        let spans = [read.start * stride..read.end * stride, write.start * stride..write.end * stride];
        let [source, target] = self.values.get_disjoint_mut(spans).expect("the rows are apart and inside the grid");
        (Rows::new(source, stride, [read.len(), width]), RowsMut::new(target, stride, [write.len(), width]))
    }
}
