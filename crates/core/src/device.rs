use bytemuck::Pod;
use ndarray::NdFloat;

use crate::Result;

/// A place where matrices live and kernels run.
///
/// This trait covers memory only. Each kernel family adds a trait of its own on top. Work may be queued: only
/// [`read`](Self::read) and [`synchronize`](Self::synchronize) wait for it. A clone is a handle to the same device.
pub trait Device: Clone + Send + Sync + 'static {
    /// The type of weights, state and sums.
    type Scalar: Scalar;
    /// Memory on the device. The default buffer is empty.
    type Buffer<T: Pod + Send + Sync>: Default + Send + Sync;

    /// Allocates `len` zeroed elements.
    fn zeros<T: Pod + Send + Sync>(&self, len: usize) -> Result<Self::Buffer<T>>;

    /// Copies `host` to the start of `buffer`.
    fn write<T: Pod + Send + Sync>(&self, host: &[T], buffer: &mut Self::Buffer<T>) -> Result<()>;

    /// Fills `host` from the start of `buffer`.
    fn read<T: Pod + Send + Sync>(&self, buffer: &Self::Buffer<T>, host: &mut [T]) -> Result<()>;

    /// Waits until all queued work is done.
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    /// Runs a series of kernel calls from where they are cheapest to launch, such as inside a thread pool.
    fn enter<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        work()
    }

    /// How many series of kernel calls gain from running [`side_by_side`](Self::side_by_side).
    fn shares(&self) -> usize {
        1
    }

    /// Runs `work` on each of `parts`, each with an equal share of the device.
    fn side_by_side<T: Send>(&self, parts: &mut [T], work: impl Fn(&Self, &mut T) + Sync) {
        parts.iter_mut().for_each(|part| work(self, part));
    }
}

/// A device's floating-point type.
pub trait Scalar: NdFloat + Pod + Default + Into<f64> {
    /// The nearest value to `value`.
    fn of(value: f64) -> Self;
}

impl Scalar for f32 {
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Scalar for f64 {
    fn of(value: f64) -> Self {
        value
    }
}

/// The type of the operands of matrix products. Sums, state and master weights are f32 in both cases.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    serde::Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Precision {
    /// Single precision.
    F32,
    /// Operands rounded to bfloat16, which has f32's range and 8 significant bits.
    Bf16,
}
