//! Compiles every program for Ampere and Hopper, in both precisions, into a folder. It needs NVRTC but no GPU.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use nuggets_core::Precision;
use nuggets_cuda::{Compiler, Version};
use nuggets_kernels::PROGRAMS;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or("usage: cubins FOLDER")?);
    fs::create_dir_all(&folder)?;
    let compiler = Compiler::new().map_err(|error| error.to_string())?;
    for major in [8, 9] {
        for &program in PROGRAMS {
            for precision in [Precision::F32, Precision::Bf16] {
                let cubin =
                    compiler.cubin(program, Version(major, 0), precision).inspect_err(|error| eprintln!("{error}"))?;
                fs::write(folder.join(format!("sm_{major}0 {program} {precision}.cubin")), cubin)?;
            }
        }
    }
    Ok(())
}
