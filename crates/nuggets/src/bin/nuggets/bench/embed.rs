//! `nuggets bench sgns` and `nuggets bench pvdm`.

use anyhow::Result;
use nuggets::base::{Ragged, Random};
use nuggets::pvdm::{self, Context};
use nuggets::sgns::{self, Chunk, Learner, Negatives};
use serde_json::{Value, json};

use super::harness::{Harness, Work};
use super::timing::Clock;
use crate::device::on_device;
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
    #[command(flatten)]
    harness: Harness,
}

pub fn skip_gram(&SgnsArgs { negatives, ref common }: &SgnsArgs) -> Result<()> {
    let (settings, text) = (sgns::Settings { negatives, ..common.settings() }, Text::new(common));
    on_device!(common.harness.device.open_f32()?, device => {
        let trainer = sgns::Trainer::new(device, &text.counts, text.words.len() as u64, &settings)?;
        bench(device, trainer, &text, common, json!({ "negatives": negatives, "dim": common.dim }))
    })
}

pub fn paragraph_vectors(&PvdmArgs { context, ref common }: &PvdmArgs) -> Result<()> {
    let (settings, text) = (pvdm::Settings { context, common: common.settings() }, Text::new(common));
    on_device!(common.harness.device.open_f32()?, device => {
        let (length, documents) = (text.words.len() as u64, text.documents.sequences());
        let trainer = pvdm::Trainer::new(device, &text.counts, length, documents, &settings)?;
        bench(device, trainer, &text, common, json!({ "context": context, "dim": common.dim }))
    })
}

/// Times an epoch, which includes the upload of the text. The trainer fails if the loss diverges.
fn bench(device: &impl Clock, mut learner: impl Learner + Send, text: &Text, args: &Args, case: Value) -> Result<()> {
    let chunk = Chunk::new(&text.words, &text.documents);
    let work = Work { case, label: String::new(), amount: (text.words.len(), "words"), flop: None };
    args.harness.report(device, work, || learner.learn_epochs(chunk, 1).map(drop))
}

impl Args {
    fn settings(&self) -> sgns::Settings {
        sgns::Settings { dim: self.dim, seed: self.harness.seed, epochs: EPOCHS, ..Default::default() }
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
        let random = Random::new(args.harness.seed).named("text");
        let word = |position| super::zipf(random.at(position), args.vocabulary);
        let (words, mut counts): (Vec<_>, _) =
            ((0..documents.tokens() as u64).map(word).collect(), vec![0; args.vocabulary as usize]);
        words.iter().for_each(|&word| counts[word as usize] += 1);
        Self { words, documents, counts }
    }
}
