//! Finds a kernel, compiling its program on first use, and queues it.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction, CUmodule, CUresult};
use nuggets_core::{Error, Result, require};
use nuggets_kernels::Program;

use crate::device::lock;
use crate::status::Status;
use crate::stream::{Handle, Stream};
use crate::{Arguments, Compiler, Cuda};

/// The shape of a launch. One with no blocks does nothing.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    blocks: [usize; 3],
    threads: u32,
}

impl Grid {
    /// The usual block size: `THREADS` in the kernels.
    pub const THREADS: usize = 256;

    /// Blocks of the usual size.
    pub fn blocks(blocks: [usize; 3]) -> Self {
        Self { blocks, threads: Self::THREADS as u32 }
    }

    /// At least a thread for each of `count` elements.
    pub fn each(count: usize) -> Self {
        Self::blocks([count.div_ceil(Self::THREADS), 1, 1])
    }

    /// The same blocks with another size.
    #[must_use]
    pub fn threads(self, threads: u32) -> Self {
        Self { threads, ..self }
    }
}

impl Cuda {
    /// Queues the kernel called `name`. It is an error if its parameters differ from `arguments` in number or size.
    ///
    /// # Safety
    /// The arguments must mean what the kernel takes them to mean. In particular, it must stay within their memory.
    pub unsafe fn launch<A: Arguments>(
        &self,
        program: Program,
        name: &'static str,
        grid: Grid,
        arguments: A,
    ) -> Result<()> {
        if grid.blocks.contains(&0) {
            return Ok(());
        }
        let stream = self.0.stream.bind()?;
        let function = lock(&self.0.modules).function(self, program, name, A::SIZES)?;
        // The driver refuses a count that is too large.
        let [x, y, z] = grid.blocks.map(|count| u32::try_from(count).unwrap_or(u32::MAX));
        let status = arguments.with_pointers(|pointers| {
            // SAFETY: there is a value of the right size for each parameter; the caller vouches for the rest.
            unsafe {
                sys::cuLaunchKernel(function, x, y, z, grid.threads, 1, 1, 0, stream, pointers.as_mut_ptr(), null_mut())
            }
        });
        status.or_cannot("launch").map_err(|error| Error::Device(format!("{name} in {program}, {grid:?}: {error}")))
    }
}

/// The programs that are loaded, and their kernels.
pub(crate) struct Modules {
    stream: Arc<Stream>,
    compiler: Compiler,
    modules: HashMap<Program, Handle<CUmodule>>,
    kernels: HashMap<(Program, &'static str), Kernel>,
}

struct Kernel {
    function: Handle<CUfunction>,
    parameter_sizes: Vec<usize>,
}

impl Modules {
    pub fn new(stream: &Arc<Stream>, compiler: Compiler) -> Self {
        Self { stream: stream.clone(), compiler, modules: HashMap::new(), kernels: HashMap::new() }
    }

    fn function(&mut self, cuda: &Cuda, program: Program, name: &'static str, sizes: &[usize]) -> Result<CUfunction> {
        let Some(Kernel { function, parameter_sizes }) = self.kernels.get(&(program, name)) else {
            let kernel = Kernel::find(self.module(cuda, program)?, name)?;
            self.kernels.insert((program, name), kernel);
            return self.function(cuda, program, name, sizes);
        };
        require!(parameter_sizes == sizes, "{name} takes parameters of {parameter_sizes:?} bytes, not {sizes:?}");
        Ok(function.0)
    }

    fn module(&mut self, cuda: &Cuda, program: Program) -> Result<CUmodule> {
        if let Some(module) = self.modules.get(&program) {
            return Ok(module.0);
        }
        let cubin = self.compiler.cubin(program, cuda.description().capability, cuda.precision())?;
        let mut module = null_mut();
        // SAFETY: the image is whole: it is fresh from NVRTC, or has passed the cache's checksum.
        unsafe { sys::cuModuleLoadData(&mut module, cubin.as_ptr().cast()) }.or_cannot(&format!("load {program}"))?;
        self.modules.insert(program, Handle(module));
        Ok(module)
    }
}

impl Kernel {
    fn find(module: CUmodule, name: &str) -> Result<Self> {
        let (mut function, symbol) = (null_mut(), CString::new(name).unwrap_or_default());
        // SAFETY: the module is loaded, and the name ends in a zero.
        unsafe { sys::cuModuleGetFunction(&mut function, module, symbol.as_ptr()) }
            .or_cannot(&format!("find the kernel {name}"))?;
        let (mut parameter_sizes, mut offset, mut size) = (Vec::new(), 0, 0);
        loop {
            // SAFETY: the function is loaded, and the driver writes two sizes.
            match unsafe { sys::cuFuncGetParamInfo(function, parameter_sizes.len(), &mut offset, &mut size) } {
                CUresult::CUDA_ERROR_INVALID_VALUE => return Ok(Self { function: Handle(function), parameter_sizes }),
                status => status.or_cannot("ask for a kernel's parameters")?,
            }
            parameter_sizes.push(size);
        }
    }
}

impl Drop for Modules {
    fn drop(&mut self) {
        if self.stream.synchronize().is_ok() {
            for module in self.modules.values() {
                // SAFETY: none of its kernels is queued, and none can be any more.
                unsafe { sys::cuModuleUnload(module.0) };
            }
        }
    }
}
