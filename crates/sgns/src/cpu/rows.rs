//! Operations on single rows.

use nuggets_simd::{Line, Simd};

/// A vector in whole cache lines, padded with zeros. Steps keep the padding zero.
pub type Row<'a> = &'a [Line];

/// `to = from`.
#[inline(always)]
pub fn copy<S: Simd>(s: S, from: Row, to: Row) {
    for (from, to) in from.iter().zip(to) {
        to.store(from.load(s));
    }
}

/// `to += from`.
#[inline(always)]
pub fn add<S: Simd>(s: S, from: Row, to: Row) {
    for (from, to) in from.iter().zip(to) {
        to.store(to.load(s) + from.load(s));
    }
}

/// `row = 0`.
#[inline(always)]
pub fn clear<S: Simd>(s: S, row: Row) {
    for line in row {
        line.store(s.splat(0.0));
    }
}

/// Starts fetching a row.
#[inline(always)]
pub fn prefetch<S: Simd>(s: S, row: Row, to_write: bool) {
    for line in row {
        line.prefetch(s, to_write);
    }
}
