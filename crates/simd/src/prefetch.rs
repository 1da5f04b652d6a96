use std::ops::Range;

use crate::LANES;

/// Asks the cache for parts of a window ahead of their use, without borrowing it. A place outside it is harmless.
#[derive(Clone, Copy)]
pub struct Prefetcher {
    start: usize,
    stride: usize,
}

impl Prefetcher {
    #[inline(always)]
    pub(crate) fn new(start: *const f32, stride: usize) -> Self {
        Self { start: start.addr(), stride }
    }

    /// Starts fetching the cache line of one value.
    #[inline(always)]
    pub fn fetch(self, row: usize, column: usize) {
        prefetch_address(std::ptr::without_provenance(self.start + (row * self.stride + column) * size_of::<f32>()));
    }

    /// Starts fetching the same column of `SECTIONS` sections, which stand `apart` columns apart.
    #[inline(always)]
    pub fn fetch_sections<const SECTIONS: usize>(self, row: usize, column: usize, apart: usize) {
        for section in 0..SECTIONS {
            self.fetch(row, section * apart + column);
        }
    }

    /// Starts fetching some blocks of a row, which need not start on a cache line.
    #[inline(always)]
    pub fn fetch_blocks(self, row: usize, blocks: Range<usize>) {
        self.fetch(row, (blocks.end * LANES).saturating_sub(1));
        blocks.for_each(|block| self.fetch(row, block * LANES));
    }

    /// Starts fetching some blocks of some rows.
    #[inline(always)]
    pub fn fetch_tile(self, rows: Range<usize>, blocks: Range<usize>) {
        rows.for_each(|row| self.fetch_blocks(row, blocks.clone()));
    }
}

/// Starts fetching the cache line in which `value` begins.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    prefetch_address(std::ptr::from_ref(value).cast());
}

#[inline(always)]
pub(crate) fn prefetch_address(_address: *const f32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 CPU has the instruction, and it cannot fault on any address.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: every 64-bit Arm CPU has the instruction, and it cannot fault on any address.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(readonly, nostack, preserves_flags));
    }
}
