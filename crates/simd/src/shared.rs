//! Rows that several threads read and write at once, without locks.
//!
//! Embedding threads race on purpose: a lost update costs less than a lock. In Rust a race between plain accesses is
//! undefined, so while rows are shared every lane is an [`AtomicU32`] and no `&[f32]` to one exists. The compiler does
//! not vectorise atomics, so x86 moves whole lines with `asm!`. That is sound because an aligned vector move never
//! tears a four-byte lane: it does nothing that 16 relaxed atomic accesses could not. A line may mix lanes from two
//! writers, and any bits are a valid f32.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::{LANES, Simd, Vector};

/// One cache line of a shared row: the lanes of a vector.
#[repr(C, align(64))]
pub struct Line([AtomicU32; LANES]);

impl Line {
    #[inline(always)]
    pub(crate) fn get(&self) -> [f32; LANES] {
        std::array::from_fn(|lane| f32::from_bits(self.0[lane].load(Relaxed)))
    }

    #[inline(always)]
    pub(crate) fn set(&self, values: [f32; LANES]) {
        self.0.iter().zip(values).for_each(|(lane, value)| lane.store(value.to_bits(), Relaxed));
    }
}

/// A matrix of whole cache lines, lent to threads that may each write any row.
///
/// ```
/// use nuggets_core::{HostBuffer, Precision};
/// use nuggets_simd::{Cpu, SharedRows, Simd, dispatch};
///
/// let (cpu, mut lines) = (Cpu::new(Precision::F32)?, HostBuffer::zeros(2)?);
/// let rows = SharedRows::new(&mut lines, 1);
/// dispatch!(cpu, s => cpu.for_each(s, [1.0, 2.0], |value| rows.row(1).store(0, s.splat(value))));
/// assert!(lines[1].iter().all(|&lane| lane == 1.0 || lane == 2.0));
/// # Ok::<(), nuggets_core::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct SharedRows<'a> {
    lines: &'a [Line],
    width: usize,
}

impl<'a> SharedRows<'a> {
    /// Shares `lines` as rows of `width`.
    ///
    /// # Panics
    /// If they do not start on a cache line, as those of a [`HostBuffer`](nuggets_core::HostBuffer) do.
    pub fn new(lines: &'a mut [[f32; LANES]], width: usize) -> Self {
        let start = lines.as_mut_ptr().cast::<Line>();
        assert!(start.is_aligned(), "shared rows start on a cache line");
        // SAFETY: a line has the size of its lanes, any bits are valid for both, and the start is aligned. The borrow
        // is exclusive, so nothing but these atomics reaches the memory while it lasts.
        Self { lines: unsafe { std::slice::from_raw_parts(start, lines.len()) }, width }
    }

    /// The number of lines in a row.
    #[inline(always)]
    pub fn width(self) -> usize {
        self.width
    }

    /// One row.
    #[inline(always)]
    pub fn row(self, row: usize) -> SharedRow<'a> {
        SharedRow(self.lines).part(row * self.width, self.width)
    }
}

/// A row of [`SharedRows`], or part of one.
#[derive(Clone, Copy, Default)]
pub struct SharedRow<'a>(&'a [Line]);

impl SharedRow<'_> {
    /// The number of lines.
    #[inline(always)]
    pub fn lines(self) -> usize {
        self.0.len()
    }

    /// So many `lines` from the `first` on.
    #[inline(always)]
    #[must_use]
    pub fn part(self, first: usize, lines: usize) -> Self {
        Self(&self.0[first..first + lines])
    }

    /// Reads a line.
    #[inline(always)]
    pub fn load<S: Simd>(self, s: S, line: usize) -> Vector<S> {
        Vector::new(s, s.load_line(self.0, line))
    }

    /// Writes a line.
    #[inline(always)]
    pub fn store<S: Simd>(self, line: usize, vector: Vector<S>) {
        vector.s().store_line(vector.raw, self.0, line);
    }

    /// Starts fetching a line to write it, which saves a second exchange with the core that had it last.
    #[inline(always)]
    pub fn prefetch_line<S: Simd>(self, s: S, line: usize) {
        s.prefetch_line(self.0, line);
    }

    /// Starts fetching every line to write it.
    #[inline(always)]
    pub fn prefetch<S: Simd>(self, s: S) {
        for line in 0..self.lines() {
            self.prefetch_line(s, line);
        }
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::{HostBuffer, Precision};

    use super::*;
    use crate::{Cpu, Isa, dispatch};

    fn round_trip<S: Simd>(s: S) {
        let values: [f32; LANES] = std::array::from_fn(|lane| lane as f32);
        let mut lines = HostBuffer::zeros(6).unwrap();
        lines[2] = values;
        let row = SharedRows::new(&mut lines, 2).row(1);
        row.prefetch(s);
        row.store(1, row.load(s, 0) + 1.0);
        assert_eq!(lines[2..5], [values, values.map(|value| value + 1.0), [0.0; LANES]]);
    }

    #[test]
    fn vectors_and_lanes_see_the_same_values() {
        for isa in Isa::available() {
            dispatch!(Cpu::with(isa, Precision::F32, 1).unwrap(), s => round_trip(s));
        }
    }
}
