//! Compiles every program for Ampere and Hopper, in both precisions, into a folder. It needs NVRTC but no GPU.
//!
//! Of the resident kernels it takes every layout at the paper's size, or with `--other-sizes` those that have
//! few registers to spare at any size.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use nuggets_core::Precision;
use nuggets_cuda::{Compiler, Version};
use nuggets_kernels::resident::Recurrence;
use nuggets_kernels::{PROGRAMS, Program, embed};

const FEW_REGISTERS: usize = 12;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or("usage: cubins FOLDER [--other-sizes]")?);
    fs::create_dir_all(&folder)?;
    let compiler = Compiler::new().map_err(|error| error.to_string())?;
    let save = |name: &str, program: Program, major, precision| -> Result<(), Box<dyn Error>> {
        let cubin = compiler.cubin(program, Version(major, 0), precision).inspect_err(|error| eprintln!("{error}"))?;
        Ok(fs::write(folder.join(format!("sm_{major}0 {name} {precision}.cubin")), cubin)?)
    };
    for major in [8, 9] {
        for &program in PROGRAMS {
            for precision in [Precision::F32, Precision::Bf16] {
                save(&program.to_string().replace(" SPAN=1 WHOLE_SPANS=1", ""), program, major, precision)?;
            }
        }
        for &program in embed::PROGRAMS {
            save(&program.to_string(), program, major, Precision::F32)?;
        }
    }
    let other_sizes = env::args().any(|argument| argument == "--other-sizes");
    // Every size has the kernels of the next multiple of 32, or of the odd number before that.
    let sizes =
        if other_sizes { (1..=20).flat_map(|chunks| [32 * chunks - 1, 32 * chunks]).collect() } else { vec![300] };
    for hidden in sizes {
        for (cell, backward) in (0..3).flat_map(|cell| [(cell, false), (cell, true)]) {
            let kernels = Recurrence { cell, hidden, backward }.kernels();
            for kernel in kernels.filter(|kernel| !other_sizes || kernel.spare_registers() < Some(FEW_REGISTERS)) {
                let name = format!("{} CELL={cell} {hidden} {}", kernel.program().file, kernel.layout);
                save(&name, kernel.program(), 9, Precision::Bf16)?;
            }
        }
    }
    Ok(())
}
