//! `nuggets info`.

use std::io::{self, Write};

use anyhow::Result;
use nuggets_simd::{Cpu, Isa};
use serde_json::{Value, json};

use crate::device::{DeviceArgs, Opened, on_device};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  nuggets info\n  nuggets info --device cuda --json")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (opened, cpu, device) = (args.device.open_quietly()?, args.device.cpu()?, args.device.device.to_string());
    let (version, isa, threads) = (env!("CARGO_PKG_VERSION"), cpu.isa(), cpu.threads());
    let precision = on_device!(opened, device => device.precision());
    let available: Vec<_> = Isa::available().map(|isa| isa.to_string()).collect();
    let gpu = if matches!(opened, Opened::Cpu(_)) { args.device.gpu() } else { Ok(opened) };
    let (cuda, cuda_fields) = describe(gpu);
    let mut out = io::stdout().lock();
    if args.json {
        let info = json!({
            "version": version,
            "device": device,
            "isa": isa.to_string(),
            "available_isas": available,
            "precision": precision,
            "threads": threads,
            "cores": Cpu::cores(),
            "cuda": cuda_fields,
        });
        writeln!(out, "{info}")?;
    } else {
        writeln!(out, "nuggets {version}")?;
        writeln!(out, "device           {device}")?;
        writeln!(out, "instruction set  {isa} (of {})", available.join(", "))?;
        writeln!(out, "precision        {precision}")?;
        writeln!(out, "threads          {threads} (cores: {})", Cpu::cores())?;
        writeln!(out, "cuda             {cuda}")?;
    }
    Ok(())
}

/// The GPU, or why there is none to use: as a line, and as JSON.
fn describe(gpu: Result<Opened>) -> (String, Value) {
    match gpu {
        #[cfg(feature = "cuda")]
        Ok(Opened::Cuda(cuda)) => (cuda.description().to_string(), json!(cuda.description())),
        Ok(Opened::Cpu(_)) => unreachable!("a GPU was asked for"),
        Err(error) => (format!("unavailable: {error}"), json!({ "error": error.to_string() })),
    }
}
