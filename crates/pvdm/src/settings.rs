use nuggets_core::Result;
use nuggets_sgns::{Negatives, Window};

/// How to train and infer. Names, meanings and defaults are those of gensim's `Doc2Vec`, where it has the setting.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The length of a document's vector, and of a word's.
    pub dim: usize,
    /// How the document's vector and the context words are joined.
    pub context: Context,
    /// The most context words on each side.
    pub window: usize,
    /// Noise words for each prediction.
    pub negative: usize,
    /// See [`nuggets_sgns::Settings::ns_exponent`].
    pub ns_exponent: f64,
    /// See [`nuggets_sgns::Settings::sample`].
    pub sample: f64,
    /// Passes over the corpus in training, and over a document in inference.
    pub epochs: usize,
    /// The learning rate at the start.
    pub alpha: f64,
    /// The learning rate at the end.
    pub min_alpha: f64,
    /// The root of all randomness.
    pub seed: u64,
    /// Trains on one thread or warp, so that a run repeats bit for bit. Inference always does repeat.
    pub deterministic: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { epochs: 10, ..Self::like(&nuggets_sgns::Settings::default(), Context::Mean) }
    }
}

impl Settings {
    /// Takes over every setting that skip-gram has too.
    pub fn like(words: &nuggets_sgns::Settings, context: Context) -> Self {
        let nuggets_sgns::Settings {
            dim,
            window,
            negative,
            ns_exponent,
            sample,
            epochs,
            alpha,
            min_alpha,
            seed,
            deterministic,
            ..
        } = *words;
        Self { dim, context, window, negative, ns_exponent, sample, epochs, alpha, min_alpha, seed, deterministic }
    }

    /// Fails, naming the setting, if one is out of range or would train nothing.
    pub fn validate(&self) -> Result<()> {
        self.sampling().validate()
    }

    /// The settings under which skip-gram draws the windows that PV-DM needs.
    pub fn sampling(&self) -> nuggets_sgns::Settings {
        nuggets_sgns::Settings {
            dim: self.dim,
            window: self.window,
            shrink_windows: self.context == Context::Mean,
            negative: self.negative,
            negatives: Negatives::Shared,
            ns_exponent: self.ns_exponent,
            sample: self.sample,
            epochs: self.epochs,
            alpha: self.alpha,
            min_alpha: self.min_alpha,
            seed: self.seed,
            deterministic: self.deterministic,
        }
    }

    /// The rows, slots and `dim` of the input table and of the output table, for a vocabulary of `words`.
    pub(crate) fn shapes(&self, words: usize) -> [[usize; 3]; 2] {
        match self.context {
            Context::Mean => [[words, 1, self.dim]; 2],
            Context::Concatenate => [[words + 1, 1, self.dim], [words, 1 + 2 * self.window, self.dim]],
        }
    }
}

/// How the document's vector and the context words make the hidden vector.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Context {
    /// Their mean. Each window's reach is drawn from `1..=window`.
    Mean,
    /// Side by side, the document first. One more input row, after the words', fills places past a document's ends.
    Concatenate,
}

impl Context {
    /// The input rows that follow the document's vector into the hidden vector.
    #[inline(always)]
    pub(crate) fn words(self, window: Window, reach: usize, filler: u32) -> impl Iterator<Item = u32> {
        let fill = |side: &[u32]| std::iter::repeat_n(filler, if self == Self::Mean { 0 } else { reach - side.len() });
        fill(window.before).chain(window.context()).chain(fill(window.after))
    }
}
