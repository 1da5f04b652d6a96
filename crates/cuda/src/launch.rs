//! Finds a kernel, compiling its program on first use, and queues it.

use std::collections::HashMap;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUfunction, CUfunction_attribute, CUmodule, CUresult};
use nuggets_core::{Error, Result, require};
use nuggets_kernels::Program;

use crate::device::lock;
use crate::status::Status;
use crate::stream::{Handle, Stream};
use crate::{Arguments, Compiler, Cuda, Grid};

/// The most blocks in a cluster that need no permission.
const PORTABLE_CLUSTER: u32 = 8;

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
        if grid.is_empty() {
            return Ok(());
        }
        let (function, stream) = (self.function::<A>(program, name, grid)?, self.0.stream.tail()?);
        let status = arguments.with_pointers(|pointers| {
            // SAFETY: there is a value of the right size for each parameter; the caller vouches for the rest.
            grid.configure(stream, |config| unsafe {
                sys::cuLaunchKernelEx(config, function, pointers.as_mut_ptr(), null_mut())
            })
        });
        status.or_cannot("launch").map_err(|error| Error::Device(format!("{name} in {program}, {grid:?}: {error}")))
    }

    /// A kernel that takes `A` and may be launched with this grid. The context is left current.
    pub(crate) fn function<A: Arguments>(
        &self,
        program: Program,
        name: &'static str,
        grid: Grid,
    ) -> Result<CUfunction> {
        self.0.stream.bind()?;
        lock(&self.0.modules).function(self, program, name, A::SIZES, grid)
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
    /// What the driver has been told to allow.
    shared_bytes: u32,
    cluster_blocks: u32,
}

impl Modules {
    pub fn new(stream: &Arc<Stream>, compiler: Compiler) -> Self {
        Self { stream: stream.clone(), compiler, modules: HashMap::new(), kernels: HashMap::new() }
    }

    fn function(
        &mut self,
        cuda: &Cuda,
        program: Program,
        name: &'static str,
        sizes: &[usize],
        grid: Grid,
    ) -> Result<CUfunction> {
        let Some(kernel) = self.kernels.get_mut(&(program, name)) else {
            let kernel = Kernel::find(self.module(cuda, program)?, name)?;
            self.kernels.insert((program, name), kernel);
            return self.function(cuda, program, name, sizes, grid);
        };
        let parameter_sizes = &kernel.parameter_sizes;
        require!(parameter_sizes == sizes, "{name} takes parameters of {parameter_sizes:?} bytes, not {sizes:?}");
        kernel.allow(grid)?;
        Ok(kernel.function.0)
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
                CUresult::CUDA_ERROR_INVALID_VALUE => break,
                status => status.or_cannot("ask for a kernel's parameters")?,
            }
            parameter_sizes.push(size);
        }
        Ok(Self { function: Handle(function), parameter_sizes, shared_bytes: 0, cluster_blocks: PORTABLE_CLUSTER })
    }

    fn allow(&mut self, grid: Grid) -> Result<()> {
        // SAFETY: the function is loaded.
        let set = |attribute, value: u32| unsafe { sys::cuFuncSetAttribute(self.function.0, attribute, value as i32) };
        if grid.shared_bytes > self.shared_bytes {
            set(CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, grid.shared_bytes)
                .or_cannot("give a kernel its shared memory")?;
            self.shared_bytes = grid.shared_bytes;
        }
        if grid.cluster_blocks > self.cluster_blocks {
            set(CUfunction_attribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)
                .or_cannot("allow a kernel large clusters")?;
            self.cluster_blocks = grid.cluster_blocks;
        }
        Ok(())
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
