//! The flags that choose where kernels run.

use anyhow::Result;
#[cfg(feature = "cuda")]
use nuggets::Cuda;
use nuggets_core::Precision;
use nuggets_simd::{Cpu, Isa};

use crate::one_of;

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Device")]
pub struct DeviceArgs {
    /// Where the kernels run; CUDA_VISIBLE_DEVICES chooses among GPUs
    #[arg(long, value_enum, default_value_t = Kind::Cpu)]
    pub device: Kind,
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Cpu,
    Cuda,
}

/// A device of either kind. [`on_device!`] gets at it.
pub enum Opened {
    Cpu(Cpu),
    #[cfg(feature = "cuda")]
    Cuda(Cuda),
}

impl DeviceArgs {
    /// Opens the device, and says on standard error what was chosen.
    pub fn open(&self) -> Result<Opened> {
        let opened = self.open_quietly()?;
        let name = match &opened {
            Opened::Cpu(cpu) => format!("cpu, {}, threads: {}", cpu.isa(), cpu.threads()),
            #[cfg(feature = "cuda")]
            Opened::Cuda(cuda) => format!("cuda, {}", cuda.description().name),
        };
        let precision = on_device!(opened, device => device.precision());
        let is_our_choice = self.precision.is_none() && precision == Precision::Bf16;
        let hint = if is_our_choice { " (the hardware has it; --precision f32 turns it off)" } else { "" };
        eprintln!("device: {name}, precision: {precision}{hint}");
        Ok(opened)
    }

    /// As [`open`](Self::open), for work that has no other precision than f32.
    pub fn open_f32(&self) -> Result<Opened> {
        if self.precision == Some(Precision::Bf16) {
            eprintln!("note: --precision bf16 does not apply here");
        }
        Self { precision: Some(Precision::F32), ..*self }.open()
    }

    /// Opens the device. One that cannot be used is an error, never a reason to take the other.
    pub fn open_quietly(&self) -> Result<Opened> {
        match self.device {
            Kind::Cpu => Ok(Opened::Cpu(self.cpu()?)),
            Kind::Cuda => self.gpu(),
        }
    }

    /// The CPU, whichever device was asked for.
    pub fn cpu(&self) -> Result<Cpu> {
        let isa = self.isa.unwrap_or_else(Isa::best);
        let precision = self.precision.filter(|_| self.device == Kind::Cpu).unwrap_or(isa.fastest_precision());
        Ok(Cpu::with(isa, precision, self.threads.unwrap_or_else(Cpu::cores))?)
    }

    /// The first GPU, whichever device was asked for. All that can be opened have bf16.
    pub fn gpu(&self) -> Result<Opened> {
        #[cfg(feature = "cuda")]
        return Ok(Opened::Cuda(Cuda::new(0, self.precision.unwrap_or(Precision::Bf16))?));
        #[cfg(not(feature = "cuda"))]
        anyhow::bail!("this build has no CUDA; use --device cpu");
    }
}

impl Opened {
    /// Whether several threads or warps would train embeddings at once.
    pub fn is_parallel(&self) -> bool {
        !matches!(self, Self::Cpu(cpu) if cpu.threads() == 1)
    }
}

/// Evaluates an expression with a name bound to the device that was opened.
macro_rules! on_device {
    ($opened:expr, $device:ident => $body:expr) => {
        match &$opened {
            $crate::device::Opened::Cpu($device) => $body,
            #[cfg(feature = "cuda")]
            $crate::device::Opened::Cuda($device) => $body,
        }
    };
}
pub(crate) use on_device;
