//! `nuggets score`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use nuggets::text::score_exact;

use crate::corpus;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  nuggets detect model.safetensors test/ | nuggets score test/ -")]
pub struct Args {
    /// The labelled documents: a file, a folder, an @list or -
    gold: PathBuf,
    /// The predictions, in any format
    predicted: PathBuf,
    /// What counts as a match
    #[arg(long, value_parser = ["exact"], default_value = "exact")]
    metric: String,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let gold = corpus::read("gold", slice::from_ref(&args.gold))?;
    let report = score_exact(&gold, &corpus::read("predicted", slice::from_ref(&args.predicted))?)?;
    let text = if args.json { serde_json::to_string(&report)? } else { report.to_string() };
    Ok(writeln!(io::stdout(), "{text}")?)
}
