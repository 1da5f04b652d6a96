//! `nuggets detect`.

use std::path::PathBuf;
use std::sync::mpsc::{self, SyncSender};
use std::{panic, thread};

use anyhow::Result;
use nuggets::text::{Document, ReadSummary, read_documents};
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
    let mut writer = args.output.create()?;
    // The next chunk is read and tokenised while the model works. A failure here does not wait for that thread, which
    // may be waiting for standard input.
    let ((sender, chunks), paths) = (mpsc::sync_channel(0), args.paths.clone());
    let reading = thread::spawn(move || read_chunks(&paths, &sender));
    let opened = args.device.open()?;
    let progress = Progress::new("detecting", None, "documents");
    on_device!(opened, device => {
        let mut detector = Detector::new(device, checkpoint)?;
        for mut chunk in chunks {
            detector.detect(&mut chunk.documents)?;
            progress.advance(chunk.documents.len());
            chunk.into_documents().try_for_each(|document| writer.write(&document))?;
            writer.flush()?;
        }
    });
    let read = reading.join().unwrap_or_else(|payload| panic::resume_unwind(payload))?;
    let written = writer.finish()?;
    progress.say(format_args!("read: {read}\nfound: {written}"));
    Ok(())
}

/// Documents whose tokens are all found.
#[derive(Default)]
struct Chunk {
    documents: Vec<Document>,
    /// Whether each came with its own.
    had_tokens: Vec<bool>,
    bytes: usize,
}

impl Chunk {
    fn push(&mut self, mut document: Document) {
        self.had_tokens.push(!document.given_sentences.is_empty());
        if document.given_sentences.is_empty() {
            document.given_sentences = document.tokens_to_keep();
        }
        self.bytes += size_of_val(&document) + document.text.len();
        self.documents.push(document);
    }

    /// The documents without the tokens that they were lent.
    fn into_documents(self) -> impl Iterator<Item = Document> {
        let restore = |(document, had_tokens)| {
            if had_tokens { document } else { Document { given_sentences: Vec::new(), ..document } }
        };
        self.documents.into_iter().zip(self.had_tokens).map(restore)
    }
}

fn read_chunks(paths: &[PathBuf], sender: &SyncSender<Chunk>) -> Result<ReadSummary> {
    let (mut reader, mut chunk) = (read_documents(paths), Chunk::default());
    for document in reader.by_ref() {
        let document = document?;
        corpus::require_text(&document)?;
        chunk.push(document);
        if chunk.bytes >= CHUNK_BYTES {
            sender.send(std::mem::take(&mut chunk))?;
        }
    }
    if !chunk.documents.is_empty() {
        sender.send(chunk)?;
    }
    Ok(reader.summary().clone())
}
