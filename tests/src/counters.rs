//! What the emulator has counted.

#![allow(unsafe_code)]

use std::ops::Sub;

use bytemuck::{Pod, Zeroable};

/// What this thread has asked of the stand-in libraries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Counters {
    /// Of memory on the device, or page-locked.
    pub allocations: usize,
    /// Times that the host waited for queued work.
    pub waits: usize,
    /// Launches of one of our kernels.
    pub kernels: usize,
    /// Launches of a graph.
    pub graphs: usize,
    /// Calls to cuBLAS.
    pub products: usize,
    /// Copies and fills.
    pub copies: usize,
    /// From the host. Like the next two, it includes kernels only under `run --traffic`, and once they have run.
    pub bytes_uploaded: usize,
    /// From the device's memory. Each launch counts a 32-byte sector once.
    pub bytes_read: usize,
    /// To the device's memory, likewise.
    pub bytes_written: usize,
}

impl Counters {
    /// The counts so far. Panics on a real driver.
    pub fn now() -> Self {
        let mut counters = Self::default();
        // SAFETY: this is the function's signature in traffic.cpp.
        unsafe {
            cudarc::driver::sys::culib().get::<extern "C" fn(&mut Self)>(b"emulator_counters").unwrap()(&mut counters)
        };
        counters
    }
}

impl Sub for Counters {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        let [later, earlier]: [[usize; 9]; 2] = bytemuck::cast([self, earlier]);
        bytemuck::cast::<[usize; 9], _>(std::array::from_fn(|index| later[index] - earlier[index]))
    }
}
