//! One packed matrix product, with the caller's maths as its epilogue.
//!
//! The unit of work is a 32-bit *word*: one f32 operand, or two bf16 operands that are neighbours along the summed
//! dimension. Above the single instruction that multiplies words, both precisions are the same code.
//!
//! The right operand is packed into [`Strips`] of 16 columns, each contiguous from top to bottom. The left operand is
//! read in place, a word at a time. The micro-kernel holds six rows by up to four strips in registers: 24 multiplies
//! for 10 loads. The strips of a tile need not be neighbours, so a recurrent cell asks for the same 16 units of each
//! of its gates, and finishes them while the sums are still at hand.

mod outer;
mod strips;
mod tile;

use std::ops::Range;

pub use outer::OuterProduct;
pub use strips::Strips;

use crate::{Rows, Simd, Vector};
use tile::{TILE_ROWS, TILE_STRIPS, Tile};

/// Left rows that meet every strip before the next rows start, so that they stay in the L2 cache.
const BAND_ROWS: usize = 24 * TILE_ROWS;

/// The left operand of a product.
#[derive(Clone, Copy)]
pub struct Left<'a> {
    words: &'a [f32],
    rows: usize,
    row_stride: usize,
    word_stride: usize,
}

impl<'a> Left<'a> {
    /// Rows of operands, from the one at index `first` on.
    #[inline(always)]
    pub fn new<S: Simd>(_: S, operands: Rows<'a>, first: usize) -> Self {
        let words = operands.columns(first / S::PER_WORD..operands.width()).values;
        Self { words, rows: operands.height(), row_stride: operands.stride, word_stride: 1 }
    }
}

/// The right operand of a product: `GATES` runs of strips, side by side.
#[derive(Clone, Copy)]
pub struct Right<'a> {
    words: &'a [f32],
    /// Words to sum over.
    depth: usize,
    strip_stride: usize,
    strips: usize,
    last_first: bool,
}

impl Right<'_> {
    /// For use number `turn` of the same matrix, which is read from alternate ends. The part read last is still in the
    /// cache; in a fixed order, a matrix a little larger than the cache would miss it every time.
    #[inline(always)]
    #[must_use]
    pub fn on_turn(self, turn: usize) -> Self {
        Self { last_first: turn % 2 == 1, ..self }
    }
}

/// Multiplies `left` by `right`, whose strips are `GATES` equal runs, and hands each row of each block to `finish`.
///
/// `finish(row, block, sums)` gets that block's sums in every run. `prefetch(row, block)` is called a tile's worth of
/// work earlier, for what `finish` will touch. Both must be `#[inline(always)]`.
#[inline(always)]
pub fn multiply<S: Simd, const GATES: usize>(
    s: S,
    left: Left,
    right: Right,
    prefetch: impl Fn(usize, usize),
    mut finish: impl FnMut(usize, usize, [Vector<S>; GATES]),
) {
    let blocks = right.strips / GATES;
    let mut tile = Tile::new();
    for band in even_parts(0..left.rows, BAND_ROWS) {
        for panel in even_parts(0..blocks, TILE_STRIPS / GATES) {
            let panel = if right.last_first { blocks - panel.end..blocks - panel.start } else { panel };
            let mut strips = [0; TILE_STRIPS];
            let strips = &mut strips[..panel.len() * GATES];
            for (index, strip) in strips.iter_mut().enumerate() {
                *strip = index % GATES * blocks + panel.start + index / GATES;
            }
            for rows in even_parts(band.clone(), TILE_ROWS) {
                for row in rows.clone() {
                    for block in panel.clone() {
                        prefetch(row, block);
                    }
                }
                tile.compute(s, &left, rows.clone(), &right, strips);
                for row in rows.clone() {
                    for block in panel.clone() {
                        let mut sums = [s.splat(0.0); GATES];
                        for (gate, sum) in sums.iter_mut().enumerate() {
                            *sum = s.load(&tile.0[row - rows.start][(block - panel.start) * GATES + gate]);
                        }
                        finish(row, block, sums);
                    }
                }
            }
        }
    }
}

/// The fewest parts of at most `limit`, as equal as can be: a remainder of one would waste most of a tile.
#[inline(always)]
fn even_parts(mut whole: Range<usize>, limit: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = whole.len().div_ceil(limit);
    let (size, larger) = (whole.len() / parts.max(1), whole.len() % parts.max(1));
    (0..parts).map(move |part| {
        let start = whole.start;
        whole.start += size + usize::from(part < larger);
        start..whole.start
    })
}
