//! Trains DLRNN, scores it on held-out documents, and detects events in a new sentence.
//!
//! ```text
//! cargo run --release --example train                         # the bundled sample
//! cargo run --release --example train -- TRAIN [DEV [TEST]]   # files or folders of your own
//! cargo run --release --example train -- --device cuda        # on a GPU
//! ```

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Parser;
use nuggets::model::Progress;
use nuggets::text::{Document, read_documents, score_exact};
use nuggets::{Architecture, Cpu, Data, Detector, Isa, Kernels, Settings};

/// Trains DLRNN, scores it on held-out documents, and detects events in a new sentence.
#[derive(Parser)]
struct Args {
    /// The training, development and test documents [default: the bundled sample]
    #[arg(num_args = 0..=3)]
    paths: Vec<PathBuf>,
    /// Where the kernels run
    #[arg(long, value_parser = ["cpu", "cuda"], default_value = "cpu")]
    device: String,
}

fn main() -> Result<()> {
    let Args { mut paths, device } = Args::parse();
    if paths.is_empty() {
        println!("The bundled sample is model-written and model-labelled: its F1 shows only that training works.");
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/sample");
        paths = ["train.jsonl", "dev.jsonl", "test.jsonl"].map(|name| sample.join(name)).into();
    }
    let mut splits = paths.chunks(1).map(|path| read_documents(path).collect()).collect::<Result<Vec<Vec<_>>, _>>()?;
    if let [all] = &mut splits[..] {
        ensure!(all.len() >= 2, "holding out a fifth of the documents needs two or more; give a second path");
        let held_out = all.split_off(all.len() - all.len().div_ceil(5));
        splits.push(held_out);
    }
    let (train, dev, test) = (&splits[0], &splits[1], &splits[splits.len() - 1]);
    match device.as_str() {
        "cpu" => run(&Cpu::new(Isa::best().fastest_precision())?, train, dev, test),
        #[cfg(feature = "cuda")]
        "cuda" => run(&nuggets::Cuda::new(0, nuggets::Precision::Bf16)?, train, dev, test),
        _ => bail!("this build has no CUDA; use --device cpu"),
    }
}

fn run(device: &impl Kernels, train: &[Document], dev: &[Document], test: &[Document]) -> Result<()> {
    let trained = nuggets::train(device, Data::new(train, dev), &Settings::new(Architecture::Dlrnn), |progress| {
        if let Progress::EpochEnded(epoch) = progress {
            eprintln!("{epoch}");
        }
    })?;
    let mut detector = Detector::new(device, trained.checkpoint)?;

    let mut predicted = test.to_vec();
    detector.detect(&mut predicted)?;
    println!("\nHeld-out documents:\n{}", score_exact(test, &predicted)?);

    let mut news =
        [Document::new("news", "Police arrested two men after a bomb killed a guard, and the minister resigned.")];
    detector.detect(&mut news)?;
    println!("\n{}", news[0].text);
    for event in &news[0].events {
        println!("  {:<12} {:<16} {:.2}", news[0].slice(event.span), event.kind, event.score.unwrap_or_default());
    }
    Ok(())
}
