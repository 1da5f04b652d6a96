//! Marks for NVIDIA's profilers.

use std::ffi::{CStr, c_char, c_int};
use std::marker::PhantomData;
use std::sync::LazyLock;

use cudarc::driver::sys;
use libloading::Library;
use nuggets_core::{Device, Result};

use crate::Cuda;
use crate::status::Status;

/// NVTX as a library: its name since CUDA 12.9, and before.
const LIBRARIES: [&str; 2] = ["libnvtx3interop.so.1", "libnvToolsExt.so.1"];

struct Nvtx {
    push: unsafe extern "C" fn(*const c_char) -> c_int,
    pop: unsafe extern "C" fn() -> c_int,
    _library: Library,
}

static NVTX: LazyLock<Option<Nvtx>> = LazyLock::new(|| {
    // SAFETY: these are the functions' signatures in nvToolsExt.h, and the library stays loaded beside them.
    LIBRARIES.into_iter().find_map(|name| unsafe {
        let library = Library::new(name).ok()?;
        let (push, pop) = (*library.get(b"nvtxRangePushA").ok()?, *library.get(b"nvtxRangePop").ok()?);
        Some(Nvtx { push, pop, _library: library })
    })
});

/// A named NVTX range, which ends when it drops. It does nothing unless NVTX is on the library path.
#[must_use = "the range ends when it drops"]
pub struct NvtxRange {
    /// Ranges nest within a thread.
    not_send: PhantomData<*const ()>,
}

impl NvtxRange {
    /// Opens a range on this thread.
    pub fn new(name: &CStr) -> Self {
        if let Some(nvtx) = &*NVTX {
            // SAFETY: the name ends in a zero, and is copied.
            unsafe { (nvtx.push)(name.as_ptr()) };
        }
        Self { not_send: PhantomData }
    }
}

impl Drop for NvtxRange {
    fn drop(&mut self) {
        if let Some(nvtx) = &*NVTX {
            // SAFETY: this thread has opened a range.
            unsafe { (nvtx.pop)() };
        }
    }
}

impl Cuda {
    /// Runs `work` to its end with the profiler switched on. `ncu --profile-from-start off` then records only that.
    pub fn profile<R>(&self, work: impl FnOnce() -> R) -> Result<R> {
        self.synchronize()?;
        // SAFETY: synchronising made the context current.
        unsafe { sys::cuProfilerStart() }.or_cannot("start the profiler")?;
        let result = work();
        self.synchronize()?;
        // SAFETY: likewise.
        unsafe { sys::cuProfilerStop() }.or_cannot("stop the profiler")?;
        Ok(result)
    }
}
