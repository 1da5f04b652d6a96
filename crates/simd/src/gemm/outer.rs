//! Weight gradients: products that sum over tokens.

use nuggets_core::Result;

use super::{Strips, multiply};
use crate::{LANES, RowsMut, Simd, Vector, blocks};

/// Words of tokens that are packed at a time, so that both operands stay in the L2 cache.
const CHUNK_WORDS: usize = 320;

/// Scratch space for sums of outer products, `out += Σ left(token)ᵀ right(token)`.
#[derive(Default)]
pub struct OuterProduct {
    left: Strips,
    right: Strips,
}

impl OuterProduct {
    /// Makes room for results of up to this shape.
    pub fn reserve<S: Simd>(&mut self, s: S, [rows, columns]: [usize; 2]) -> Result<()> {
        self.left.resize(s, CHUNK_WORDS * S::PER_WORD, blocks(rows))?;
        self.right.resize(s, CHUNK_WORDS * S::PER_WORD, blocks(columns))
    }

    /// Adds the outer products of `tokens` pairs of rows to `out`, in the order of the tokens.
    ///
    /// `left(token, block)` spans the rows of `out` and `right(token, block)` its columns. Both must be
    /// `#[inline(always)]`.
    #[inline(always)]
    pub fn add_to<S: Simd>(
        &mut self,
        s: S,
        out: &mut RowsMut,
        tokens: usize,
        left: impl Fn(usize, usize) -> Vector<S>,
        right: impl Fn(usize, usize) -> Vector<S>,
    ) {
        let (height, width, chunk) = (blocks(out.height()), blocks(out.width()), CHUNK_WORDS * S::PER_WORD);
        let ahead = out.prefetcher();
        for first in (0..tokens).step_by(chunk) {
            let depth = chunk.min(tokens - first);
            self.left.pack_part(
                s,
                0..depth,
                height,
                #[inline(always)]
                |token, block| left(first + token, block),
            );
            self.right.pack_part(
                s,
                0..depth,
                width,
                #[inline(always)]
                |token, block| right(first + token, block),
            );
            for strip in 0..height {
                let top = strip * LANES;
                multiply(
                    s,
                    self.left.transposed(strip, LANES.min(out.height() - top)),
                    self.right.part(s, 0..depth, 0..width),
                    #[inline(always)]
                    |row, block| ahead.fetch(top + row, block),
                    #[inline(always)]
                    |row, block, [sum]| out.add(top + row, block, sum),
                );
            }
        }
    }
}
