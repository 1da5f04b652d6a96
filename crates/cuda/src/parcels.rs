//! Small uploads that follow one another become one launch, which reads them from page-locked memory.

use std::ptr::null_mut;

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::{self, CUfunction, CUstream};
use nuggets_core::Result;

use crate::status::Status;
use crate::stream::Handle;
use crate::{Address, Grid};

/// Larger uploads go to the copy engine.
pub const MAX_BYTES: usize = 256 << 10;
const BYTES_PER_THREAD: usize = 16;

/// `Parcel` in `device.cu`. Both addresses are aligned to 16 bytes, and the source is padded to as many.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Parcel {
    pub source: Address,
    pub target: Address,
    pub bytes: usize,
}

/// `Parcels` in `device.cu`.
pub type Load = [Parcel; 64];

/// The uploads that the stream has yet to be told of.
pub struct Parcels {
    /// The kernel `deliver`. It is set before the first upload.
    pub courier: Option<Handle<CUfunction>>,
    load: Load,
    count: usize,
}

impl Default for Parcels {
    fn default() -> Self {
        Self { courier: None, load: Load::zeroed(), count: 0 }
    }
}

impl Parcels {
    /// # Safety
    /// The parcel's memory must be valid until the stream has passed its next [`dispatch`](Self::dispatch).
    pub unsafe fn add(&mut self, parcel: Parcel, stream: CUstream) -> Result<()> {
        // Parcels of one launch arrive in any order. Each fills a buffer from its start, so others cannot overlap.
        if self.count == self.load.len() || self.load[..self.count].iter().any(|other| other.target == parcel.target) {
            self.dispatch(stream)?;
        }
        self.load[self.count] = parcel;
        self.count += 1;
        Ok(())
    }

    /// Queues all that wait.
    pub fn dispatch(&mut self, stream: CUstream) -> Result<()> {
        let count = std::mem::take(&mut self.count);
        let Some(longest) = self.load[..count].iter().map(|parcel| parcel.bytes).max() else { return Ok(()) };
        let courier = self.courier.expect("a device finds its kernel before it uploads").0;
        let grid = Grid::blocks([longest.div_ceil(BYTES_PER_THREAD * Grid::THREADS), count, 1]);
        let mut arguments = [(&raw mut self.load).cast()];
        // SAFETY: the kernel takes a `Load`, and whoever added a parcel vouched for it.
        grid.configure(stream, |config| unsafe {
            sys::cuLaunchKernelEx(config, courier, arguments.as_mut_ptr(), null_mut())
        })
        .or_cannot("copy to the GPU")
    }
}
