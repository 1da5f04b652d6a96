//! `nuggets bench dlrnn` and `nuggets bench fbrnn`: a whole step of a model, on random sentences.

use anyhow::Result;
use nuggets::base::{Matrix, Random, Scalar};
use nuggets::dense::{Adam, AdamSettings};
use nuggets::model::{Examples, Form, Lesson, Network, Sentence, Sizes};
use nuggets::rnn::{Pass, Recurrent};
use nuggets::{Architecture, Precision, Reference, Settings};
use serde_json::json;

use super::harness::{Harness, Work, checked};
use super::lengths::Lengths;
use super::timing::Clock;
use crate::device::on_device;
use crate::one_of;

const SIZES: Sizes = Sizes { words: 20_000, document: 100, classes: 21 };
/// About what a word of six letters has.
const SPELLING_FEATURES: u32 = 14;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    lengths: Lengths,
    /// `train` is forward, backward and Adam
    #[arg(long, value_parser = one_of::<Pass>())]
    pass: Pass,
    /// Use the published model's sizes, not our defaults
    #[arg(long)]
    paper: bool,
    /// Units in each direction or branch [default: the model's]
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,
    #[command(flatten)]
    harness: Harness,
}

pub fn run(model: Architecture, args: &Args) -> Result<()> {
    let defaults = if args.paper { Settings::paper(model) } else { Settings::new(model) };
    let settings = Settings { hidden: args.hidden.unwrap_or(defaults.hidden), seed: args.harness.seed, ..defaults };
    settings.validate()?;
    on_device!(args.harness.device.open()?, device => bench(device, device.precision(), &settings, args))
}

fn bench<D: Recurrent + Clock>(device: &D, precision: Precision, settings: &Settings, args: &Args) -> Result<()> {
    let (sentences, tokens) = (sentences(settings, &args.lengths), args.lengths.batch().tokens());
    anyhow::ensure!(tokens > 0, "a model needs at least one token");
    let (on_device, mut network) = (examples(device, sentences.clone())?, Network::new(device, settings, SIZES)?);
    let expected = Network::new(&Reference, settings, SIZES)?
        .infer(&Reference, &examples(&Reference, sentences[..1].into())?, &[0])?
        .to_array(&Reference)?;
    let found = network.infer(device, &on_device, &[0])?.to_array(device)?;
    let error = checked(precision, &Vec::from_iter(expected), found.into_iter().map(Into::into))?;

    let mut adam = Adam::new(AdamSettings { max_norm: settings.clip, ..AdamSettings::default() });
    let (batch, mut loss, mut random) =
        (Vec::from_iter(0..sentences.len()), Matrix::zeros(device, [1, 1])?, Random::new(settings.seed));
    let case = json!({"settings": settings, "pass": args.pass.to_string(), "precision": precision, "error": error});
    args.harness.report(device, Work { case, label: String::new(), amount: (tokens, "tokens"), flop: None }, || {
        if args.pass == Pass::Infer {
            return network.infer(device, &on_device, &batch).map(drop);
        }
        random = random.at(0);
        network.learn(device, &on_device, &batch, Lesson { random, loss: &mut loss })?;
        adam.step(device, &mut network)
    })
}

/// Every token is an item, as it nearly is under FBRNN's defaults too.
fn sentences(settings: &Settings, lengths: &Lengths) -> Vec<Sentence> {
    let (random, batch) = (Random::new(settings.seed).named("text"), lengths.batch());
    let sentences = batch.ranges().filter(|rows| !rows.is_empty()).map(|rows| Sentence {
        key: rows.start as u32,
        forms: rows.clone().map(|row| super::zipf(random.at(row as u64), SIZES.words as u32)).collect(),
        items: (0..rows.len()).map(|token| token..token + 1).collect(),
        labels: rows.map(|row| (row % SIZES.classes) as u32).collect(),
        ..Sentence::default()
    });
    sentences.collect()
}

fn examples<D: Recurrent>(device: &D, sentences: Vec<Sentence>) -> Result<Examples<D>> {
    let form = |word| Form { word, spelling: (word..word + SPELLING_FEATURES).collect() };
    let document = Random::new(0).uniform([1, SIZES.document], 0.1).mapv(Scalar::of);
    Ok(Examples {
        sentences,
        forms: (0..SIZES.words as u32).map(form).collect(),
        documents: Matrix::from_view(device, document.view())?,
    })
}
