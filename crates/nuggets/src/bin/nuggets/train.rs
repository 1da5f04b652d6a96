//! `nuggets train`.

mod destination;
mod interrupt;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use nuggets::model::{self, Paraphrases, Recovery, Trained, train_resumably};
use nuggets::text::{Document, Output, Vectors, check_disjoint, score_exact};
use nuggets::{Data, Detector, Kernels, Precision, Settings};
use serde_json::json;

use crate::corpus;
use crate::device::{DeviceArgs, Opened, on_device};
use crate::outputs::ensure_apart;
use crate::progress::{Progress, say};
use crate::settings::SettingsArgs;
use destination::Destination;
use interrupt::Interrupt;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  nuggets train --model dlrnn --train train/ --dev dev/ --out model.safetensors
  nuggets train --model dlrnn --train train/ --dev dev/ --out model.safetensors --resume
  nuggets train --model fbrnn --paper --vectors wiki.bin --train @train.txt --test @test.txt --out fbrnn.safetensors

Ctrl-C keeps the best model so far: as MODEL, or as MODEL.unfinished if an earlier file has that name.")]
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
    /// Go on with a stopped or killed run of the same command, from MODEL.resume
    #[arg(long)]
    resume: bool,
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
    let settings = args.settings.resolve()?;
    let inputs =
        [&args.train, &args.dev, &args.test].into_iter().flatten().chain(&args.vectors).chain(&args.paraphrases);
    ensure_apart(&args.out, inputs.clone().chain(&args.export_examples))?;
    args.export_examples.iter().try_for_each(|path| ensure_apart(path, inputs.clone()))?;
    let destination = Destination::new(&args.out)?;
    args.export_examples.iter().try_for_each(|path| Output::create(path).map(drop))?;
    let opened = args.device.open()?;
    let hardware = match &opened {
        Opened::Cpu(cpu) => format!("--isa {} --threads {}", cpu.isa(), cpu.threads()),
        #[cfg(feature = "cuda")]
        Opened::Cuda(cuda) => cuda.description().name.to_string(),
    };
    on_device!(opened, device => train(device, device.precision(), &hardware, &settings, destination, args))
}

fn train(
    device: &impl Kernels,
    precision: Precision,
    hardware: &str,
    settings: &Settings,
    destination: Destination,
    args: &Args,
) -> Result<()> {
    let resume = resumes(&destination, args)?;
    let (train, dev, test) =
        (corpus::read("train", &args.train)?, corpus::read("dev", &args.dev)?, corpus::read("test", &args.test)?);
    check_disjoint(&[("train", &train), ("dev", &dev), ("test", &test)])?;
    let paraphrases = args.paraphrases.as_ref().map(Paraphrases::read).transpose()?;
    let vectors = args.vectors.as_ref().map(Vectors::read_with_summary).transpose()?.map(|(vectors, summary)| {
        say(format!("vectors: {summary}"));
        vectors
    });
    let mut examples = args.export_examples.as_ref().map(|path| (path, Vec::new()));
    let export = examples.as_mut().map(|(_, lines)| lines as _);
    let data = Data { vectors, paraphrases, export, ..Data::new(&train, &dev) };

    let (interrupt, state, mut bar) = (Interrupt::new()?, destination.state(), None);
    let recovery = Recovery { stop: Some(interrupt.pending()), state, resume, precision: Some(precision), hardware };
    let outcome = train_resumably(device, data, settings, recovery, |progress| {
        if matches!(progress, model::Progress::EpochStarted { .. }) {
            interrupt.defer();
        }
        show(progress, hardware, &mut bar);
    });
    drop(bar);
    let advice = state.filter(|state| state.exists()).map_or("", |_| "; the same command with --resume goes on");
    let trained = match outcome {
        Err(stopped @ model::Error::Stopped) => {
            say(format!("{stopped}{advice}"));
            return Ok(interrupt.deliver()?);
        }
        outcome => outcome?,
    };
    let written = destination.keep(&trained).with_context(|| format!("the model could not be written{advice}"))?;
    say(format!(
        "wrote {}: epoch {}, threshold {}",
        written.display(),
        trained.best_epoch,
        trained.checkpoint.threshold()
    ));
    if written != args.out {
        say(format!("the earlier {} is left as it was", args.out.display()));
    }
    if !trained.is_finished() {
        say(format!("training was stopped after epoch {}{advice}", trained.epochs.len()));
    } else if let Some((path, lines)) = examples {
        let mut out = Output::create(path)?;
        out.write_all(&lines)?;
        out.commit()?;
    }
    interrupt.deliver()?;

    let unseen: Vec<_> = [("dev", dev), ("test", test)].into_iter().filter(|(_, split)| !split.is_empty()).collect();
    report(device, precision, trained, if unseen.is_empty() { vec![("train", train)] } else { unseen }, args.json)
}

/// Whether to go on from a saved state. With none yet `--resume` starts the run, so a job script may always give it.
fn resumes(destination: &Destination, args: &Args) -> Result<bool> {
    let Some(state) = destination.state() else {
        ensure!(!args.resume, "--resume needs --out to name a file");
        return Ok(false);
    };
    match (args.resume, state.exists()) {
        (true, false) => say(format!("note: there is no {} to resume; starting from the beginning", state.display())),
        (false, true) => say(format!(
            "note: starting from the beginning, and the first epoch will replace {}; --resume would go on from it",
            state.display()
        )),
        _ => {}
    }
    Ok(args.resume && state.exists())
}

fn show(progress: model::Progress, hardware: &str, bar: &mut Option<Progress>) {
    match progress {
        model::Progress::Resuming { epochs, hardware: earlier } => {
            say(format!("resuming in epoch {}", epochs + 1));
            if earlier != hardware {
                say(format!("note: that run had {earlier}; with {hardware} the rounding may differ"));
            }
        }
        model::Progress::Preparing(what) => say(format!("preparing {what}")),
        model::Progress::EpochStarted { number, tokens } => {
            *bar = Some(Progress::new(&format!("epoch {number}"), Some(tokens as u64), "tokens"));
        }
        model::Progress::Learned { tokens } => bar.iter().for_each(|bar| bar.advance(tokens)),
        model::Progress::EpochEnded(epoch) => {
            *bar = None;
            say(epoch);
        }
        model::Progress::NotSaved(error) => {
            *bar = None;
            say(format!("warning: the state for --resume was not saved: {error}"));
        }
        _ => {}
    }
}

/// Scores the model on each of `splits`, and prints all at once.
fn report(
    device: &impl Kernels,
    precision: Precision,
    trained: Trained,
    splits: Vec<(&str, Vec<Document>)>,
    as_json: bool,
) -> Result<()> {
    if let Some(coverage) = trained.coverage {
        say(format!("candidates: {:.2} a token, recall {:.1}%", coverage.per_token, 100.0 * coverage.recall));
    }
    let mut summary = json!({
        "settings": trained.checkpoint.settings(),
        "precision": precision,
        "epochs": trained.epochs,
        "best_epoch": trained.best_epoch,
        "threshold": trained.checkpoint.threshold(),
        "candidates": trained.coverage,
    });
    let (mut detector, mut tables) = (Detector::new(device, trained.checkpoint)?, String::new());
    for (name, gold) in splits {
        let mut predicted = gold.clone();
        detector.detect(&mut predicted)?;
        let scores = score_exact(&gold, &predicted)?;
        tables += &format!("\n{name}\n{scores}\n");
        summary[name] = serde_json::to_value(scores)?;
    }
    Ok(io::stdout().write_all(if as_json { format!("{summary}\n") } else { tables }.as_bytes())?)
}
