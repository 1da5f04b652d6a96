//! `nuggets info`.

use std::io::{self, Write};

use anyhow::Result;
use nuggets_simd::{Cpu, Isa};

use crate::device::DeviceArgs;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let cpu = args.device.open_quietly()?;
    let (version, isa, precision, threads) = (env!("CARGO_PKG_VERSION"), cpu.isa(), cpu.precision(), cpu.threads());
    let available: Vec<_> = Isa::available().map(|isa| isa.to_string()).collect();
    let mut out = io::stdout().lock();
    if args.json {
        let info = serde_json::json!({
            "version": version,
            "device": "cpu",
            "isa": isa.to_string(),
            "available_isas": available,
            "precision": precision,
            "threads": threads,
            "cores": Cpu::cores(),
            "cuda": false,
        });
        writeln!(out, "{info}")?;
    } else {
        writeln!(out, "nuggets {version}")?;
        writeln!(out, "device           cpu")?;
        writeln!(out, "instruction set  {isa} (of {})", available.join(", "))?;
        writeln!(out, "precision        {precision}")?;
        writeln!(out, "threads          {threads} (cores: {})", Cpu::cores())?;
        writeln!(out, "cuda             not in this build")?;
    }
    Ok(())
}
