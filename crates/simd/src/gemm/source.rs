//! Where a product or a packing routine finds its rows.

use std::marker::PhantomData;

use crate::{LANES, Rows, Simd, Vector, prefetch};

/// How many rows of this width to fetch ahead, so that enough cache lines are on their way.
#[inline(always)]
pub(super) fn rows_ahead(width: usize) -> usize {
    (64 * LANES / width.max(LANES)).max(2)
}

/// Rows of the same width, which need not be neighbours in memory.
pub trait Source: Sync {
    /// From one word of a row to the next.
    #[doc(hidden)]
    const WORD_STRIDE: usize = 1;

    /// The number of rows.
    fn height(&self) -> usize;
    /// One row.
    fn row(&self, row: usize) -> &[f32];

    /// Starts fetching a row, if there is such a one. The CPU does not foresee short rows that lie far apart.
    #[inline(always)]
    fn fetch(&self, row: usize) {
        if row < self.height() {
            let values = self.row(row);
            values.chunks(LANES).for_each(|line| prefetch(&line[0]));
            values.last().into_iter().for_each(prefetch);
        }
    }
}

impl Source for Rows<'_> {
    #[inline(always)]
    fn height(&self) -> usize {
        Rows::height(self)
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[f32] {
        Rows::row(*self, row)
    }
}

/// So many rows, each found by a function that must be `#[inline(always)]`.
#[inline(always)]
pub fn gathered<'a>(height: usize, row: impl Fn(usize) -> &'a [f32] + Sync) -> impl Source {
    Gathered(height, row, PhantomData)
}

struct Gathered<'a, F>(usize, F, PhantomData<&'a [f32]>);

impl<'a, F: Fn(usize) -> &'a [f32] + Sync> Source for Gathered<'a, F> {
    #[inline(always)]
    fn height(&self) -> usize {
        self.0
    }

    #[inline(always)]
    fn row(&self, row: usize) -> &[f32] {
        self.1(row)
    }
}

/// What the rows of a [`Source`] hold.
#[derive(Clone, Copy)]
pub enum Form {
    /// Plain f32 values.
    Values,
    /// Whole blocks from `RowsMut::store_operands`.
    Operands,
}

impl Form {
    #[inline(always)]
    pub(super) fn load<S: Simd>(self, s: S, row: &[f32], block: usize) -> Vector<S> {
        match self {
            Self::Values => s.load_block(row, block),
            Self::Operands => Vector::new(s, s.load_operands(&row[s.words(block..block + 1)])),
        }
    }
}
