//! Turns the three libraries' status codes into errors that say what to do.

use cudarc::cublas::sys::cublasStatus_t;
use cudarc::driver::sys::CUresult;
use cudarc::nvrtc::sys::nvrtcResult;
use nuggets_core::{Error, Result};

const FREE_MEMORY: &str = "; the GPU is out of memory: stop other programs that use it, or use --device cpu";

pub trait Status {
    /// Fails unless the call succeeded. `action` completes "cannot ...".
    fn or_cannot(self, action: &str) -> Result<()>;
}

impl Status for CUresult {
    fn or_cannot(self, action: &str) -> Result<()> {
        let advice = match self {
            Self::CUDA_SUCCESS => return Ok(()),
            Self::CUDA_ERROR_OUT_OF_MEMORY => FREE_MEMORY,
            Self::CUDA_ERROR_NO_DEVICE => "; no GPU is visible: check nvidia-smi and CUDA_VISIBLE_DEVICES",
            Self::CUDA_ERROR_STUB_LIBRARY => "; libcuda is the toolkit's stub: take its folder off LD_LIBRARY_PATH",
            Self::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => "; the driver was updated while loaded: restart the machine",
            _ => "",
        };
        Err(Error::Device(format!("cannot {action}: {self:?}{advice}")))
    }
}

impl Status for cublasStatus_t {
    fn or_cannot(self, action: &str) -> Result<()> {
        let advice = match self {
            Self::CUBLAS_STATUS_SUCCESS => return Ok(()),
            Self::CUBLAS_STATUS_ALLOC_FAILED => FREE_MEMORY,
            _ => "",
        };
        Err(Error::Device(format!("cannot {action}: {self:?}{advice}")))
    }
}

impl Status for nvrtcResult {
    fn or_cannot(self, action: &str) -> Result<()> {
        let advice = match self {
            Self::NVRTC_SUCCESS => return Ok(()),
            Self::NVRTC_ERROR_BUILTIN_OPERATION_FAILURE => "; put the folder of libnvrtc-builtins on LD_LIBRARY_PATH",
            Self::NVRTC_ERROR_INVALID_OPTION => "; this NVRTC may be older than the GPU: install a newer one",
            _ => "",
        };
        Err(Error::Device(format!("cannot {action}: {self:?}{advice}")))
    }
}

/// Returns [`Error::Device`] with a formatted message unless the condition holds.
macro_rules! demand {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(nuggets_core::Error::Device(format!($($message)+)));
        }
    };
}
pub(crate) use demand;

/// cudarc panics on first use of a library that is missing, so each is asked for first.
pub fn demand_library(present: bool, name: &str, package: &str) -> Result<()> {
    demand!(
        present,
        "{name} was not found; install the CUDA toolkit or `pip install {package}`, and put its lib folder on \
         LD_LIBRARY_PATH"
    );
    Ok(())
}
