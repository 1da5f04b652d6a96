//! `nuggets embed words` and `nuggets embed docs`.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use ndarray::Array2;
use nuggets::Kernels;
use nuggets_pvdm::Model;
use nuggets_sgns::{Learner, Loss, Settings};
use nuggets_text::{Vectors, Vocabulary};

use super::args::{Args, DocsArgs};
use super::corpus::Corpus;
use super::destination::Destination;
use super::model_file;
use super::spool::LongDocuments;
use crate::device::{Opened, on_device};
use crate::progress::Progress;

pub fn words(args: &Args) -> Result<()> {
    let out = Destination::check(&args.out, &args.corpus)?;
    let (vectors, losses) = on_device!(open_for_training(args)?, device => train_words(device, args)?);
    finish(args, out, &vectors, &losses)
}

pub fn documents(args @ DocsArgs { common, save, infer, .. }: &DocsArgs) -> Result<()> {
    let out = Destination::check(&common.out, common.corpus.iter().chain(save).chain(infer))?;
    let (vectors, losses) = match infer {
        Some(model) => (on_device!(common.device.open_f32()?, device => infer_documents(device, args, model)?), vec![]),
        None => on_device!(open_for_training(common)?, device => train_documents(device, args)?),
    };
    finish(common, out, &vectors, &losses)
}

fn open_for_training(args: &Args) -> Result<Opened> {
    let opened = args.device.open_f32()?;
    if opened.is_parallel() && !args.deterministic {
        eprintln!("note: in parallel the vectors vary from run to run; --deterministic trains on one thread or warp");
    }
    Ok(opened)
}

fn finish(args: &Args, out: Destination, vectors: &Vectors, losses: &[Loss]) -> Result<()> {
    vectors.write_to(out.open()?)?;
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
    Vectors::check_words(&words, &args.out)?;
    let mut trainer = nuggets_sgns::Trainer::new(device, words.counts(), corpus.length(), &settings)?;
    let losses = train(&mut trainer, &mut corpus, &settings)?;
    Ok((Vectors { words, values: trainer.into_vectors()? }, losses))
}

fn train_documents(device: &impl Kernels<Scalar = f32>, args: &DocsArgs) -> Result<(Vectors, Vec<Loss>)> {
    let (settings, common) = (args.apply_to(&nuggets_pvdm::Settings::default())?, &args.common);
    let model_out = args.save.as_ref().map(|path| model_file::destination(path, &common.corpus)).transpose()?;
    let (mut corpus, words) = Corpus::with_own_vocabulary(&common.corpus, common.min_count)?;
    let keys = corpus.keys()?;
    Vectors::check_words(&keys, &common.out)?;
    let mut trainer = nuggets_pvdm::Trainer::new(device, words.counts(), corpus.length(), keys.len(), &settings)?;
    let losses = train(&mut trainer, &mut corpus, &settings.common)?;
    let (model, values) = trainer.finish()?;
    if let Some(out) = model_out {
        let parts = model.to_parts(device)?;
        drop(model);
        model_file::write(out.open()?, &words, &parts)?;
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
    Vectors::check_words(&keys, &args.common.out)?;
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
