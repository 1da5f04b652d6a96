//! Uploads that do not wait for queued kernels.
//!
//! A copy from ordinary memory may block until the stream is idle. One from page-locked memory does not, so uploads
//! pass through a ring of it. The host waits only when it is a whole ring ahead of the GPU.

use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUevent_flags};
use nuggets_core::Result;

use crate::Address;
use crate::parcels::{self, Parcel};
use crate::status::Status;
use crate::stream::{Event, Handle, Stream};

const SEGMENT: usize = 2 << 20;
const SEGMENTS: usize = 8;

pub struct Staging {
    stream: Arc<Stream>,
    memory: Handle<*mut u8>,
    /// For each segment, the point after the last copy from it.
    drained: Vec<Event>,
    segment: usize,
    used: usize,
}

impl Staging {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        let event = |_| Event::new(stream, CUevent_flags::CU_EVENT_DISABLE_TIMING);
        let (drained, mut memory) = ((0..SEGMENTS).map(event).collect::<Result<_>>()?, null_mut());
        // SAFETY: creating the events made the context current, and the driver writes one pointer.
        unsafe { sys::cuMemHostAlloc(&mut memory, SEGMENTS * SEGMENT, 0) }.or_cannot("lock memory for uploads")?;
        Ok(Self { stream: stream.clone(), memory: Handle(memory.cast()), drained, segment: 0, used: 0 })
    }

    /// Queues a copy of `bytes`, which the caller may change at once.
    ///
    /// # Safety
    /// `target` must be the start of a buffer with room for them.
    pub unsafe fn upload(&mut self, bytes: &[u8], target: Address) -> Result<()> {
        for (index, piece) in bytes.chunks(SEGMENT).enumerate() {
            if self.used + piece.len() > SEGMENT {
                let next = (self.segment + 1) % SEGMENTS;
                self.drained[self.segment].record()?;
                self.drained[next].wait()?;
                (self.segment, self.used) = (next, 0);
            }
            // SAFETY: the piece fits in the rest of the segment, which no queued copy reads.
            unsafe {
                let staged = self.memory.0.add(self.segment * SEGMENT + self.used);
                staged.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                let to = target.offset::<u8>(index * SEGMENT);
                if bytes.len() <= parcels::MAX_BYTES {
                    // Page-locked memory has the same address on the GPU.
                    self.stream.post(Parcel { source: Address(staged as u64), target: to, bytes: piece.len() })?;
                } else {
                    sys::cuMemcpyHtoDAsync_v2(to.0, staged.cast(), piece.len(), self.stream.tail()?)
                        .or_cannot("copy to the GPU")?;
                }
            }
            self.used += piece.len().next_multiple_of(64);
        }
        Ok(())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // A stream that has failed copies no more.
        let _ = self.stream.synchronize();
        // SAFETY: no queued copy reads the memory any longer.
        unsafe { sys::cuMemFreeHost(self.memory.0.cast()) };
    }
}
