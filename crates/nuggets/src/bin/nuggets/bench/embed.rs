//! `nuggets bench sgns` and `nuggets bench pvdm`.

use anyhow::Result;
use nuggets::base::{Ragged, Random};
use nuggets::pvdm::{self, Context, ParagraphVectors};
use nuggets::sgns::{self, Chunk, Learner, Negatives, SkipGram};
use nuggets::{Precision, Reference};
use serde_json::{Value, json};

use super::harness::{Harness, Work, checked};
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
    fn vectors<D: SkipGram>(device: &D, text: &Text, settings: &sgns::Settings) -> Result<Vec<f64>> {
        let vectors = sgns::train_in_memory(device, &text.counts, &text.words, &text.documents, settings)?;
        Ok(vectors.into_iter().map(Into::into).collect())
    }

    let (settings, text) = (sgns::Settings { negatives, ..common.settings() }, common.text());
    let (trial, sample) = trial(&settings);
    on_device!(common.harness.device.open_f32()?, device => {
        let error = checked(Precision::F32, &vectors(&Reference, &sample, &trial)?, vectors(device, &sample, &trial)?)?;
        let trainer = sgns::Trainer::new(device, &text.counts, text.words.len() as u64, &settings)?;
        bench(device, trainer, &text, common, json!({ "negatives": negatives, "dim": common.dim, "error": error }))
    })
}

pub fn paragraph_vectors(&PvdmArgs { context, ref common }: &PvdmArgs) -> Result<()> {
    fn vectors<D: ParagraphVectors>(device: &D, text: &Text, settings: &pvdm::Settings) -> Result<Vec<f64>> {
        let (_, vectors) = pvdm::Model::train_in_memory(device, &text.counts, &text.words, &text.documents, settings)?;
        Ok(vectors.into_iter().map(Into::into).collect())
    }

    let (settings, text) = (pvdm::Settings { context, common: common.settings() }, common.text());
    let (trial, sample) = trial(&settings.common);
    let trial = pvdm::Settings { context, common: trial };
    on_device!(common.harness.device.open_f32()?, device => {
        let error = checked(Precision::F32, &vectors(&Reference, &sample, &trial)?, vectors(device, &sample, &trial)?)?;
        let (length, documents) = (text.words.len() as u64, text.documents.sequences());
        let trainer = pvdm::Trainer::new(device, &text.counts, length, documents, &settings)?;
        bench(device, trainer, &text, common, json!({ "context": context, "dim": common.dim, "error": error }))
    })
}

/// A run of the same kernel to check it by: short, and on so few words that the vectors move far from their start.
fn trial(settings: &sgns::Settings) -> (sgns::Settings, Text) {
    (
        sgns::Settings { epochs: 1, sample: 0.0, deterministic: true, ..*settings },
        Text::new(settings.seed, 16, [2, 256]),
    )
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

    fn text(&self) -> Text {
        Text::new(self.harness.seed, self.vocabulary, [self.documents, self.length])
    }
}

struct Text {
    words: Vec<u32>,
    documents: Ragged,
    counts: Vec<u64>,
}

impl Text {
    fn new(seed: u64, vocabulary: u32, [documents, length]: [u16; 2]) -> Self {
        let documents = Ragged::new(std::iter::repeat_n(length.into(), documents.into()));
        let random = Random::new(seed).named("text");
        let word = |position| super::zipf(random.at(position), vocabulary);
        let (words, mut counts): (Vec<_>, _) =
            ((0..documents.tokens() as u64).map(word).collect(), vec![0; vocabulary as usize]);
        words.iter().for_each(|&word| counts[word as usize] += 1);
        Self { words, documents, counts }
    }
}
