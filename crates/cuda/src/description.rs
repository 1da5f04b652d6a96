use std::ffi::CStr;
use std::fmt;

use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute};
use nuggets_core::Result;

use crate::status::{Status, demand};

/// The first driver with every function that this crate calls.
const OLDEST_DRIVER: Version = Version(12, 8);
/// The first GPUs with bf16 tensor cores.
const OLDEST_GPU: Version = Version(8, 0);

/// A major and a minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(into = "String")]
pub struct Version(pub i32, pub i32);

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{}", self.0, self.1)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

/// What was found on opening a device. It displays as one line.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Description {
    /// The GPU's name.
    pub name: String,
    /// Its compute capability.
    pub capability: Version,
    /// How many multiprocessors it has.
    pub multiprocessors: usize,
    /// Its memory, in bytes.
    pub memory: usize,
    /// The newest CUDA that the driver supports.
    pub driver: Version,
    /// The compiler's version.
    pub nvrtc: Version,
}

impl fmt::Display for Description {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, capability, multiprocessors, memory, driver, nvrtc } = self;
        let gibibytes = *memory as f64 / f64::from(1 << 30);
        write!(
            out,
            "{name}, compute capability {capability}, {multiprocessors} multiprocessors, {gibibytes:.1} GiB, "
        )?;
        write!(out, "driver for CUDA {driver}, NVRTC {nvrtc}")
    }
}

/// Starts the driver, and returns its version and GPU number `ordinal`.
pub(crate) fn find_gpu(ordinal: usize) -> Result<(Version, CUdevice)> {
    let (mut version, mut count, mut gpu) = (0, 0, 0);
    // SAFETY: the library is called only once it is found, and writes only to these locals.
    unsafe {
        demand!(sys::is_culib_present(), "no NVIDIA driver (libcuda) was found; install one, or use --device cpu");
        sys::cuInit(0).or_cannot("start the CUDA driver")?;
        sys::cuDriverGetVersion(&mut version).or_cannot("ask for the driver's version")?;
        sys::cuDeviceGetCount(&mut count).or_cannot("count the GPUs")?;
        demand!(ordinal < count as usize, "there is no GPU number {ordinal}; {count} found, numbered from 0");
        sys::cuDeviceGet(&mut gpu, ordinal as i32).or_cannot("find the GPU")?;
    }
    let driver = Version(version / 1000, version % 1000 / 10);
    demand!(driver >= OLDEST_DRIVER, "the driver supports CUDA {driver}, but {OLDEST_DRIVER} is needed; update it");
    Ok((driver, gpu))
}

impl Description {
    /// Describes a GPU from [`find_gpu`], or says why it cannot be used.
    pub(crate) fn of(gpu: CUdevice, driver: Version, nvrtc: Version) -> Result<Self> {
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: the driver is started, and writes one integer.
            unsafe { sys::cuDeviceGetAttribute(&mut value, attribute, gpu) }.or_cannot("query the GPU").map(|()| value)
        };
        let (mut name, mut memory) = ([0_u8; 256], 0);
        // SAFETY: the driver is started, and is told of less room than `name` has.
        unsafe {
            sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, gpu).or_cannot("ask for the GPU's name")?;
            sys::cuDeviceTotalMem_v2(&mut memory, gpu).or_cannot("ask for the GPU's memory")?;
        }
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let capability = Version(
            attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        );
        demand!(
            capability >= OLDEST_GPU,
            "{name} has compute capability {capability}, but {OLDEST_GPU} (Ampere) is needed; use --device cpu"
        );
        demand!(
            driver >= nvrtc,
            "the driver supports CUDA {driver}, but the NVRTC found is {nvrtc}; update the driver, or put NVRTC \
             {driver} first on LD_LIBRARY_PATH"
        );
        let multiprocessors = attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize;
        Ok(Self { name, capability, multiprocessors, memory, driver, nvrtc })
    }
}
