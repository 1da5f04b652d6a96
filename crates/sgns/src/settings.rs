use nuggets_core::{Result, require};

/// Far beyond any useful size, and small enough that no product of sizes overflows.
const MAX_DIM: usize = 1 << 16;
const MAX_WINDOW: usize = 1000;
const MAX_NEGATIVE: usize = 1000;

/// How to train. Names, meanings and defaults are those of gensim's `Word2Vec`, where it has the setting.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The length of a vector.
    pub dim: usize,
    /// The most context words on each side.
    pub window: usize,
    /// Whether each window's reach is drawn from `1..=window`, which gives near words more weight.
    pub shrink_windows: bool,
    /// Noise words for each prediction.
    pub negative: usize,
    /// Whether the predictions of a window share their noise words.
    pub negatives: Negatives,
    /// Noise words are drawn in proportion to this power of their counts.
    pub ns_exponent: f64,
    /// The share of the corpus above which a word is thinned out; from 1 up, a count. Zero keeps every word.
    pub sample: f64,
    /// Passes over the corpus.
    pub epochs: usize,
    /// The learning rate at the start.
    pub alpha: f64,
    /// The learning rate at the end. It falls linearly.
    pub min_alpha: f64,
    /// The root of all randomness.
    pub seed: u64,
    /// Takes the windows in order, on one thread or warp, so that a run repeats bit for bit.
    pub deterministic: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            dim: 100,
            window: 5,
            shrink_windows: true,
            negative: 5,
            negatives: Negatives::Shared,
            ns_exponent: 0.75,
            sample: 1e-3,
            epochs: 5,
            alpha: 0.025,
            min_alpha: 1e-4,
            seed: 1,
            deterministic: false,
        }
    }
}

impl Settings {
    /// Fails, naming the setting, if one is out of range or would train nothing.
    pub fn validate(&self) -> Result<()> {
        let Self { dim, window, negative, ns_exponent, sample, epochs, alpha, min_alpha, .. } = *self;
        for (name, value, most) in
            [("dim", dim, MAX_DIM), ("window", window, MAX_WINDOW), ("negative", negative, MAX_NEGATIVE)]
        {
            require!((1..=most).contains(&value), "{name} must be 1 to {most}, not {value}");
        }
        require!(epochs > 0, "epochs must be at least 1");
        require!(ns_exponent.abs() <= 10.0, "ns_exponent must be -10 to 10, not {ns_exponent}");
        require!(sample.is_finite() && sample >= 0.0, "sample must be a number from 0 up, not {sample}");
        require!(alpha.is_finite() && alpha > 0.0, "alpha must be a number above 0, not {alpha}");
        require!((0.0..=alpha).contains(&min_alpha), "min_alpha must be 0 to alpha ({alpha}), not {min_alpha}");
        Ok(())
    }

    /// How much the learning rate falls in an epoch.
    #[doc(hidden)]
    pub fn fall_per_epoch(&self) -> f64 {
        (self.alpha - self.min_alpha) / self.epochs as f64
    }

    /// How many context words an average window has, away from a document's ends.
    pub(crate) fn mean_context(&self) -> usize {
        if self.shrink_windows { self.window + 1 } else { 2 * self.window }
    }

    /// How many noise words a window with `context` words around its middle draws.
    #[inline]
    pub(crate) fn noise_words(&self, context: usize) -> usize {
        match self.negatives {
            Negatives::Shared => self.negative,
            Negatives::PerPair => self.negative * context,
        }
    }
}

/// Which noise words the predictions of a window are compared with.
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
pub enum Negatives {
    /// One set for the whole window, which touches far less memory.
    Shared,
    /// A fresh set for each context word, as in word2vec and gensim.
    PerPair,
}
