//! The flags for training. One that is not given leaves the library's default, or a saved model's setting.

use std::path::PathBuf;

use anyhow::Result;
use nuggets_pvdm::Context;
use nuggets_sgns::{Negatives, Settings};

use crate::device::DeviceArgs;
use crate::one_of;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, @lists or - for standard input; plain text has a document a line, and spaces between words
    #[arg(required = true)]
    pub corpus: Vec<PathBuf>,
    /// The vector file to write: word2vec binary for .bin, otherwise word2vec text
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// The length of a vector [default: 100]
    #[arg(long, value_name = "N")]
    dim: Option<usize>,
    /// The most context words on each side [default: 5]
    #[arg(long, value_name = "N")]
    window: Option<usize>,
    /// Noise words for each prediction [default: 5]
    #[arg(long, value_name = "N")]
    negative: Option<usize>,
    /// Whether the predictions of a window share their noise words; PV-DM makes only one [default: shared]
    #[arg(long, value_parser = one_of::<Negatives>())]
    negatives: Option<Negatives>,
    /// Noise words are drawn in proportion to this power of their counts [default: 0.75]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    ns_exponent: Option<f64>,
    /// The share of the corpus above which a word is thinned out; 0 keeps all [default: 0.001]
    #[arg(long, value_name = "X")]
    sample: Option<f64>,
    /// Leave out words that occur less often
    #[arg(long, value_name = "N", default_value_t = 5)]
    pub min_count: u64,
    /// Passes over the corpus [default: 5 for words, 10 for docs]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// The learning rate at the start [default: 0.025]
    #[arg(long, value_name = "X")]
    alpha: Option<f64>,
    /// The learning rate at the end [default: 0.0001]
    #[arg(long, value_name = "X")]
    min_alpha: Option<f64>,
    /// The root of all randomness [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Train on one thread or warp, so that a run repeats bit for bit
    #[arg(long)]
    pub deterministic: bool,
    /// Print the number of vectors and each epoch's loss as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub device: DeviceArgs,
}

impl Args {
    /// `base`, changed by the flags that were given, and checked.
    pub fn apply_to(&self, base: Settings) -> Result<Settings> {
        let settings = Settings {
            dim: self.dim.unwrap_or(base.dim),
            window: self.window.unwrap_or(base.window),
            negative: self.negative.unwrap_or(base.negative),
            negatives: self.negatives.unwrap_or(base.negatives),
            ns_exponent: self.ns_exponent.unwrap_or(base.ns_exponent),
            sample: self.sample.unwrap_or(base.sample),
            epochs: self.epochs.unwrap_or(base.epochs),
            alpha: self.alpha.unwrap_or(base.alpha),
            min_alpha: self.min_alpha.unwrap_or(base.min_alpha),
            seed: self.seed.unwrap_or(base.seed),
            deterministic: self.deterministic,
            ..base
        };
        settings.validate()?;
        Ok(settings)
    }
}

#[derive(clap::Args)]
pub struct DocsArgs {
    /// How the document's vector joins the context words [default: mean]
    #[arg(long, value_parser = one_of::<Context>())]
    context: Option<Context>,
    /// Also write the model, for --infer
    #[arg(long, value_name = "MODEL")]
    pub save: Option<PathBuf>,
    /// Infer the vectors with a saved model, whose vocabulary and settings take the place of the defaults
    #[arg(long, value_name = "MODEL", conflicts_with = "save")]
    pub infer: Option<PathBuf>,
    #[command(flatten)]
    pub common: Args,
}

impl DocsArgs {
    /// `base`, changed by the flags that were given, and checked.
    pub fn apply_to(&self, base: &nuggets_pvdm::Settings) -> Result<nuggets_pvdm::Settings> {
        let context = self.context.unwrap_or(base.context);
        Ok(nuggets_pvdm::Settings { context, common: self.common.apply_to(base.common.clone())? })
    }
}
