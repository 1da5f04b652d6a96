//! The micro-kernel.

use std::ops::Range;

use super::{Left, Right};
use crate::{LANES, Simd};

pub(super) const TILE_ROWS: usize = 6;
pub(super) const TILE_STRIPS: usize = 4;

/// The sums of one tile, on their way from the registers to the epilogue.
#[repr(align(64))]
pub(super) struct Tile(pub [[[f32; LANES]; TILE_STRIPS]; TILE_ROWS]);

impl Tile {
    #[inline(always)]
    pub fn new() -> Self {
        Self([[[0.0; LANES]; TILE_STRIPS]; TILE_ROWS])
    }

    /// Multiplies some rows by some strips. It is a function of its own so that no epilogue competes for registers.
    #[inline(never)]
    pub fn compute<S: Simd>(&mut self, s: S, left: &Left, rows: Range<usize>, right: &Right, strips: &[usize]) {
        macro_rules! by_height {
            ($width:literal, $column:expr, $strips:expr) => {
                by_height!($width, $column, $strips; 1 2 3 4 5 6)
            };
            ($width:literal, $column:expr, $strips:expr; $($height:literal)*) => {
                match rows.len() {
                    $($height => self.product::<S, $height, $width>(s, left, rows.start, right, $strips, $column),)*
                    _ => unreachable!("a tile has one to six rows"),
                }
            };
        }
        match strips.len() {
            4 if const { S::TILE_VECTORS >= 4 } => by_height!(4, 0, strips),
            3 if const { S::TILE_VECTORS >= 3 } => by_height!(3, 0, strips),
            2 if const { S::TILE_VECTORS >= 2 } => by_height!(2, 0, strips),
            width => (0..width).for_each(|column| by_height!(1, column, &strips[column..])),
        }
    }

    #[inline(always)]
    fn product<S: Simd, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        s: S,
        left: &Left,
        first_row: usize,
        right: &Right,
        strips: &[usize],
        first_column: usize,
    ) {
        let (depth, word_stride) = (right.depth, left.word_stride);
        let reach = depth.checked_sub(1).map_or(0, |last| last * word_stride + 1);
        let rows: [&[f32]; HEIGHT] =
            std::array::from_fn(|row| &left.words[(first_row + row) * left.row_stride..][..reach]);
        let strips: [&[f32]; WIDTH] =
            std::array::from_fn(|column| &right.words[strips[column] * right.strip_stride..][..depth * LANES]);
        s.vectorized(
            #[inline(always)]
            move || {
                let mut sums = [[s.broadcast(0.0); WIDTH]; HEIGHT];
                for k in 0..depth {
                    let mut across = [s.broadcast(0.0); WIDTH];
                    for (words, strip) in across.iter_mut().zip(strips) {
                        // SAFETY: the strip was cut to `depth` vectors above.
                        *words = unsafe { strip.as_ptr().cast::<S::Raw>().add(k).read_unaligned() };
                    }
                    for (sums, row) in sums.iter_mut().zip(rows) {
                        // SAFETY: the row was cut above to reach word `depth - 1`.
                        let word = s.broadcast(unsafe { *row.get_unchecked(k * word_stride) });
                        for (sum, words) in sums.iter_mut().zip(across) {
                            *sum = s.dot(word, words, *sum);
                        }
                    }
                }
                for (row, sums) in self.0.iter_mut().zip(sums) {
                    row[first_column..][..WIDTH].copy_from_slice(bytemuck::cast_slice(&sums));
                }
            },
        );
    }
}
