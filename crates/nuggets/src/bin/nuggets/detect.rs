//! `nuggets detect`.

use std::path::PathBuf;

use anyhow::Result;
use nuggets::text::{Document, read_documents};
use nuggets::{Checkpoint, Detector};

use crate::corpus::{self, OutputArgs};
use crate::device::{DeviceArgs, on_device};
use crate::progress::Progress;

/// Text that is read before any is written: enough to share the word lookups, and little enough for flat memory.
const CHUNK_BYTES: usize = 1 << 20;

const EXAMPLES: &str = "\
Examples:
  echo 'Hackers stole the records.' | nuggets detect model.safetensors -
  nuggets detect model.safetensors news/ --out events.html
  nuggets detect model.safetensors news/ --to brat --out review/";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A model from `nuggets train`
    model: PathBuf,
    /// Text or corpora: files, folders, @lists, CORPUS@IDS or -
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let checkpoint = Checkpoint::open(&args.model)?;
    let mut writer = args.output.create(args.paths.iter().chain([&args.model]))?;
    let (opened, mut reader) = (args.device.open()?, read_documents(&args.paths));
    let progress = Progress::new("detecting", None, "documents");
    on_device!(opened, device => {
        let mut detector = Detector::new(device, checkpoint)?;
        while let Some(mut documents) = next_chunk(&mut reader)? {
            detector.detect(&mut documents)?;
            progress.advance(documents.len());
            documents.iter().try_for_each(|document| writer.write(document))?;
            writer.flush()?;
        }
    });
    let written = writer.finish()?;
    progress.say(format_args!("read: {}\nfound: {written}", reader.summary()));
    Ok(())
}

fn next_chunk(reader: &mut impl Iterator<Item = nuggets::text::Result<Document>>) -> Result<Option<Vec<Document>>> {
    let (mut documents, mut bytes) = (Vec::new(), 0);
    while bytes < CHUNK_BYTES
        && let Some(document) = reader.next().transpose()?
    {
        corpus::require_text(&document)?;
        bytes += size_of_val(&document) + document.text.len();
        documents.push(document);
    }
    Ok((!documents.is_empty()).then_some(documents))
}
