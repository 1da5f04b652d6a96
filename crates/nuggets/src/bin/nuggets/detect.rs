//! `nuggets detect`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use nuggets::text::{Output, read_documents, write_jsonl};
use nuggets::{Checkpoint, Detector, Kernels};

use crate::device::{DeviceArgs, on_device};
use crate::progress::Progress;

/// Text that is read before any is written: enough to share the word lookups, and little enough for flat memory.
const CHUNK_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  echo 'Hackers stole the records.' | nuggets detect model.safetensors -")]
pub struct Args {
    /// A model from `nuggets train`
    model: PathBuf,
    /// Text or corpora: files, folders, @lists or -
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The output format
    #[arg(long, value_name = "FORMAT", value_parser = ["jsonl"], default_value = "jsonl")]
    to: String,
    /// Where the events go [default: standard output]
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let checkpoint = Checkpoint::open(&args.model)?;
    on_device!(args.device.open()?, device => {
        let detector = Detector::new(device, checkpoint)?;
        let Some(path) = &args.out else { return stream(detector, &args.paths, &mut BufWriter::new(io::stdout().lock())) };
        let mut out = Output::create(path)?;
        stream(detector, &args.paths, &mut out)?;
        Ok(out.commit()?)
    })
}

fn stream(mut detector: Detector<impl Kernels>, paths: &[PathBuf], out: &mut impl Write) -> Result<()> {
    let (mut reader, progress) = (read_documents(paths), Progress::new("detecting", None, "documents"));
    let mut found = 0;
    loop {
        let (mut chunk, mut bytes) = (Vec::new(), 0);
        while bytes < CHUNK_BYTES
            && let Some(document) = reader.next().transpose()?
        {
            bytes += size_of_val(&document) + document.text.len();
            chunk.push(document);
        }
        if chunk.is_empty() {
            let summary = reader.summary();
            if !summary.skipped_files.is_empty() {
                progress.say(format!("input: {summary}"));
            }
            progress.say(format!("documents: {}, events found: {found}", summary.documents));
            return Ok(());
        }
        detector.detect(&mut chunk)?;
        chunk.iter().try_for_each(|document| write_jsonl(out, document))?;
        out.flush()?;
        found += chunk.iter().map(|document| document.events.len()).sum::<usize>();
        progress.advance(chunk.len());
    }
}
