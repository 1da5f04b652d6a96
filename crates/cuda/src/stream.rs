//! The queue that all of a device's work goes to. Whatever lives on the GPU holds it, so the context outlives them all.

use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUcontext, CUdevice, CUevent, CUevent_flags, CUfunction, CUstream, CUstream_flags};
use nuggets_core::Result;

use crate::device::lock;
use crate::parcels::{Parcel, Parcels};
use crate::status::Status;

/// An opaque pointer from one of the libraries.
#[derive(Clone, Copy)]
pub struct Handle<T>(pub T);

// SAFETY: CUDA's handles belong to a context, not to a thread, and Rust never reads through them.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above. The driver locks internally, and the one cuBLAS handle is behind a mutex.
unsafe impl<T> Sync for Handle<*mut T> {}

pub struct Stream {
    gpu: CUdevice,
    context: Handle<CUcontext>,
    raw: Handle<CUstream>,
    parcels: Mutex<Parcels>,
}

impl Stream {
    pub fn new(gpu: CUdevice) -> Result<Arc<Self>> {
        let mut context = null_mut();
        // SAFETY: a `CUdevice` comes from a started driver, which writes one handle.
        unsafe { sys::cuDevicePrimaryCtxRetain(&mut context, gpu) }.or_cannot("open the GPU")?;
        let mut stream = Self { gpu, context: Handle(context), raw: Handle(null_mut()), parcels: Mutex::default() };
        stream.bind()?;
        // SAFETY: the context is current.
        unsafe { sys::cuStreamCreate(&mut stream.raw.0, CUstream_flags::CU_STREAM_NON_BLOCKING as u32) }
            .or_cannot("create a stream")?;
        Ok(Arc::new(stream))
    }

    /// Makes the context current on this thread, as every driver call needs, and returns the stream.
    pub fn bind(&self) -> Result<CUstream> {
        // SAFETY: the context is retained until `self` drops.
        unsafe { sys::cuCtxSetCurrent(self.context.0) }.or_cannot("use the GPU from this thread")?;
        Ok(self.raw.0)
    }

    /// Binds the stream to queue something, which then follows every upload so far.
    pub fn tail(&self) -> Result<CUstream> {
        let stream = self.bind()?;
        lock(&self.parcels).dispatch(stream)?;
        Ok(stream)
    }

    pub fn set_courier(&self, deliver: CUfunction) {
        lock(&self.parcels).courier = Some(Handle(deliver));
    }

    /// Queues a small upload, together with any others that come before the next work.
    ///
    /// # Safety
    /// The parcel's memory must be valid until the stream has passed this point.
    pub unsafe fn post(&self, parcel: Parcel) -> Result<()> {
        // SAFETY: whatever is queued next, even a wait or a release of memory, goes through `tail`.
        unsafe { lock(&self.parcels).add(parcel, self.bind()?) }
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is alive and bound.
        unsafe { sys::cuStreamSynchronize(self.tail()?) }.or_cannot("finish the GPU's work")
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handles, and the driver finishes queued work first.
        unsafe {
            if !self.raw.0.is_null() && self.bind().is_ok() {
                sys::cuStreamDestroy_v2(self.raw.0);
            }
            sys::cuDevicePrimaryCtxRelease_v2(self.gpu);
        }
    }
}

/// A point in a stream.
pub struct Event {
    stream: Arc<Stream>,
    pub raw: Handle<CUevent>,
}

impl Event {
    pub fn new(stream: &Arc<Stream>, flags: CUevent_flags) -> Result<Self> {
        let mut raw = null_mut();
        stream.bind()?;
        // SAFETY: the context is current, and the driver writes one handle.
        unsafe { sys::cuEventCreate(&mut raw, flags as u32) }.or_cannot("create an event")?;
        Ok(Self { stream: stream.clone(), raw: Handle(raw) })
    }

    /// Moves the point to the end of what is queued.
    pub fn record(&self) -> Result<()> {
        // SAFETY: both handles are alive, and of the current context.
        unsafe { sys::cuEventRecord(self.raw.0, self.stream.tail()?) }.or_cannot("record an event")
    }

    /// Waits until the GPU has passed the point. One that was never recorded has been passed.
    pub fn wait(&self) -> Result<()> {
        self.stream.bind()?;
        // SAFETY: the event is alive.
        unsafe { sys::cuEventSynchronize(self.raw.0) }.or_cannot("finish the GPU's work")
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.stream.bind().is_ok() {
            // SAFETY: nothing else holds the event.
            unsafe { sys::cuEventDestroy_v2(self.raw.0) };
        }
    }
}
