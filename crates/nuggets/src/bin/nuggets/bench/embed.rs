//! `nuggets bench sgns` and `nuggets bench pvdm`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use nuggets::base::{Ragged, Random};
use nuggets::pvdm::{self, Context};
use nuggets::sgns::{self, Chunk, Learner, Negatives};
use serde_json::{Value, json};

use super::timing::{Clock, measure};
use crate::device::{DeviceArgs, on_device};
use crate::one_of;

/// So many that the learning rate stays at its start, and no run comes to the end.
const EPOCHS: usize = 1 << 30;

#[derive(clap::Args)]
pub struct SgnsArgs {
    /// Whether the predictions of a window share their noise words
    #[arg(long, value_parser = one_of::<Negatives>(), default_value = "shared")]
    negatives: Negatives,
    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
pub struct PvdmArgs {
    /// How the document's vector joins the context words
    #[arg(long, value_parser = one_of::<Context>(), default_value = "mean")]
    context: Context,
    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
struct Args {
    /// The length of a vector
    #[arg(long, value_name = "N", default_value_t = 128)]
    dim: usize,
    /// Distinct words, whose frequencies follow Zipf's law
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..1 << 26))]
    vocabulary: u32,
    /// Documents in the chunk
    #[arg(long, value_name = "N", default_value_t = 4096)]
    documents: u16,
    /// Words in each document
    #[arg(long, value_name = "N", default_value_t = 256)]
    length: u16,
    /// How long to measure for
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    seconds: f64,
    /// The root of all randomness
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

pub fn skip_gram(&SgnsArgs { negatives, ref common }: &SgnsArgs) -> Result<()> {
    let (settings, text) = (sgns::Settings { negatives, ..common.settings() }, Text::new(common));
    on_device!(common.device.open_f32()?, device => {
        let trainer = sgns::Trainer::new(device, &text.counts, text.words.len() as u64, &settings)?;
        bench(device, trainer, &text, common, json!({ "negatives": negatives }))
    })
}

pub fn paragraph_vectors(&PvdmArgs { context, ref common }: &PvdmArgs) -> Result<()> {
    let (settings, text) = (pvdm::Settings::like(&common.settings(), context), Text::new(common));
    on_device!(common.device.open_f32()?, device => {
        let (length, documents) = (text.words.len() as u64, text.documents.sequences());
        let trainer = pvdm::Trainer::new(device, &text.counts, length, documents, &settings)?;
        bench(device, trainer, &text, common, json!({ "context": context }))
    })
}

/// Times an epoch, which includes the upload of the text. The trainer fails if the loss diverges.
fn bench(
    device: &impl Clock,
    mut learner: impl Learner + Send,
    text: &Text,
    args: &Args,
    mut case: Value,
) -> Result<()> {
    let (chunk, budget) = (Chunk::new(&text.words, &text.documents), Duration::try_from_secs_f64(args.seconds)?);
    let timing = measure(device, budget, || learner.learn_epochs(chunk, 1).map(drop))?;
    let rate = text.words.len() as f64 / timing.median_ms * 1e3;
    (case["dim"], case["words"], case["words_per_second"]) = (args.dim.into(), text.words.len().into(), rate.into());
    let line = if args.json { timing.with(case).to_string() } else { format!("{timing}  {rate:.0} words/s") };
    Ok(writeln!(io::stdout(), "{line}")?)
}

impl Args {
    fn settings(&self) -> sgns::Settings {
        sgns::Settings { dim: self.dim, seed: self.seed, epochs: EPOCHS, ..Default::default() }
    }
}

struct Text {
    words: Vec<u32>,
    documents: Ragged,
    counts: Vec<u64>,
}

impl Text {
    fn new(args: &Args) -> Self {
        let documents = Ragged::new(std::iter::repeat_n(args.length.into(), args.documents.into()));
        let (random, end) = (Random::new(args.seed).named("text"), f64::from(args.vocabulary) + 1.0);
        // A rank whose logarithm is uniform has a chance in inverse proportion to it.
        let word = |position| (end.powf(random.at(position).unit()) as u32).min(args.vocabulary) - 1;
        let (words, mut counts): (Vec<_>, _) =
            ((0..documents.tokens() as u64).map(word).collect(), vec![0; args.vocabulary as usize]);
        words.iter().for_each(|&word| counts[word as usize] += 1);
        Self { words, documents, counts }
    }
}
