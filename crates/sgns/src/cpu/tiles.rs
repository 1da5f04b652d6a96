//! Matrix products between lists of scattered rows.
//!
//! A tile pairs up to four rows with up to six. It keeps one value for each pair in a register and walks along the
//! rows, so ten loads feed 24 multiply-adds, and a row may have any length.

use nuggets_simd::{LANES, Simd, Vector};

use super::rows::Row;

const TILE_WIDTH: usize = 6;

/// How far apart the values for neighbouring rows lie, for the first list of rows and for the second.
pub type Strides = [usize; 2];

/// Calls `$tile::<S, HEIGHT, WIDTH>(s, rows, rows, values, strides)` on each tile of two lists of rows.
macro_rules! for_each_tile {
    ($tile:ident($s:ident, $first:ident, $second:ident, [$($borrow:tt)+] $values:ident, $strides:ident)) => {
        $s.vectorized(#[inline(always)] move || {
            for (down, first) in $first.chunks(S::TILE_VECTORS).enumerate() {
                for (across, second) in $second.chunks(TILE_WIDTH).enumerate() {
                    let corner = down * S::TILE_VECTORS * $strides[0] + across * TILE_WIDTH * $strides[1];
                    let values = $($borrow)+ $values[corner..];
                    for_each_tile!(@height first.len(), second.len(), $tile($s, first, second, values, $strides));
                }
            }
        })
    };
    (@height $height:expr, $($rest:tt)+) => {
        match $height {
            4 if const { S::TILE_VECTORS >= 4 } => for_each_tile!(@width 4, $($rest)+),
            3 if const { S::TILE_VECTORS >= 3 } => for_each_tile!(@width 3, $($rest)+),
            2 if const { S::TILE_VECTORS >= 2 } => for_each_tile!(@width 2, $($rest)+),
            _ => for_each_tile!(@width 1, $($rest)+),
        }
    };
    (@width $height:literal, $width:expr, $tile:ident $arguments:tt) => {
        match $width {
            6 => $tile::<S, $height, 6> $arguments,
            5 => $tile::<S, $height, 5> $arguments,
            4 => $tile::<S, $height, 4> $arguments,
            3 => $tile::<S, $height, 3> $arguments,
            2 => $tile::<S, $height, 2> $arguments,
            _ => $tile::<S, $height, 1> $arguments,
        }
    };
}

/// Writes the dot product of each `left` row with each `right` row, as a vector whose lanes are still to be summed.
#[inline(never)]
pub fn dots<S: Simd>(s: S, left: &[Row], right: &[Row], products: &mut [[f32; LANES]], strides: Strides) {
    for_each_tile!(dot_tile(s, left, right, [&mut] products, strides));
}

/// Adds a weighted sum of the `sources` to each of the `sinks`. A row that is listed twice as a sink gets both sums.
#[inline(never)]
pub fn accumulate<S: Simd>(s: S, sinks: &[Row], sources: &[Row], weights: &[f32], strides: Strides) {
    for_each_tile!(accumulate_tile(s, sinks, sources, [&] weights, strides));
}

#[inline(always)]
fn dot_tile<S: Simd, const HEIGHT: usize, const WIDTH: usize>(
    s: S,
    left: &[Row],
    right: &[Row],
    products: &mut [[f32; LANES]],
    strides: Strides,
) {
    let lines = left[0].len();
    let (left, right) = (cut::<HEIGHT>(left, lines), cut::<WIDTH>(right, lines));
    let mut sums = [[s.splat(0.0); WIDTH]; HEIGHT];
    for line in 0..lines {
        let right = column(s, &right, line);
        for (sums, left) in sums.iter_mut().zip(&left) {
            let left = left[line].load(s);
            for (sum, right) in sums.iter_mut().zip(right) {
                *sum = left.mul_add(right, *sum);
            }
        }
    }
    for (down, sums) in sums.iter().enumerate() {
        for (across, sum) in sums.iter().enumerate() {
            products[down * strides[0] + across * strides[1]] = sum.to_array();
        }
    }
}

#[inline(always)]
fn accumulate_tile<S: Simd, const HEIGHT: usize, const WIDTH: usize>(
    s: S,
    sinks: &[Row],
    sources: &[Row],
    weights: &[f32],
    strides: Strides,
) {
    let lines = sinks[0].len();
    let (sinks, sources) = (cut::<HEIGHT>(sinks, lines), cut::<WIDTH>(sources, lines));
    let mut factors = [[s.splat(0.0); WIDTH]; HEIGHT];
    for (down, factors) in factors.iter_mut().enumerate() {
        for (across, factor) in factors.iter_mut().enumerate() {
            *factor = s.splat(weights[down * strides[0] + across * strides[1]]);
        }
    }
    for line in 0..lines {
        let sources = column(s, &sources, line);
        for (sink, factors) in sinks.iter().zip(&factors) {
            let mut sum = sink[line].load(s);
            for (factor, source) in factors.iter().zip(sources) {
                sum = factor.mul_add(source, sum);
            }
            sink[line].store(sum);
        }
    }
}

/// The first `N` rows, cut to one length so that the loops need no bounds checks.
#[inline(always)]
fn cut<'a, const N: usize>(rows: &[Row<'a>], lines: usize) -> [Row<'a>; N] {
    let mut cut = [rows[0]; N];
    for (cut, row) in cut.iter_mut().zip(&rows[..N]) {
        *cut = &row[..lines];
    }
    cut
}

/// The same line of each row.
#[inline(always)]
fn column<S: Simd, const N: usize>(s: S, rows: &[Row; N], line: usize) -> [Vector<S>; N] {
    let mut column = [s.splat(0.0); N];
    for (vector, row) in column.iter_mut().zip(rows) {
        *vector = row[line].load(s);
    }
    column
}
