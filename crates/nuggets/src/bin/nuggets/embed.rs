//! `nuggets embed`: from a corpus to a file of word or document vectors.

mod args;
mod corpus;
mod lexicon;
mod model_file;
mod spool;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use ndarray::Array2;
use nuggets::Kernels;
use nuggets_pvdm::Model;
use nuggets_sgns::{Learner, Loss, Settings};
use nuggets_text::{Output, Vectors, Vocabulary};

pub use args::Command;
use args::{Args, DocsArgs};
use corpus::Corpus;
use spool::LongDocuments;

use crate::device::on_device;
use crate::progress::Progress;

pub fn run(command: &Command) -> Result<()> {
    let (Command::Words(args) | Command::Docs(DocsArgs { common: args, .. })) = command;
    let opened = args.device.open_f32()?;
    let out = Output::create(&args.out)?;
    if opened.is_parallel() && !args.deterministic && !matches!(command, Command::Docs(DocsArgs { infer: Some(_), .. }))
    {
        eprintln!("note: in parallel the vectors vary from run to run; --deterministic trains on one thread or warp");
    }
    let (vectors, losses) = on_device!(opened, device => match command {
        Command::Words(args) => train_words(device, args)?,
        Command::Docs(args @ DocsArgs { infer: Some(model), .. }) => (infer_documents(device, args, model)?, vec![]),
        Command::Docs(args) => train_documents(device, args)?,
    });
    vectors.write_to(out)?;
    let (count, dim) = vectors.values.dim();
    eprintln!("wrote {count} vectors of {dim} dimensions to {}", args.out.display());
    if args.json {
        let losses: Vec<_> = losses.iter().map(Loss::mean).collect();
        writeln!(io::stdout(), "{}", serde_json::json!({ "vectors": count, "dim": dim, "losses": losses }))?;
    }
    Ok(())
}

fn train_words(device: &impl Kernels<Scalar = f32>, args: &Args) -> Result<(Vectors, Vec<Loss>)> {
    let settings = args.apply_to(Settings::default())?;
    let (mut corpus, words) = Corpus::with_own_vocabulary(&args.corpus, args.min_count)?;
    let mut trainer = nuggets_sgns::Trainer::new(device, words.counts(), corpus.length(), &settings)?;
    let losses = train(&mut trainer, &mut corpus, &settings)?;
    Ok((Vectors { words, values: trainer.into_vectors()? }, losses))
}

fn train_documents(device: &impl Kernels<Scalar = f32>, args: &DocsArgs) -> Result<(Vectors, Vec<Loss>)> {
    let settings = args.apply_to(&nuggets_pvdm::Settings::default())?;
    let model_out = args.save.as_ref().map(Output::create).transpose()?;
    let (mut corpus, words) = Corpus::with_own_vocabulary(&args.common.corpus, args.common.min_count)?;
    let keys = corpus.keys()?;
    let mut trainer = nuggets_pvdm::Trainer::new(device, words.counts(), corpus.length(), keys.len(), &settings)?;
    let losses = train(&mut trainer, &mut corpus, &settings.common)?;
    let (model, values) = trainer.finish()?;
    if let Some(out) = model_out {
        model_file::write(out, &words, &model.to_parts(device)?)?;
    }
    Ok((Vectors { words: keys, values }, losses))
}

/// Runs all epochs, and reports the loss of each.
fn train(learner: &mut impl Learner, corpus: &mut Corpus, settings: &Settings) -> Result<Vec<Loss>> {
    let progress = Progress::new("training", Some(corpus.length().saturating_mul(settings.epochs as u64)), "words");
    let epoch = |number| {
        corpus.for_each_chunk(LongDocuments::Divided, |chunk| {
            learner.learn(chunk)?;
            progress.advance(chunk.words.len());
            Ok(())
        })?;
        let loss = learner.finish_epoch()?;
        progress.say(format_args!("epoch {number} of {}: loss {:.4}", settings.epochs, loss.mean()));
        Ok(loss)
    };
    (1..=settings.epochs).map(epoch).collect()
}

fn infer_documents(device: &impl Kernels<Scalar = f32>, args: &DocsArgs, path: &Path) -> Result<Vectors> {
    let (model, words) = load_model(device, args, path).with_context(|| path.display().to_string())?;
    let mut corpus = Corpus::with_vocabulary(&args.common.corpus, &words)?;
    let (keys, mut values) = (corpus.keys()?, Array2::zeros([0, model.settings().common.dim]));
    let (progress, mut unknown) = (Progress::new("inferring", Some(corpus.length()), "words"), 0);
    corpus.for_each_chunk(LongDocuments::Whole, |chunk| {
        values.append(ndarray::Axis(0), model.infer(device, chunk.words, chunk.documents)?.view())?;
        unknown += chunk.documents.ranges().filter(|range| range.is_empty()).count();
        progress.advance(chunk.words.len());
        Ok(())
    })?;
    if unknown > 0 {
        progress.say(format_args!("note: documents that get zeros, as the model knows none of their words: {unknown}"));
    }
    Ok(Vectors { words: keys, values })
}

/// A saved model, with the flags laid over its settings.
fn load_model<D: Kernels<Scalar = f32>>(device: &D, args: &DocsArgs, path: &Path) -> Result<(Model<D>, Vocabulary)> {
    let (words, mut parts) = model_file::read(path)?;
    let (saved, asked) = (&parts.settings, args.apply_to(&parts.settings)?);
    let nuggets_pvdm::Settings { context, common: Settings { dim, window, .. } } = *saved;
    ensure!(
        (asked.common.dim, asked.common.window, asked.context) == (dim, window, context),
        "the model has --dim {dim} --window {window} --context {context}, which inference cannot change"
    );
    parts.settings = asked;
    Ok((Model::from_parts(device, parts)?, words))
}
