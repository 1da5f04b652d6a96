//! The micro-kernel.

use crate::{LANES, Simd};

/// The rows that the micro-kernel multiplies at once.
pub const TILE_ROWS: usize = 6;
pub(super) const TILE_STRIPS: usize = 4;
/// So few rows take more strips, since each sum must wait some cycles for its last multiply.
pub(super) const WIDE_ROWS: usize = 2;
pub(super) const WIDE_STRIPS: usize = 8;

/// The rows and strips of one tile, each checked to have `depth` words.
pub(super) struct Operands<'a> {
    depth: usize,
    word_stride: usize,
    rows: [&'a [f32]; TILE_ROWS],
    strips: [&'a [f32]; WIDE_STRIPS],
    height: usize,
    width: usize,
}

impl<'a> Operands<'a> {
    #[inline(always)]
    pub fn new(depth: usize, word_stride: usize) -> Self {
        Self { depth, word_stride, rows: [&[]; TILE_ROWS], strips: [&[]; WIDE_STRIPS], height: 0, width: 0 }
    }

    #[inline(always)]
    pub fn push_strip(&mut self, strip: &'a [f32]) {
        assert!(self.depth <= strip.len() / LANES);
        self.strips[self.width] = strip;
        self.width += 1;
    }

    #[inline(always)]
    pub fn push_row(&mut self, row: &'a [f32]) {
        assert!(self.depth <= row.len().div_ceil(self.word_stride));
        self.rows[self.height] = row;
        self.height += 1;
    }

    #[inline(always)]
    pub fn clear_rows(&mut self) {
        self.height = 0;
    }
}

/// The sums of one tile, row after row, on their way from the registers to the epilogue.
#[repr(align(64))]
pub(super) struct Tile(pub [[f32; LANES]; TILE_ROWS * TILE_STRIPS]);

impl Tile {
    #[inline(always)]
    pub fn new() -> Self {
        Self([[0.0; LANES]; TILE_ROWS * TILE_STRIPS])
    }

    /// It is a function of its own so that no epilogue competes for registers.
    #[inline(never)]
    pub fn compute<S: Simd>(&mut self, s: S, operands: &Operands) {
        let mut done = 0;
        while done < operands.width {
            // The widest shape that the strips fill and the registers hold.
            macro_rules! widest {
                ($($height:literal: $($width:literal)*;)*) => {
                    match (operands.height, operands.width - done) {
                        $($(($height, $width..) if const { fits::<S>($height, $width) } => {
                            self.product::<S, $height, $width>(s, operands, done);
                            $width
                        })*)*
                        _ => unreachable!("a tile has one to six rows"),
                    }
                };
            }
            done += widest! { 6: 4 3 2 1; 5: 4 3 2 1; 4: 4 3 2 1; 3: 4 3 2 1; 2: 8 6 4 3 2 1; 1: 8 6 4 3 2 1; };
        }
    }

    #[inline(always)]
    fn product<S: Simd, const HEIGHT: usize, const WIDTH: usize>(
        &mut self,
        s: S,
        operands: &Operands,
        first_strip: usize,
    ) {
        s.vectorized(
            #[inline(always)]
            move || {
                let (rows, strips) = (&operands.rows[..HEIGHT], &operands.strips[first_strip..operands.width][..WIDTH]);
                let place = |row: usize| row * operands.width + first_strip..row * operands.width + first_strip + WIDTH;
                let mut sums = [[s.broadcast(0.0); WIDTH]; HEIGHT];
                for k in 0..operands.depth {
                    let mut across = [s.broadcast(0.0); WIDTH];
                    for (words, strip) in across.iter_mut().zip(strips) {
                        // SAFETY: `push_strip` checked that the strip has a vector for each of the words.
                        *words = unsafe { strip.as_ptr().cast::<S::Raw>().add(k).read_unaligned() };
                    }
                    for (sums, row) in sums.iter_mut().zip(rows) {
                        // SAFETY: `push_row` checked that the row reaches the last of the words.
                        let word = s.broadcast(unsafe { *row.get_unchecked(k * operands.word_stride) });
                        for (sum, words) in sums.iter_mut().zip(across) {
                            *sum = s.dot(word, words, *sum);
                        }
                    }
                }
                for (row, sums) in sums.into_iter().enumerate() {
                    self.0[place(row)].copy_from_slice(bytemuck::cast_slice(&sums));
                }
            },
        );
    }
}

/// Whether the sums and the strips of this shape stay in registers.
const fn fits<S: Simd>(height: usize, width: usize) -> bool {
    width <= S::TILE_VECTORS
        || (height == 1 && width <= 4 * S::TILE_VECTORS)
        || (height == 2 && width <= 2 * S::TILE_VECTORS)
}
