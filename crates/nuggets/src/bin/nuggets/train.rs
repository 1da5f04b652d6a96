//! `nuggets train`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use nuggets::model::{self, Paraphrases};
use nuggets::text::{Document, Output, Report, Vectors, check_disjoint, score_exact};
use nuggets::{Data, Detector, Kernels};
use serde_json::json;

use crate::corpus;
use crate::device::{DeviceArgs, on_device};
use crate::progress::Progress;
use crate::settings::SettingsArgs;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  nuggets train --model dlrnn --vectors wiki.bin --train train/ --dev dev/ --out model.safetensors"
)]
pub struct Args {
    /// Labelled documents: files, folders, @lists or -
    #[arg(long, required = true, num_args = 1.., value_name = "PATH")]
    train: Vec<PathBuf>,
    /// Labelled documents that choose the best epoch and the threshold
    #[arg(long, num_args = 1.., value_name = "PATH")]
    dev: Vec<PathBuf>,
    /// Labelled documents to score the finished model on
    #[arg(long, num_args = 1.., value_name = "PATH")]
    test: Vec<PathBuf>,
    /// Pretrained word vectors [default: skip-gram on the training text]
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// Where the model goes
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Also write the encoded training sentences, for timing a peer on the same work
    #[arg(long, value_name = "FILE")]
    export_examples: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingsArgs,
    /// Word pairs that widen the candidates: PPDB's format, or two columns
    #[arg(long, value_name = "FILE", help_heading = "FBRNN")]
    paraphrases: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn run(args: &Args) -> Result<()> {
    on_device!(args.device.open()?, device => train(device, device.precision(), args))
}

fn train(device: &impl Kernels, precision: nuggets::Precision, args: &Args) -> Result<()> {
    let settings = args.settings.resolve()?;
    ensure!(
        args.out.extension().is_none_or(|end| !end.eq_ignore_ascii_case("gz")),
        "a model is read in place, so it cannot be gzipped"
    );
    let mut out = Output::create(&args.out)?;
    let mut export = args.export_examples.as_ref().map(Output::create).transpose()?;
    let (train, dev, test) =
        (corpus::read("train", &args.train)?, corpus::read("dev", &args.dev)?, corpus::read("test", &args.test)?);
    check_disjoint(&[("train", &train), ("dev", &dev), ("test", &test)])?;
    let vectors = args.vectors.as_ref().map(Vectors::read_with_summary).transpose()?.map(|(vectors, summary)| {
        eprintln!("vectors: {summary}");
        vectors
    });
    let data = Data {
        vectors,
        paraphrases: args.paraphrases.as_ref().map(Paraphrases::read).transpose()?,
        export: export.as_mut().map(|output| output as _),
        ..Data::new(&train, &dev)
    };

    let mut bar = None;
    let mut trained = nuggets::train(device, data, &settings, |progress| show(progress, &mut bar))?;
    trained.checkpoint.write(&mut out)?;
    out.commit()?;
    export.map(Output::commit).transpose()?;
    let (settings, threshold) = (trained.checkpoint.settings().clone(), trained.checkpoint.threshold());
    if let Some(coverage) = trained.coverage {
        eprintln!("candidates: {:.2} a token, recall {:.1}%", coverage.per_token, 100.0 * coverage.recall);
    }
    eprintln!("wrote {}: epoch {}, threshold {threshold}", args.out.display(), trained.best_epoch);

    let mut detector = Detector::new(device, trained.checkpoint)?;
    let unseen: Vec<_> = [("dev", &dev), ("test", &test)].into_iter().filter(|(_, split)| !split.is_empty()).collect();
    let mut summary = json!({
        "settings": settings,
        "precision": precision,
        "epochs": trained.epochs,
        "best_epoch": trained.best_epoch,
        "threshold": threshold,
        "candidates": trained.coverage,
    });
    let mut stdout = io::stdout().lock();
    for (name, split) in if unseen.is_empty() { vec![("train", &train)] } else { unseen } {
        let report = score(&mut detector, split)?;
        if !args.json {
            writeln!(stdout, "\n{name}\n{report}")?;
        }
        summary[name] = serde_json::to_value(report)?;
    }
    if args.json {
        writeln!(stdout, "{summary}")?;
    }
    Ok(())
}

fn show(progress: model::Progress, bar: &mut Option<Progress>) {
    match progress {
        model::Progress::Preparing(what) => eprintln!("preparing {what}"),
        model::Progress::EpochStarted { number, tokens } => {
            *bar = Some(Progress::new(&format!("epoch {number}"), Some(tokens as u64), "tokens"));
        }
        model::Progress::Learned { tokens } => bar.iter().for_each(|bar| bar.advance(tokens)),
        model::Progress::EpochEnded(epoch) => {
            *bar = None;
            eprintln!("{epoch}");
        }
    }
}

fn score(detector: &mut Detector<impl Kernels>, gold: &[Document]) -> Result<Report> {
    let mut predicted = gold.to_vec();
    detector.detect(&mut predicted)?;
    Ok(score_exact(gold, &predicted)?)
}
