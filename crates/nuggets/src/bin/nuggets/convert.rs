//! `nuggets convert`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use nuggets::text::{OutputFormat, read_documents};

use crate::corpus::{self, OutputArgs};
use crate::progress::Progress;

const EXAMPLES: &str = "\
Examples:
  nuggets convert corpus/ --out corpus.jsonl
  nuggets convert found.jsonl --to brat --out review/
  nuggets convert ace2005/data/English@test.ids --to conll      the documents whose ids are in test.ids
  nuggets convert gold.tbf --text source/ --out gold.html";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Corpora in any format: files, folders, @lists, CORPUS@IDS or -
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The texts that a .tbf file's offsets point into
    #[arg(long, num_args = 1.., value_name = "PATH")]
    text: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let mut writer = args.output.create(args.paths.iter().chain(&args.text))?;
    let needs_text = !matches!(args.output.format(), OutputFormat::Jsonl | OutputFormat::Tbf);
    let mut reader = read_documents(&args.paths);
    if !args.text.is_empty() {
        reader = reader.with_texts(corpus::read("text", &args.text)?);
    }
    let progress = Progress::new("converting", None, "documents");
    for document in reader.by_ref() {
        let document = document?;
        if needs_text {
            corpus::require_text(&document)?;
        }
        writer.write(&document)?;
        progress.advance(1);
    }
    ensure!(reader.summary().documents > 0, "{}: no documents", args.paths[0].display());
    let written = writer.finish()?;
    progress.say(format_args!("read: {}\nwrote: {written}", reader.summary()));
    Ok(())
}
