//! Rows that several threads read and write at once, without locks.
//!
//! Embedding threads race on purpose: a lost update costs less than a lock. In Rust a race between plain accesses is
//! undefined, so every lane here is an [`AtomicU32`] and no `&[f32]` to one ever exists. The compiler does not
//! vectorise atomics, so x86 moves whole lines with `asm!`. That is sound because an aligned vector move never tears
//! a four-byte lane: it does nothing that 16 relaxed atomic accesses could not. A line may mix lanes from two writers,
//! and any bits are a valid f32.

use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use nuggets_core::{HostBuffer, Result};

use crate::{LANES, Simd, Vector};

/// One cache line of a shared row: the lanes of a vector.
#[repr(C, align(64))]
pub struct Line([AtomicU32; LANES]);

impl Line {
    /// Reads the lanes into a vector.
    #[inline(always)]
    pub fn load<S: Simd>(&self, s: S) -> Vector<S> {
        Vector::new(s, s.load_line(self))
    }

    /// Writes a vector to the lanes.
    #[inline(always)]
    pub fn store<S: Simd>(&self, vector: Vector<S>) {
        vector.s().store_line(vector.raw, self);
    }

    /// Starts fetching the line. Fetching it `to_write` saves a second exchange with the core that had it last.
    #[inline(always)]
    pub fn prefetch<S: Simd>(&self, s: S, to_write: bool) {
        s.prefetch_line(self, to_write);
    }

    /// Reads the lanes one by one.
    #[inline(always)]
    pub fn get(&self) -> [f32; LANES] {
        std::array::from_fn(|lane| f32::from_bits(self.0[lane].load(Relaxed)))
    }

    /// Writes the lanes one by one.
    #[inline(always)]
    pub fn set(&self, values: [f32; LANES]) {
        self.0.iter().zip(values).for_each(|(lane, value)| lane.store(value.to_bits(), Relaxed));
    }
}

/// A matrix of whole [`Line`]s, on huge pages when it is large. Any thread may write any row.
///
/// ```
/// let rows = nuggets_simd::SharedRows::zeros(2, 1)?;
/// std::thread::scope(|scope| {
///     scope.spawn(|| rows.row(1)[0].set([1.0; 16]));
///     scope.spawn(|| rows.row(1)[0].set([2.0; 16]));
/// });
/// assert!(rows.row(1)[0].get().iter().all(|&lane| lane == 1.0 || lane == 2.0));
/// # Ok::<(), nuggets_core::Error>(())
/// ```
pub struct SharedRows {
    lines: NonNull<[Line]>,
    rows: usize,
    width: usize,
    _memory: HostBuffer<f32>,
}

// SAFETY: the pointer leads to memory that the value owns.
unsafe impl Send for SharedRows {}
// SAFETY: that memory is reached only as atomics.
unsafe impl Sync for SharedRows {}

impl SharedRows {
    /// Allocates `rows` zeroed rows of `width` lines.
    pub fn zeros(rows: usize, width: usize) -> Result<Self> {
        let len = rows.saturating_mul(width);
        let mut memory = HostBuffer::<f32>::zeros(len.saturating_mul(LANES))?;
        let start = NonNull::from(&mut *memory).cast::<Line>();
        assert!(start.is_aligned(), "a host buffer starts on a cache line");
        Ok(Self { lines: NonNull::slice_from_raw_parts(start, len), rows, width, _memory: memory })
    }

    /// The number of rows.
    #[inline(always)]
    pub fn height(&self) -> usize {
        self.rows
    }

    /// The number of lines in a row.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// One row.
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[Line] {
        // SAFETY: the lines are aligned and initialised, and stay where they are until `_memory` is dropped. The
        // pointer came from a mutable borrow of that buffer, which is never used again.
        let lines = unsafe { self.lines.as_ref() };
        &lines[row * self.width..][..self.width]
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::Precision;

    use super::*;
    use crate::{Cpu, Isa, dispatch};

    fn round_trip<S: Simd>(s: S) {
        let rows = SharedRows::zeros(3, 2).unwrap();
        let values: [f32; LANES] = std::array::from_fn(|lane| lane as f32);
        rows.row(1)[0].set(values);
        rows.row(1)[1].prefetch(s, true);
        rows.row(1)[1].store(rows.row(1)[0].load(s) + 1.0);
        assert_eq!(rows.row(1)[1].get(), values.map(|value| value + 1.0));
        assert_eq!(rows.row(2)[0].get(), [0.0; LANES]);
    }

    #[test]
    fn vectors_and_lanes_see_the_same_values() {
        for isa in Isa::available() {
            dispatch!(Cpu::with(isa, Precision::F32, 1).unwrap(), s => round_trip(s));
        }
    }
}
