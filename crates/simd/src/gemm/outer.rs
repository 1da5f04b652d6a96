//! Weight gradients: products that sum over tokens.

use nuggets_core::Result;

use super::{Form, Piece, Right, Source, Strips, TILE_ROWS, TILE_STRIPS, multiply};
use crate::{LANES, Rows, RowsMut, Simd, blocks};

/// Words of tokens that are packed at a time, so that they stay in the L2 cache.
const CHUNK_WORDS: usize = 320;

/// Scratch space for sums of outer products, `out = Σ left(token)ᵀ right(token)`.
#[derive(Default)]
pub struct OuterProduct(Strips);

impl OuterProduct {
    /// Makes room for a [`Piece`] of a sum over so many tokens.
    pub fn reserve<S: Simd>(&mut self, s: S, tokens: usize) -> Result<()> {
        self.0.resize(s, tokens.min(CHUNK_WORDS * S::PER_WORD), blocks(Piece::MAX_ROWS))
    }

    /// Overwrites `out` with the sum, in the order of the tokens. A row of `left` spans the rows of `out`.
    #[inline(always)]
    pub fn write<S: Simd>(&mut self, s: S, mut out: RowsMut, left: &impl Source, form: Form, right: Right) {
        let (tokens, target) = (left.height(), out.prefetcher());
        let chunks = tokens.div_ceil(CHUNK_WORDS * S::PER_WORD).max(1);
        let chunk = tokens.div_ceil(chunks).next_multiple_of(S::PER_WORD);
        for index in 0..chunks {
            let rows = index * chunk..tokens.min((index + 1) * chunk);
            self.0.all_mut().take_strips(blocks(out.height())).take_rows(s, rows.len()).pack(s, left, rows.start, form);
            let (mut next_token, tiles) =
                (rows.end, out.height().div_ceil(TILE_ROWS) * blocks(out.width()).div_ceil(TILE_STRIPS));
            let tokens_a_tile = chunk.div_ceil(tiles.max(1));
            multiply(
                s,
                &Transposed { strips: self.0.all().strips, columns: out.height() },
                right.rows(s, rows),
                #[inline(always)]
                |rows, blocks| {
                    target.fetch_tile(rows, blocks);
                    // The next chunk comes from main memory while this one is multiplied.
                    (next_token..tokens.min(next_token + tokens_a_tile)).for_each(|token| left.fetch(token));
                    next_token += tokens_a_tile;
                },
                #[inline(always)]
                |sums| sums.write(&mut out, index > 0),
            );
        }
    }
}

/// The first columns of some strips, as the rows of a left operand.
struct Transposed<'a> {
    strips: Rows<'a>,
    columns: usize,
}

impl Source for Transposed<'_> {
    const WORD_STRIDE: usize = LANES;

    #[inline(always)]
    fn height(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    fn row(&self, column: usize) -> &[f32] {
        self.strips.row(column / LANES).get(column % LANES..).unwrap_or_default()
    }
}
