//! Trains DLRNN, scores it on held-out documents, and detects events in a new sentence.
//!
//! ```text
//! cargo run --release --example train                     # the bundled sample
//! cargo run --release --example train -- TRAIN [DEV [TEST]]   # files or folders of your own
//! ```

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nuggets::model::Progress;
use nuggets::text::{Document, read_documents, score_exact};
use nuggets::{Architecture, Cpu, Data, Detector, Isa, Kernels, Settings};

fn main() -> Result<()> {
    let mut paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    ensure!(paths.len() <= 3, "usage: train [TRAIN [DEV [TEST]]]");
    if paths.is_empty() {
        println!("The bundled sample is model-written and model-labelled: its F1 shows only that training works.");
        let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/sample");
        paths = ["train.jsonl", "dev.jsonl", "test.jsonl"].map(|name| sample.join(name)).into();
    }
    let mut splits = paths.chunks(1).map(|path| read_documents(path).collect()).collect::<Result<Vec<Vec<_>>, _>>()?;
    if let [all] = &mut splits[..] {
        let held_out = all.split_off(all.len() - all.len() / 5);
        splits.push(held_out);
    }
    run(&Cpu::new(Isa::best().fastest_precision())?, &splits[0], &splits[1], &splits[splits.len() - 1])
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
