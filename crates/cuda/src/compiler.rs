use std::ffi::{CStr, CString};
use std::path::PathBuf;
use std::ptr::null_mut;
use std::{env, fs};

use cudarc::nvrtc::sys::{self, nvrtcProgram};
use nuggets_core::{Error, Precision, Result};
use nuggets_kernels::{Program, SOURCES};

use crate::Version;
use crate::cache::Cache;
use crate::status::{Status, demand_library};

/// NVRTC, with a cache on disk. It needs no driver and no GPU.
///
/// If `NUGGETS_KERNELS` names a folder, the sources are read from there instead of those that were built in. If
/// `NUGGETS_CUDA_LINEINFO` is 1, the machine code says which lines it came from.
pub struct Compiler {
    version: Version,
    files: Vec<File>,
    cache: Option<Cache>,
    line_information: bool,
}

struct File {
    name: CString,
    text: CString,
}

impl Compiler {
    /// Loads NVRTC.
    pub fn new() -> Result<Self> {
        let mut version = Version(0, 0);
        // SAFETY: the library is called only once it is found, and writes two integers.
        unsafe {
            demand_library(sys::is_culib_present(), "NVRTC", "nvidia-cuda-nvrtc")?;
            sys::nvrtcVersion(&mut version.0, &mut version.1).or_cannot("ask for NVRTC's version")?;
        }
        let edited = env::var_os("NUGGETS_KERNELS").map(PathBuf::from);
        let files = SOURCES.iter().map(|&(name, built_in)| {
            let text = edited.as_ref().map_or(Ok(built_in.into()), |folder| fs::read(folder.join(name)));
            let text =
                text.map_err(|cause| Error::Invalid(format!("cannot read {name} in NUGGETS_KERNELS: {cause}")))?;
            Ok(File { name: c_string(name)?, text: c_string(text)? })
        });
        let line_information = env::var_os("NUGGETS_CUDA_LINEINFO").is_some_and(|value| value == "1");
        Ok(Self { version, files: files.collect::<Result<_>>()?, cache: Cache::locate(), line_information })
    }

    /// NVRTC's version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// The machine code of a program for GPUs of one compute capability.
    pub fn cubin(&self, program: Program, Version(major, minor): Version, precision: Precision) -> Result<Vec<u8>> {
        let source = self.files.iter().find(|file| file.name.to_bytes() == program.file.as_bytes());
        let source = source.ok_or_else(|| Error::Invalid(format!("there is no kernel source {}", program.file)))?;
        let headers: Vec<_> = self.files.iter().filter(|file| file.name.to_bytes().ends_with(b".cuh")).collect();
        let program = program.with("BF16", usize::from(precision == Precision::Bf16));
        let macros = program.constants().iter().map(|(name, value)| format!("-D{name}={value}"));
        let options = [format!("-arch=sm_{major}{minor}"), "-std=c++17".into()].into_iter().chain(macros);
        let options = options.chain(self.line_information.then(|| "-lineinfo".into()));
        let options = options.map(c_string).collect::<Result<Vec<_>>>()?;

        let version = self.version.to_string();
        let texts = headers.iter().chain([&source]).map(|file| &file.text).chain(&options).map(|text| text.as_bytes());
        let entry = self.cache.as_ref().map(|cache| cache.entry(texts.chain([version.as_bytes()])));
        if let Some(cubin) = entry.as_ref().and_then(|entry| entry.load()) {
            return Ok(cubin);
        }
        let cubin = Compilation::new(source, &headers)?.run(program, &options)?;
        // Without the cache the next run compiles again, which is no reason to stop this one.
        let _ = entry.map(|entry| entry.store(&cubin));
        Ok(cubin)
    }
}

fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Invalid("a kernel source holds a zero byte".into()))
}

struct Compilation(nvrtcProgram);

impl Compilation {
    fn new(File { name, text }: &File, headers: &[&File]) -> Result<Self> {
        let (names, texts): (Vec<_>, Vec<_>) =
            headers.iter().map(|file| (file.name.as_ptr(), file.text.as_ptr())).unzip();
        let (mut raw, count) = (null_mut(), headers.len() as i32);
        // SAFETY: every string ends in a zero, and both lists have `count` of them.
        unsafe {
            sys::nvrtcCreateProgram(&mut raw, text.as_ptr(), name.as_ptr(), count, texts.as_ptr(), names.as_ptr())
        }
        .or_cannot("start a compilation")?;
        Ok(Self(raw))
    }

    fn run(&self, program: Program, options: &[CString]) -> Result<Vec<u8>> {
        let (options, mut size): (Vec<_>, _) = (options.iter().map(|option| option.as_ptr()).collect(), 0);
        // SAFETY: the options end in zeros, and the cubin gets the room that NVRTC asks for.
        unsafe {
            sys::nvrtcCompileProgram(self.0, options.len() as i32, options.as_ptr())
                .or_cannot(&format!("compile {program}"))
                .map_err(|error| Error::Device(format!("{error}\n{}", self.log())))?;
            sys::nvrtcGetCUBINSize(self.0, &mut size).or_cannot("fetch a cubin")?;
            let mut cubin = vec![0_u8; size];
            sys::nvrtcGetCUBIN(self.0, cubin.as_mut_ptr().cast()).or_cannot("fetch a cubin")?;
            Ok(cubin)
        }
    }

    fn log(&self) -> String {
        let (mut size, mut log) = (0, Vec::<u8>::new());
        // SAFETY: the log gets the room that NVRTC asks for.
        unsafe {
            if sys::nvrtcGetProgramLogSize(self.0, &mut size).result().is_ok() {
                log.resize(size, 0);
                sys::nvrtcGetProgramLog(self.0, log.as_mut_ptr().cast());
            }
        }
        CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into_owned()
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handle.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}
