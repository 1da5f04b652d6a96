use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use memmap2::MmapMut;

use crate::{Device, Error, Result};

const HUGE_PAGE: usize = 2 << 20;
/// From this size on, scattered 4 KB pages collide in the L2 cache and overflow the TLB.
const HUGE_FROM: usize = 512 << 10;

/// A device whose buffers are ordinary memory.
pub trait HostDevice: Device {
    /// The buffer's elements.
    fn slice<T: Pod + Send + Sync>(buffer: &Self::Buffer<T>) -> &[T];
    /// The buffer's elements, for writing.
    fn slice_mut<T: Pod + Send + Sync>(buffer: &mut Self::Buffer<T>) -> &mut [T];
}

/// Implements [`Device`] and [`HostDevice`] over [`HostBuffer`]s. Further `Device` items may follow the scalar.
#[macro_export]
#[doc(hidden)]
macro_rules! host_device {
    ($device:ty, $scalar:ty $(, $item:item)*) => {
        impl $crate::Device for $device {
            type Scalar = $scalar;
            type Buffer<T: bytemuck::Pod + Send + Sync> = $crate::HostBuffer<T>;

            fn zeros<T: bytemuck::Pod + Send + Sync>(&self, len: usize) -> $crate::Result<Self::Buffer<T>> {
                $crate::HostBuffer::zeros(len)
            }

            fn write<T: bytemuck::Pod + Send + Sync>(&self, host: &[T], to: &mut Self::Buffer<T>) -> $crate::Result<()> {
                to[..host.len()].copy_from_slice(host);
                Ok(())
            }

            fn read<T: bytemuck::Pod + Send + Sync>(&self, from: &Self::Buffer<T>, host: &mut [T]) -> $crate::Result<()> {
                host.copy_from_slice(&from[..host.len()]);
                Ok(())
            }

            $($item)*
        }

        impl $crate::HostDevice for $device {
            fn slice<T: bytemuck::Pod + Send + Sync>(buffer: &Self::Buffer<T>) -> &[T] {
                buffer
            }

            fn slice_mut<T: bytemuck::Pod + Send + Sync>(buffer: &mut Self::Buffer<T>) -> &mut [T] {
                buffer
            }
        }
    };
}

/// A slice that starts on a cache line and, when large, lies on huge pages.
pub struct HostBuffer<T> {
    memory: Memory,
    len: usize,
    element: PhantomData<T>,
}

enum Memory {
    Heap(Vec<CacheLine>),
    Pages { map: MmapMut, start: usize },
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

impl<T: Pod> HostBuffer<T> {
    /// Allocates `len` zeroed elements.
    pub fn zeros(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        let memory = if bytes < HUGE_FROM {
            Memory::Heap(vec![CacheLine::zeroed(); bytes.div_ceil(size_of::<CacheLine>())])
        } else {
            let padded = (bytes.div_ceil(HUGE_PAGE) + 1).saturating_mul(HUGE_PAGE);
            let map = MmapMut::map_anon(padded).map_err(|_| Error::OutOfMemory { bytes })?;
            // Only a hint: small pages are slower, not wrong.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            Memory::Pages { start: map.as_ptr().align_offset(HUGE_PAGE), map }
        };
        Ok(Self { memory, len, element: PhantomData })
    }

    /// Makes room for at least `len` elements. Growing discards the contents.
    pub fn reserve(&mut self, len: usize) -> Result<()> {
        if len > self.len {
            *self = Self::zeros(grown(self.len, len))?;
        }
        Ok(())
    }
}

/// The next capacity of a buffer. One that has had to grow gets slack, so that batches of varying size soon fit.
pub(crate) fn grown(capacity: usize, needed: usize) -> usize {
    if capacity == 0 { needed } else { needed.saturating_add(needed / 4) }
}

impl<T> Default for HostBuffer<T> {
    fn default() -> Self {
        Self { memory: Memory::Heap(Vec::new()), len: 0, element: PhantomData }
    }
}

impl<T: Pod> Deref for HostBuffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes = match &self.memory {
            Memory::Heap(lines) => bytemuck::cast_slice(lines),
            Memory::Pages { map, start } => &map[*start..],
        };
        bytemuck::cast_slice(&bytes[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for HostBuffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes = match &mut self.memory {
            Memory::Heap(lines) => bytemuck::cast_slice_mut(lines),
            Memory::Pages { map, start } => &mut map[*start..],
        };
        bytemuck::cast_slice_mut(&mut bytes[..self.len * size_of::<T>()])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_are_zeroed_and_aligned() {
        for len in [0, 1, 17, HUGE_FROM] {
            let buffer = HostBuffer::<f32>::zeros(len).unwrap();
            assert_eq!(buffer.len(), len);
            assert_eq!(buffer.as_ptr().addr() % 64, 0);
            assert!(buffer.iter().all(|&value| value == 0.0));
        }
    }

    #[test]
    fn an_impossible_size_is_an_error() {
        assert!(matches!(HostBuffer::<f32>::zeros(usize::MAX / 2), Err(Error::OutOfMemory { .. })));
    }
}
