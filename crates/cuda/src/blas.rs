//! Bulk matrix products, through cuBLAS.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::cublas::sys::{self, cublasComputeType_t, cublasGemmAlgo_t, cublasMath_t, cublasOperation_t, cudaDataType};
use nuggets_core::{Precision, Result, require};

use crate::device::lock;
use crate::status::{Status, demand_library};
use crate::stream::{Handle, Stream};
use crate::{Buffer, Cuda, View};

pub(crate) struct Blas {
    stream: Arc<Stream>,
    handle: Handle<sys::cublasHandle_t>,
}

impl Blas {
    pub fn new(stream: &Arc<Stream>) -> Result<Self> {
        let (raw_stream, mut handle) = (stream.bind()?, null_mut());
        // SAFETY: the library is called only once it is found, in the context. The stream outlives the handle.
        unsafe {
            demand_library(sys::is_culib_present(), "cuBLAS", "nvidia-cublas")?;
            sys::cublasCreate_v2(&mut handle).or_cannot("start cuBLAS")?;
            let blas = Self { stream: stream.clone(), handle: Handle(handle) };
            sys::cublasSetStream_v2(handle, raw_stream.cast()).or_cannot("give cuBLAS a stream")?;
            // With CUBLAS_COMPUTE_32F, this mode never rounds f32 to TF32.
            sys::cublasSetMathMode(handle, cublasMath_t::CUBLAS_DEFAULT_MATH).or_cannot("set cuBLAS's precision")?;
            Ok(blas)
        }
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        if self.stream.bind().is_ok() {
            // SAFETY: nothing else holds the handle.
            unsafe { sys::cublasDestroy_v2(self.handle.0) };
        }
    }
}

impl Cuda {
    /// Queues `left · right`, summed in f32, and written row after row into `product` from element `start` on.
    pub fn multiply(&self, left: View, right: View, product: &mut Buffer<f32>, start: usize) -> Result<()> {
        let ([rows, depth], [right_depth, columns]) = (left.shape(), right.shape());
        require!(depth == right_depth, "cannot multiply shapes {:?} and {:?}", left.shape(), right.shape());
        let len = rows.saturating_mul(columns);
        if len == 0 || depth == 0 {
            return product.clear(self, start, len);
        }
        let target = product.span(self, start, len)?;
        let ((left_first, left_stride), (right_first, right_stride)) = (left.memory(self)?, right.memory(self)?);
        let sizes = [rows, columns, depth, left_stride, right_stride];
        require!(sizes.iter().all(|&size| i32::try_from(size).is_ok()), "a side of a matrix is limited to 2^31");
        let operation =
            |view: View| if view.transposed { cublasOperation_t::CUBLAS_OP_T } else { cublasOperation_t::CUBLAS_OP_N };
        let operand = match self.precision() {
            Precision::F32 => cudaDataType::CUDA_R_32F,
            Precision::Bf16 => cudaDataType::CUDA_R_16BF,
        };
        let (one, zero, blas) = (1.0_f32, 0.0_f32, lock(&self.0.blas));
        self.0.stream.tail()?;
        // SAFETY: all three matrices lie within their buffers, and the borrows keep the product apart from the others.
        unsafe {
            // cuBLAS is column-major, so it is asked for the transpose, `rightᵀ · leftᵀ`.
            sys::cublasGemmEx(
                blas.handle.0,
                operation(right),
                operation(left),
                columns as i32,
                rows as i32,
                depth as i32,
                (&raw const one).cast(),
                right_first.0 as *const c_void,
                operand,
                right_stride as i32,
                left_first.0 as *const c_void,
                operand,
                left_stride as i32,
                (&raw const zero).cast(),
                target.0 as *mut c_void,
                cudaDataType::CUDA_R_32F,
                columns as i32,
                cublasComputeType_t::CUBLAS_COMPUTE_32F,
                cublasGemmAlgo_t::CUBLAS_GEMM_DFALT,
            )
        }
        .or_cannot("multiply matrices")
    }
}
