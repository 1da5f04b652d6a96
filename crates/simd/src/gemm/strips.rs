//! The right operand, and packing it.

use std::ops::Range;

use nuggets_core::Result;

use super::source::rows_ahead;
use super::{Form, Source};
use crate::{Grid, LANES, Rows, RowsMut, Simd, Vector};

/// Rows that a thread packs at a time.
const PART_ROWS: usize = 128;

/// A matrix packed as the right operand of a product: strips of 16 columns, one vector of words after another.
#[derive(Default)]
pub struct Strips(Grid);

impl Strips {
    /// Takes a new shape: `depth` rows of `strips` blocks. The contents are unspecified until they are packed.
    pub fn resize<S: Simd>(&mut self, _: S, depth: usize, strips: usize) -> Result<()> {
        self.0.resize(strips, depth.div_ceil(S::PER_WORD))
    }

    /// The whole matrix, as an operand.
    #[inline(always)]
    pub fn all(&self) -> Right<'_> {
        Right { strips: self.0.all(), blocks: None, last_first: false }
    }

    /// The whole matrix, for packing.
    #[inline(always)]
    pub fn all_mut(&mut self) -> StripsMut<'_> {
        StripsMut(self.0.all_mut())
    }
}

/// Some of the [`Strips`], to multiply by.
#[derive(Clone, Copy)]
pub struct Right<'a> {
    pub(super) strips: Rows<'a>,
    /// The first of the wanted blocks of each run of strips, and their number.
    blocks: Option<(usize, usize)>,
    pub(super) last_first: bool,
}

impl<'a> Right<'a> {
    /// Some of the rows, which start on an even one.
    #[inline(always)]
    #[must_use]
    pub fn rows<S: Simd>(self, _: S, rows: Range<usize>) -> Self {
        let words = rows.start / S::PER_WORD..rows.end.div_ceil(S::PER_WORD);
        Self { strips: self.strips.columns(words.start * LANES..words.end * LANES), ..self }
    }

    /// Some of the strips.
    #[inline(always)]
    #[must_use]
    pub fn strips(self, strips: Range<usize>) -> Self {
        Self { strips: self.strips.rows(strips), ..self }
    }

    /// Only these blocks of each gate. The product counts them from the first.
    #[inline(always)]
    #[must_use]
    pub fn of_each_gate(self, blocks: Range<usize>) -> Self {
        Self { blocks: Some((blocks.start, blocks.len())), ..self }
    }

    /// For use number `turn` of the same matrix, which is read from alternate ends. The part read last is still in the
    /// cache; in a fixed order, a matrix a little larger than the cache would miss it every time.
    #[inline(always)]
    #[must_use]
    pub fn on_turn(self, turn: usize) -> Self {
        Self { last_first: turn % 2 == 1, ..self }
    }

    /// Words to sum over.
    #[inline(always)]
    pub(super) fn depth(&self) -> usize {
        self.strips.width() / LANES
    }

    #[inline(always)]
    pub(super) fn blocks<const GATES: usize>(&self) -> usize {
        self.blocks.map_or(self.strips.height() / GATES, |(_, count)| count)
    }

    #[inline(always)]
    pub(super) fn strip<const GATES: usize>(&self, gate: usize, block: usize) -> &'a [f32] {
        self.strips.row(gate * (self.strips.height() / GATES) + self.blocks.map_or(0, |(first, _)| first) + block)
    }
}

/// Some of the [`Strips`], to pack. The default has none.
#[derive(Default)]
pub struct StripsMut<'a>(RowsMut<'a>);

impl StripsMut<'_> {
    /// Splits off the first `count` strips, or as many as are left.
    #[inline(always)]
    pub fn take_strips(&mut self, count: usize) -> Self {
        Self(self.0.take_rows(count))
    }

    /// Splits off the first `count` rows, or as many as are left. Only the last part may have an odd number.
    #[inline(always)]
    pub fn take_rows<S: Simd>(&mut self, _: S, count: usize) -> Self {
        Self(self.0.take_columns(count.div_ceil(S::PER_WORD) * LANES))
    }

    /// Splits into parts for threads to pack, each with its first row.
    pub fn parts<S: Simd>(mut self, s: S) -> impl ExactSizeIterator<Item = (usize, Self)> + Send {
        let rows = self.0.width() / LANES * S::PER_WORD;
        (0..rows).step_by(PART_ROWS).map(move |first| (first, self.take_rows(s, PART_ROWS)))
    }

    /// Packs the rows of `source` from `first` on. Rows past its end are zeros.
    #[inline(always)]
    pub fn pack<S: Simd>(mut self, s: S, source: &impl Source, first: usize, form: Form) {
        let (strips, ahead) = (self.0.height(), rows_ahead(self.0.height() * LANES));
        for word in 0..self.0.width() / LANES {
            let row = first + word * S::PER_WORD;
            if row + S::PER_WORD <= source.height() {
                let (upper, lower) = (source.row(row), source.row(row + S::PER_WORD - 1));
                (row..row + S::PER_WORD).for_each(|row| source.fetch(row + ahead));
                for strip in 0..strips {
                    self.store(s, strip, word, form.load(s, upper, strip), form.load(s, lower, strip));
                }
                continue;
            }
            for strip in 0..strips {
                let upper = if row < source.height() { form.load(s, source.row(row), strip) } else { s.splat(0.0) };
                self.store(s, strip, word, upper, s.splat(0.0));
            }
        }
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, s: S, strip: usize, word: usize, upper: Vector<S>, lower: Vector<S>) {
        self.0.store(strip, word, Vector::new(s, s.to_words(upper.raw, lower.raw)));
    }

    /// Packs the transpose of `source`, and pads the last strip with zeros.
    #[inline(always)]
    pub fn pack_transposed<S: Simd>(mut self, s: S, mut source: Rows) {
        for strip in 0..self.0.height() {
            let source = source.take_rows(LANES);
            for (square, packed) in self.0.row_mut(strip).chunks_mut(LANES * LANES).enumerate() {
                let (mut vectors, block) = ([s.broadcast(0.0); LANES], square * S::PER_WORD);
                let has_second = S::PER_WORD == 2 && (block + 1) * LANES < source.width();
                for (row, vector) in vectors.iter_mut().enumerate() {
                    if row < source.height() {
                        let second = if has_second { source.load(s, row, block + 1) } else { s.splat(0.0) };
                        *vector = s.to_operands(source.load(s, row, block).raw, second.raw);
                    }
                }
                for (line, vector) in packed.chunks_exact_mut(LANES).zip(&transpose(s, vectors)) {
                    Vector::new(s, *vector).store(line);
                }
            }
        }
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
