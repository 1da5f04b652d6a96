//! `nuggets analyse`: the DLRNN paper's two analyses.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use nuggets::model::DocumentVector;
use nuggets::model::analysis::{cooccurrence, event_types, nearest_documents};
use nuggets::{Checkpoint, Detector};

use crate::corpus;
use crate::device::{DeviceArgs, on_device};

#[derive(clap::Subcommand)]
#[command(after_help = "Examples:\n  nuggets analyse nearest model.safetensors train/ --id 10001\n  \
    nuggets analyse cooccurrence train/")]
pub enum Command {
    /// List the documents nearest to one, with their overlap in event types
    #[command(after_help = "Examples:\n  nuggets analyse nearest model.safetensors train/ --id 10001\n  \
        nuggets analyse nearest model.safetensors train/ dev/ --id 10001 --top 3 --json")]
    Nearest(NearestArgs),
    /// Show how often event types share a document
    #[command(after_help = "Examples:\n  nuggets analyse cooccurrence train/\n  \
        nuggets analyse cooccurrence train.jsonl dev.jsonl --json")]
    Cooccurrence(CorpusArgs),
}

#[derive(clap::Args)]
pub struct NearestArgs {
    /// A DLRNN model, whose document vectors are compared
    model: PathBuf,
    #[command(flatten)]
    corpus: CorpusArgs,
    /// The document to start from
    #[arg(long)]
    id: String,
    /// How many to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    #[command(flatten)]
    device: DeviceArgs,
}

#[derive(clap::Args)]
pub struct CorpusArgs {
    /// Labelled documents: files, folders, @lists or -
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Nearest(args) => nearest(args),
        Command::Cooccurrence(args) => shared_documents(args),
    }
}

fn nearest(args: &NearestArgs) -> Result<()> {
    let checkpoint = Checkpoint::open(&args.model)?;
    ensure!(
        checkpoint.settings().document_vector != DocumentVector::None,
        "{}: this model has no document vectors; train DLRNN with --document-vector pvdm",
        args.model.display()
    );
    let documents = corpus::read("corpus", &args.corpus.paths)?;
    let target = documents.iter().position(|document| document.id == args.id);
    let target = target.with_context(|| format!("no document has the id {:?}", args.id))?;
    let vectors =
        on_device!(args.device.open()?, device => Detector::new(device, checkpoint)?.document_vectors(&documents)?);
    ensure!(
        vectors.row(target).iter().any(|&value| value != 0.0),
        "document {:?} has no word that the model knows, so it has no vector to compare",
        args.id
    );
    let mut neighbours = nearest_documents(&documents, vectors, target);
    neighbours.truncate(args.top);

    let mut out = io::stdout().lock();
    if args.corpus.json {
        return Ok(writeln!(out, "{}", serde_json::to_string(&neighbours)?)?);
    }
    let list = |types| Vec::from_iter(types).join(", ").escape_debug().to_string();
    writeln!(out, "{}: {}\ncosine  overlap  document", args.id.escape_debug(), list(event_types(&documents[target])))?;
    for other in neighbours {
        let overlap = other.overlap.map_or("-".into(), |share| format!("{:.0}%", 100.0 * share));
        writeln!(out, "{:6.3}  {overlap:>7}  {}: {}", other.similarity, other.id.escape_debug(), list(other.types))?;
    }
    Ok(())
}

fn shared_documents(args: &CorpusArgs) -> Result<()> {
    let documents = corpus::read("corpus", &args.paths)?;
    let (counts, mut out) = (cooccurrence(&documents), io::stdout().lock());
    ensure!(!counts.is_empty(), "the documents have no labelled events");
    if args.json {
        return Ok(writeln!(out, "{}", serde_json::to_string(&counts)?)?);
    }
    for (kind, others) in &counts {
        writeln!(out, "{} is in {} documents", kind.escape_debug(), others[kind])?;
        let mut ranked: Vec<_> = others.iter().filter(|(other, _)| *other != kind).collect();
        ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        for (other, &count) in ranked {
            writeln!(
                out,
                "  {:5.1}% of them have {}",
                100.0 * count as f64 / others[kind] as f64,
                other.escape_debug()
            )?;
        }
    }
    Ok(())
}
