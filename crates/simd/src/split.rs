//! Ways to share a matrix between threads whose parts are not rectangles.

use crate::{Prefetcher, RowsMut, Simd, Vector};

/// The same columns of several sections, such as gates, that stand side by side in each row.
pub struct Sections<'a> {
    /// The others lie `apart` columns further right each, and are borrowed with it.
    first: RowsMut<'a>,
    count: usize,
    apart: usize,
}

impl<'a> Sections<'a> {
    /// Divides each row into `count` sections of `width` columns.
    #[inline(always)]
    pub fn new(rows: RowsMut<'a>, count: usize, width: usize) -> Self {
        assert!(count.saturating_mul(width) <= rows.width());
        Self { first: rows.columns(0..width), count, apart: width }
    }

    /// One section.
    #[inline(always)]
    pub fn section(&mut self, index: usize) -> RowsMut<'_> {
        assert!(index < self.count);
        // SAFETY: `new` borrowed every section, and `self` gives out nothing else while the result lives.
        unsafe { self.first.alias(index * self.apart) }
    }

    /// Writes the same block of the sections from `first` on.
    #[inline(always)]
    pub fn store<S: Simd, const N: usize>(&mut self, row: usize, block: usize, first: usize, vectors: [Vector<S>; N]) {
        assert!(first + N <= self.count && block < self.first.width() / crate::LANES);
        for (index, vector) in vectors.into_iter().enumerate() {
            self.section(first + index).store(row, block, vector);
        }
    }

    /// Like [`store`](Self::store), for sections of operands.
    #[inline(always)]
    pub fn store_operands<S: Simd, const N: usize>(
        &mut self,
        s: S,
        row: usize,
        block: usize,
        first: usize,
        vectors: [Vector<S>; N],
    ) {
        assert!(first + N <= self.count);
        for (index, vector) in vectors.into_iter().enumerate() {
            self.section(first + index).store_operands(s, row, block, vector);
        }
    }

    /// The same sections, for a shorter time.
    #[inline(always)]
    pub fn reborrow(&mut self) -> Sections<'_> {
        Sections { first: self.first.reborrow(), count: self.count, apart: self.apart }
    }

    /// A handle that asks the cache for parts of these rows, from the first section's start.
    #[inline(always)]
    pub fn prefetcher(&self) -> Prefetcher {
        self.first.prefetcher()
    }

    /// The top left corner of every section; see [`RowsMut::corner`].
    #[inline(always)]
    #[must_use]
    pub fn corner(self, rows: usize, width: usize) -> Self {
        Self { first: self.first.corner(rows, width), ..self }
    }

    /// Splits off the first `count` columns of every section.
    #[inline(always)]
    pub fn take_columns(&mut self, count: usize) -> Self {
        Self { first: self.first.take_columns(count), count: self.count, apart: self.apart }
    }
}

/// The rows of a matrix that were dealt to one owner.
pub struct Hand<'a> {
    /// Other hands have the same window, and use other rows of it.
    all: RowsMut<'a>,
    owners: &'a [u32],
    owner: u32,
}

impl<'a> Hand<'a> {
    /// Deals each row to the hand that `owners` names for it, of `hands` in all.
    pub fn deal(rows: RowsMut<'a>, owners: &'a [u32], hands: u32) -> impl Iterator<Item = Self> + Send {
        // SAFETY: each owner gets one hand, and `row_mut` reaches only that owner's rows.
        (0..hands).map(move |owner| Self { all: unsafe { rows.alias(0) }, owners, owner })
    }

    /// Splits off the first `count` columns.
    pub fn take_columns(&mut self, count: usize) -> Self {
        Self { all: self.all.take_columns(count), owners: self.owners, owner: self.owner }
    }

    /// A handle that asks the cache for blocks of these columns.
    pub fn prefetcher(&self) -> Prefetcher {
        self.all.prefetcher()
    }

    /// One of this hand's rows, by its index in the whole matrix.
    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        assert!(self.owners[row] == self.owner, "the row is in another hand");
        self.all.row_mut(row)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_split_by_column() {
        let mut values = [0.0; 7];
        let mut rest = Sections::new(RowsMut::new(&mut values, 7, [1, 7]), 2, 3);
        let mut first = rest.take_columns(1);
        for index in 0..2 {
            first.section(index).row_mut(0).fill(1.0);
            rest.section(index).row_mut(0).fill(2.0);
        }
        assert_eq!(values, [1.0, 2.0, 2.0, 1.0, 2.0, 2.0, 0.0]);
    }

    #[test]
    #[should_panic = "another hand"]
    fn a_hand_reaches_only_its_own_rows() {
        let mut values = [0.0; 2];
        Hand::deal(RowsMut::new(&mut values, 1, [2, 1]), &[0, 1], 2).next().unwrap().row_mut(1);
    }
}
