use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bytemuck::Pod;
use cudarc::driver::sys;
use nuggets_core::{Device, Precision, Result};
use nuggets_kernels::DEVICE;

use crate::blas::Blas;
use crate::description::find_gpu;
use crate::graph::Graphs;
use crate::launch::Modules;
use crate::occupancy::{self, Seats};
use crate::parcels::Load;
use crate::staging::Staging;
use crate::status::Status;
use crate::stream::Stream;
use crate::{Buffer, ByValue, Compiler, Description, Grid, known_answer};

/// An NVIDIA GPU as a device. A clone is a handle to the same stream of work.
#[derive(Clone)]
pub struct Cuda(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    description: Description,
    precision: Precision,
    staging: Mutex<Staging>,
    scratch: Mutex<Buffer<f32>>,
    pub seats: OnceLock<Seats>,
    pub graphs: Mutex<Graphs>,
    pub modules: Mutex<Modules>,
    pub blas: Mutex<Blas>,
    pub stream: Arc<Stream>,
}

impl Cuda {
    /// Opens GPU number `ordinal`, and checks its tensor cores on a known product.
    ///
    /// Whatever is missing or too old is an error that says what to do.
    pub fn new(ordinal: usize, precision: Precision) -> Result<Self> {
        let (driver, gpu) = find_gpu(ordinal)?;
        let compiler = Compiler::new()?;
        let description = Description::of(gpu, driver, compiler.version())?;
        let stream = Stream::new(gpu)?;
        let cuda = Self(Arc::new(Parts {
            description,
            precision,
            blas: Blas::new(&stream)?.into(),
            staging: Staging::new(&stream)?.into(),
            scratch: Mutex::default(),
            seats: OnceLock::new(),
            graphs: Mutex::default(),
            modules: Modules::new(&stream, compiler).into(),
            stream,
        }));
        cuda.0.stream.set_courier(cuda.function::<(ByValue<Load>,)>(DEVICE, "deliver", Grid::each(1))?);
        known_answer::check(&cuda)?;
        let seats = occupancy::survey(&cuda)?;
        cuda.0.seats.get_or_init(|| seats);
        Ok(cuda)
    }

    /// The GPU and the libraries in use.
    pub fn description(&self) -> &Description {
        &self.0.description
    }

    /// The precision of matrix products.
    pub fn precision(&self) -> Precision {
        self.0.precision
    }

    /// At least `len` floats with unspecified contents, for one kernel to pass to the next while the guard is held.
    pub fn scratch(&self, len: usize) -> Result<MutexGuard<'_, Buffer<f32>>> {
        let mut scratch = lock(&self.0.scratch);
        scratch.reserve(self, len)?;
        Ok(scratch)
    }
}

impl Device for Cuda {
    type Scalar = f32;
    type Buffer<T: Pod + Send + Sync> = Buffer<T>;

    fn zeros<T: Pod + Send + Sync>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = Buffer::default();
        buffer.reserve(self, len)?;
        buffer.clear(self, 0, len)?;
        Ok(buffer)
    }

    fn write<T: Pod + Send + Sync>(&self, host: &[T], buffer: &mut Buffer<T>) -> Result<()> {
        let target = buffer.span(self, 0, host.len())?;
        // SAFETY: the span has room for `host`.
        unsafe { lock(&self.0.staging).upload(bytemuck::cast_slice(host), target) }
    }

    fn read<T: Pod + Send + Sync>(&self, buffer: &Buffer<T>, host: &mut [T]) -> Result<()> {
        let source = buffer.span(self, 0, host.len())?;
        if !host.is_empty() {
            // SAFETY: both sides have this size, any bits are a `T`, and `host` stays borrowed until the copy is done.
            unsafe {
                sys::cuMemcpyDtoHAsync_v2(host.as_mut_ptr().cast(), source.0, size_of_val(host), self.0.stream.tail()?)
            }
            .or_cannot("copy from the GPU")?;
        }
        self.synchronize()
    }

    fn synchronize(&self) -> Result<()> {
        self.0.stream.synchronize()
    }
}

/// A panic elsewhere leaves none of the guarded values half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
