//! The flags that choose where kernels run.

use anyhow::{Result, bail};
use nuggets_core::Precision;
use nuggets_simd::{Cpu, Isa};

use crate::one_of;

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// Where the kernels run
    #[arg(long, value_enum, default_value_t = Kind::Cpu)]
    device: Kind,
    /// The operands of matrix products [default: bf16 where the hardware has it]
    #[arg(long, value_parser = one_of::<Precision>())]
    precision: Option<Precision>,
    /// CPU threads [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// The CPU's instruction set [default: the best that it has]
    #[arg(long, env = "NUGGETS_ISA", value_parser = one_of::<Isa>())]
    isa: Option<Isa>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Cpu,
    Cuda,
}

impl DeviceArgs {
    /// Opens the device, and says on standard error what was chosen.
    pub fn open(&self) -> Result<Cpu> {
        let cpu = self.open_quietly()?;
        let is_our_choice = self.precision.is_none() && cpu.precision() == Precision::Bf16;
        let hint = if is_our_choice { " (this CPU has it; --precision f32 turns it off)" } else { "" };
        eprintln!("device: cpu, {}, threads: {}, precision: {}{hint}", cpu.isa(), cpu.threads(), cpu.precision());
        Ok(cpu)
    }

    /// As [`open`](Self::open), for work that has no other precision than f32.
    pub fn open_f32(&self) -> Result<Cpu> {
        if self.precision == Some(Precision::Bf16) {
            eprintln!("note: --precision bf16 does not apply here");
        }
        Self { precision: Some(Precision::F32), ..*self }.open()
    }

    /// Opens the device.
    pub fn open_quietly(&self) -> Result<Cpu> {
        if let Kind::Cuda = self.device {
            bail!("this build has no CUDA; use --device cpu");
        }
        let isa = self.isa.unwrap_or_else(Isa::best);
        let precision = self.precision.unwrap_or(isa.fastest_precision());
        Ok(Cpu::with(isa, precision, self.threads.unwrap_or_else(Cpu::cores))?)
    }
}

/// Evaluates an expression with a name bound to the device that was opened.
macro_rules! on_device {
    ($opened:expr, $device:ident => $body:expr) => {{
        let $device = &$opened;
        $body
    }};
}
pub(crate) use on_device;
