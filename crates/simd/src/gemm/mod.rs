//! One packed matrix product, with the caller's maths as its epilogue.
//!
//! The unit of work is a 32-bit *word*: one f32 operand, or two bf16 operands that are neighbours along the summed
//! dimension. Above the single instruction that multiplies words, both precisions are the same code.
//!
//! The right operand is packed into [`Strips`] of 16 columns, each contiguous from top to bottom. The left operand is
//! read in place, a word at a time. The micro-kernel holds six rows by up to four strips in registers: 24 multiplies
//! for 10 loads. The strips of a tile need not be neighbours, so a recurrent cell asks for the same 16 units of each
//! of its gates, and finishes them while the sums are still at hand.
//!
//! Every sum runs from the first word to the last, so no tiling changes a bit of the result.

mod outer;
mod pieces;
mod product;
mod source;
mod strips;
mod sums;
mod tile;

use std::ops::Range;

pub use outer::OuterProduct;
pub use pieces::Piece;
pub use product::Product;
pub use source::{Form, Source, gathered};
pub use strips::{Right, Strips, StripsMut};
pub use sums::Sums;
pub use tile::TILE_ROWS;

use crate::Simd;
use tile::{Operands, TILE_STRIPS, Tile, WIDE_ROWS, WIDE_STRIPS};

/// Left rows that meet every strip before the next rows start, so that they stay in the L2 cache.
const BAND_ROWS: usize = 24 * TILE_ROWS;
/// A right operand of up to this many vectors stays in the cache anyway, so rows are finished in their own order.
const SMALL_RIGHT: usize = 1024;

/// Multiplies `left` by `right`, whose strips are `GATES` equal runs, and hands each tile of sums to `finish`.
///
/// `prefetch(rows, blocks)` is called before the tile is computed, for what `finish` will touch. Both must be
/// `#[inline(always)]`.
#[inline(always)]
pub fn multiply<S: Simd, L: Source, const GATES: usize>(
    s: S,
    left: &L,
    right: Right,
    mut prefetch: impl FnMut(Range<usize>, Range<usize>),
    mut finish: impl FnMut(Sums<S, GATES>),
) {
    let (height, depth, blocks) = (left.height(), right.depth(), right.blocks::<GATES>());
    let band_rows = if depth * blocks * GATES <= SMALL_RIGHT { TILE_ROWS } else { BAND_ROWS };
    let panel_strips = if height <= WIDE_ROWS { WIDE_STRIPS } else { TILE_STRIPS };
    let mut tile = Tile::new();
    for band in even_parts(0..height, band_rows) {
        for panel in even_parts(0..blocks, panel_strips / GATES) {
            let panel = if right.last_first { blocks - panel.end..blocks - panel.start } else { panel };
            let mut operands = Operands::new(depth, L::WORD_STRIDE);
            for block in panel.clone() {
                for gate in 0..GATES {
                    operands.push_strip(right.strip::<GATES>(gate, block));
                }
            }
            for rows in even_parts(band.clone(), TILE_ROWS) {
                operands.clear_rows();
                for row in rows.clone() {
                    operands.push_row(left.row(row));
                }
                prefetch(rows.clone(), panel.clone());
                tile.compute(s, &operands);
                finish(Sums::new(s, rows, panel.clone(), &mut tile.0));
            }
        }
    }
}

/// The fewest parts of at most `limit`, as equal as can be: a remainder of one would waste most of a tile.
#[inline(always)]
fn even_parts(mut whole: Range<usize>, limit: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = whole.len().div_ceil(limit);
    let (size, larger) = if parts <= 1 { (whole.len(), 0) } else { (whole.len() / parts, whole.len() % parts) };
    (0..parts).map(move |part| {
        let start = whole.start;
        whole.start += size + usize::from(part < larger);
        start..whole.start
    })
}
