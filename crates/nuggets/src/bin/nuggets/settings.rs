//! The flags that change a model's settings.

use anyhow::Result;
use nuggets::model::{Decoding, DocumentVector, Head, Tagging};
use nuggets::rnn::Cell;
use nuggets::{Architecture, Settings};
use serde_json::Value;

use crate::one_of;

/// Each flag has the name of its field in [`Settings`]; `nuggets train --json` prints the values in effect.
#[derive(clap::Args, serde::Serialize)]
#[command(about = None, long_about = None)]
pub struct SettingsArgs {
    /// Which detector
    #[arg(long, value_parser = one_of::<Architecture>())]
    model: Architecture,
    /// Start from the model as published, not from our defaults
    #[arg(long)]
    #[serde(skip)]
    paper: bool,
    /// The root of all randomness [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// The most passes over the training data
    #[arg(long, value_name = "N", help_heading = "Training")]
    epochs: Option<usize>,
    /// Stop after this many epochs without a better development F1
    #[arg(long, value_name = "N", help_heading = "Training")]
    patience: Option<usize>,
    /// Sentences in a batch
    #[arg(long, value_name = "N", help_heading = "Training")]
    batch: Option<usize>,
    /// Adam's step size
    #[arg(long, value_name = "X", value_parser = finite, help_heading = "Training")]
    learning_rate: Option<f64>,
    /// Clip gradients to this norm
    #[arg(long, value_name = "X", value_parser = finite, help_heading = "Training")]
    clip: Option<f64>,
    /// Let Adam skip the embedding rows that a batch does not use
    #[arg(long, value_name = "BOOL", help_heading = "Training")]
    lazy_adam: Option<bool>,
    /// The dropout rate on every layer's input
    #[arg(long, value_name = "X", value_parser = finite, help_heading = "Training")]
    dropout: Option<f64>,
    /// How often a training word is treated as unknown
    #[arg(long, value_name = "X", value_parser = finite, help_heading = "Training")]
    word_dropout: Option<f64>,
    /// Keep a running average of the weights as the model
    #[arg(long, value_name = "BOOL", help_heading = "Training")]
    averaging: Option<bool>,

    /// The recurrence
    #[arg(long, value_parser = one_of::<Cell>(), help_heading = "Both models")]
    cell: Option<Cell>,
    /// Units in each direction or branch
    #[arg(long, value_name = "N", help_heading = "Both models")]
    hidden: Option<usize>,
    /// Recurrent layers
    #[arg(long, value_name = "N", help_heading = "Both models")]
    layers: Option<usize>,
    /// The length of word vectors that are trained here
    #[arg(long, value_name = "N", conflicts_with = "vectors", help_heading = "Both models")]
    word_dim: Option<usize>,
    /// The length of the vector for a word's case and character n-grams; 0 for none
    #[arg(long, value_name = "N", help_heading = "Both models")]
    spelling_dim: Option<usize>,
    /// How often a word with no pretrained vector must occur to get its own
    #[arg(long, value_name = "N", help_heading = "Both models")]
    min_count: Option<u64>,
    /// How probabilities become events
    #[arg(long, value_parser = one_of::<Decoding>(), help_heading = "Both models")]
    decoding: Option<Decoding>,
    /// The least score of an event [default: tuned on the development set]
    #[arg(long, value_name = "X", value_parser = finite, help_heading = "Both models")]
    threshold: Option<f64>,

    /// What the model is told about a sentence's document
    #[arg(long, value_parser = one_of::<DocumentVector>(), help_heading = "DLRNN")]
    document_vector: Option<DocumentVector>,
    /// The length of a PV-DM vector, or the number of LDA topics
    #[arg(long, value_name = "N", help_heading = "DLRNN")]
    document_dim: Option<usize>,
    /// The labels
    #[arg(long, value_parser = one_of::<Tagging>(), help_heading = "DLRNN")]
    tagging: Option<Tagging>,

    /// The length of the branch embeddings; 0 for none
    #[arg(long, value_name = "N", help_heading = "FBRNN")]
    branch_dim: Option<usize>,
    /// Units in the fully connected layer
    #[arg(long, value_name = "N", help_heading = "FBRNN")]
    dense: Option<usize>,
    /// The output layer
    #[arg(long, value_parser = one_of::<Head>(), help_heading = "FBRNN")]
    head: Option<Head>,
    /// Word-vector neighbours that become candidates, for each trigger word
    #[arg(long, value_name = "N", help_heading = "FBRNN")]
    neighbours: Option<usize>,
    /// Make every single word a candidate too
    #[arg(long, value_name = "BOOL", help_heading = "FBRNN")]
    every_word: Option<bool>,
}

impl SettingsArgs {
    /// The model's defaults, overlaid with the flags that were given.
    pub fn resolve(&self) -> Result<Settings> {
        let defaults = if self.paper { Settings::paper(self.model) } else { Settings::new(self.model) };
        let mut merged = serde_json::to_value(defaults)?;
        let Value::Object(flags) = serde_json::to_value(self)? else { unreachable!("a struct is an object") };
        flags.into_iter().filter(|(_, value)| !value.is_null()).for_each(|(name, value)| merged[name] = value);
        let settings: Settings = serde_json::from_value(merged)?;
        settings.validate()?;
        Ok(settings)
    }
}

/// JSON, which the flags pass through, has no other numbers.
fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or("expected a finite number")
}
