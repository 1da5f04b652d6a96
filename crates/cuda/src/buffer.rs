use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult};
use nuggets_core::{Error, Result, require};

use crate::status::Status;
use crate::stream::Stream;
use crate::{Address, Cuda};

/// Memory on the GPU. It is allocated and freed in stream order, so neither waits. The default buffer is empty.
pub struct Buffer<T> {
    stream: Option<Arc<Stream>>,
    pub(crate) address: Address,
    len: usize,
    element: PhantomData<T>,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { stream: None, address: Address::NULL, len: 0, element: PhantomData }
    }
}

impl<T> Buffer<T> {
    /// Makes room for at least `len` elements. Growing discards the contents, and leaves them unspecified.
    pub fn reserve(&mut self, cuda: &Cuda, len: usize) -> Result<()> {
        if len <= self.len {
            return Ok(());
        }
        // A buffer that has had to grow gets slack, so that batches of varying size soon fit.
        let len = if self.len == 0 { len } else { len.saturating_add(len / 4) };
        *self = Self::default();
        let (bytes, stream, mut address) = (len.saturating_mul(size_of::<T>()), &cuda.0.stream, Address::NULL);
        if bytes > cuda.description().memory {
            return Err(Error::OutOfMemory { bytes });
        }
        // SAFETY: the stream is bound, and the driver writes one address.
        match unsafe { sys::cuMemAllocAsync(&mut address.0, bytes, stream.bind()?) } {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => return Err(Error::OutOfMemory { bytes }),
            status => status.or_cannot("allocate GPU memory")?,
        }
        *self = Self { stream: Some(stream.clone()), address, len, element: PhantomData };
        Ok(())
    }

    /// The address of element `start`, if this device may use `len` elements from there.
    pub(crate) fn span(&self, cuda: &Cuda, start: usize, len: usize) -> Result<Address> {
        let end = start.saturating_add(len);
        require!(end <= self.len, "{end} elements do not fit in a buffer of {}", self.len);
        let is_ours = self.stream.as_ref().is_none_or(|stream| Arc::ptr_eq(stream, &cuda.0.stream));
        require!(is_ours, "the buffer belongs to another device");
        Ok(self.address.offset::<T>(start))
    }

    /// Queues zeroing `len` elements from `start`.
    pub(crate) fn clear(&mut self, cuda: &Cuda, start: usize, len: usize) -> Result<()> {
        let address = self.span(cuda, start, len)?;
        if len == 0 {
            return Ok(());
        }
        // SAFETY: the span lies in the buffer.
        unsafe { sys::cuMemsetD8Async(address.0, 0, len * size_of::<T>(), cuda.0.stream.tail()?) }
            .or_cannot("zero GPU memory")
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Some(Ok(stream)) = self.stream.as_ref().map(|stream| stream.tail()) {
            // SAFETY: the memory is freed after all work that is queued on it, and none can follow.
            unsafe { sys::cuMemFreeAsync(self.address.0, stream) };
        }
    }
}
