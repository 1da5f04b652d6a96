//! Dividing a product's result between threads.

use std::ops::Range;

use super::{BAND_ROWS, TILE_STRIPS};
use crate::{LANES, RowsMut, blocks};

/// A rectangle of a result.
pub struct Piece<'a> {
    /// Its rows in the whole.
    pub rows: Range<usize>,
    /// Its blocks of columns in the whole.
    pub blocks: Range<usize>,
    /// Its memory.
    pub out: RowsMut<'a>,
}

impl<'a> Piece<'a> {
    /// The most rows that a piece has.
    pub const MAX_ROWS: usize = BAND_ROWS;

    /// Cuts `out` into bands that start on a multiple of `row_multiple`, a divisor of 48, and if they are too few to go
    /// round the threads, cuts the bands by columns.
    pub fn cut(
        mut out: RowsMut<'a>,
        threads: usize,
        row_multiple: usize,
    ) -> impl ExactSizeIterator<Item = Self> + Send {
        let (rows, width) = (out.height(), blocks(out.width()));
        let fewest_bands = rows.div_ceil(BAND_ROWS).max(1);
        let across = threads.div_ceil(fewest_bands).min(width.div_ceil(TILE_STRIPS)).max(1);
        let units = rows.div_ceil(row_multiple);
        let bands = fewest_bands.next_multiple_of(threads.div_ceil(across)).min(units);
        let mut band = RowsMut::default();
        (0..bands * across).map(move |index| {
            let (down, right) = (index / across, index % across);
            let rows = units * down / bands * row_multiple..rows.min(units * (down + 1) / bands * row_multiple);
            let blocks = width * right / across..width * (right + 1) / across;
            if right == 0 {
                band = out.take_rows(rows.len());
            }
            Self { out: band.take_columns(blocks.len() * LANES), rows, blocks }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_cover_a_result_once_and_go_round_the_threads() {
        for (rows, width, threads, multiple) in [(1, 300, 2, 6), (2500, 300, 64, 6), (300, 301, 4, 16), (289, 5, 1, 16)]
        {
            let (mut values, mut pieces) = (vec![0.0; rows * width], 0);
            for mut piece in Piece::cut(RowsMut::new(&mut values, width, [rows, width]), threads, multiple) {
                assert!(piece.rows.len() <= Piece::MAX_ROWS && piece.rows.start % multiple == 0);
                for (index, row) in piece.rows.enumerate() {
                    let first = row * width + piece.blocks.start * LANES;
                    piece.out.row_mut(index).iter_mut().zip(first..).for_each(|(value, at)| *value += at as f32);
                }
                pieces += 1;
            }
            assert!(values.iter().enumerate().all(|(at, &value)| value == at as f32));
            assert_eq!(pieces % threads, 0);
        }
    }
}
