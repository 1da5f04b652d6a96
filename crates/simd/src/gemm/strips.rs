//! Packing the right operand.

use std::ops::Range;

use nuggets_core::{HostBuffer, Result};

use super::{Left, Right};
use crate::{LANES, Rows, Simd, Vector};

/// A matrix packed as the right operand of a product: strips of 16 columns, one vector of words after another.
#[derive(Default)]
pub struct Strips {
    words: HostBuffer<f32>,
    strips: usize,
    /// Operands in a column.
    depth: usize,
    strip_stride: usize,
}

impl Strips {
    /// Takes a new shape: `depth` rows of `strips` blocks. The contents are unspecified until they are packed.
    pub fn resize<S: Simd>(&mut self, _: S, depth: usize, strips: usize) -> Result<()> {
        // An odd number of cache lines keeps the strips of a tile in different sets of the cache.
        let strip_stride = (depth.div_ceil(S::PER_WORD) | 1) * LANES;
        self.words.reserve(strips.saturating_mul(strip_stride))?;
        (self.strips, self.depth, self.strip_stride) = (strips, depth, strip_stride);
        Ok(())
    }

    /// Packs the matrix whose blocks are `source(row, block)`, which must be `#[inline(always)]`.
    #[inline(always)]
    pub fn pack<S: Simd>(&mut self, s: S, source: impl Fn(usize, usize) -> Vector<S>) {
        self.pack_part(s, 0..self.depth, self.strips, source);
    }

    /// Packs only some rows, which start on an even one, of the first `strips` strips. `source` counts from their start.
    #[inline(always)]
    pub fn pack_part<S: Simd>(
        &mut self,
        s: S,
        rows: Range<usize>,
        strips: usize,
        source: impl Fn(usize, usize) -> Vector<S>,
    ) {
        let (packed, first_word, depth) = (&mut self.words[..], rows.start / S::PER_WORD, rows.len());
        for word in 0..depth.div_ceil(S::PER_WORD) {
            let row = word * S::PER_WORD;
            for strip in 0..strips {
                let second = if S::PER_WORD == 2 && row + 1 < depth { source(row + 1, strip) } else { s.splat(0.0) };
                let words = Vector::new(s, s.to_words(source(row, strip).raw, second.raw));
                words.store(&mut packed[strip * self.strip_stride + (first_word + word) * LANES..][..LANES]);
            }
        }
    }

    /// Packs the transpose of `source` into the strips from `first` on, and pads the last of them with zeros.
    #[inline(always)]
    pub fn pack_transposed<S: Simd>(&mut self, s: S, first: usize, source: Rows) {
        let words = self.depth.div_ceil(S::PER_WORD);
        let strips = self.words[first * self.strip_stride..].chunks_mut(self.strip_stride);
        for (first_row, strip) in (0..source.height()).step_by(LANES).zip(strips) {
            for (square, packed) in strip[..words * LANES].chunks_mut(LANES * LANES).enumerate() {
                let mut vectors = [s.broadcast(0.0); LANES];
                for (row, vector) in (first_row..source.height()).zip(&mut vectors) {
                    let mut operands = [0.0; LANES];
                    let values = source.row(row)[square * LANES * S::PER_WORD..].chunks(LANES);
                    for (lanes, part) in values.zip(operands.chunks_mut(LANES / S::PER_WORD)) {
                        s.store_operands(s.load(lanes).raw, part);
                    }
                    *vector = bytemuck::cast(operands);
                }
                for (line, vector) in packed.chunks_exact_mut(LANES).zip(transpose(s, vectors)) {
                    Vector::new(s, vector).store(line);
                }
            }
        }
    }

    /// The whole matrix, as an operand.
    #[inline(always)]
    pub fn all<S: Simd>(&self, s: S) -> Right<'_> {
        self.part(s, 0..self.depth, 0..self.strips)
    }

    /// Some rows, which start on an even one, of some strips, as an operand.
    #[inline(always)]
    pub fn part<S: Simd>(&self, _: S, rows: Range<usize>, strips: Range<usize>) -> Right<'_> {
        let words = &self.words[strips.start * self.strip_stride + rows.start / S::PER_WORD * LANES..];
        Right {
            words,
            depth: rows.len().div_ceil(S::PER_WORD),
            strip_stride: self.strip_stride,
            strips: strips.len(),
            last_first: false,
        }
    }

    /// The first `columns` columns of a strip, as the rows of a left operand.
    #[inline(always)]
    pub(super) fn transposed(&self, strip: usize, columns: usize) -> Left<'_> {
        Left { words: &self.words[strip * self.strip_stride..], rows: columns, row_stride: 1, word_stride: LANES }
    }
}

/// Four perfect shuffles rotate each element's eight-bit index by four places, which swaps its row and column.
#[inline(always)]
fn transpose<S: Simd>(s: S, mut square: [S::Raw; LANES]) -> [S::Raw; LANES] {
    for _ in 0..LANES.ilog2() {
        let before = square;
        for row in 0..LANES / 2 {
            [square[2 * row], square[2 * row + 1]] = s.interleave(before[row], before[row + LANES / 2]);
        }
    }
    square
}
