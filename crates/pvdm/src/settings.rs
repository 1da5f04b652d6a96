use nuggets_sgns::{Hidden, Negatives};

/// How to train and infer. The defaults are those of gensim's `Doc2Vec`. It is serialised as one flat object.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    /// How the document's vector and the context words are joined.
    pub context: Context,
    /// All that skip-gram has too. `epochs` also counts the passes over a document in inference.
    ///
    /// A window makes one prediction, so `negatives` has no effect; nor has `shrink_windows` on a concatenation.
    #[serde(flatten)]
    pub common: nuggets_sgns::Settings,
}

impl Default for Settings {
    fn default() -> Self {
        Self { context: Context::Mean, common: nuggets_sgns::Settings { epochs: 10, ..Default::default() } }
    }
}

impl Settings {
    /// The settings under which skip-gram draws the windows that PV-DM needs.
    #[doc(hidden)]
    pub fn sampling(&self) -> nuggets_sgns::Settings {
        let shrink_windows = self.common.shrink_windows && self.context == Context::Mean;
        nuggets_sgns::Settings { shrink_windows, negatives: Negatives::Shared, ..self.common }
    }

    /// The rows, slots and `dim` of the input table and of the output table, for a vocabulary of `words`.
    pub(crate) fn shapes(&self, words: usize) -> [[usize; 3]; 2] {
        let nuggets_sgns::Settings { dim, window, .. } = self.common;
        match self.context {
            Context::Mean => [[words, 1, dim]; 2],
            Context::Concatenate => [[words + 1, 1, dim], [words, 1 + 2 * window, dim]],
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
    /// Their mean.
    Mean,
    /// Side by side, the document first. One more input row, after the words', fills places past a document's ends.
    Concatenate,
}

impl Context {
    /// What follows the document's vector into the hidden vector, given the context on each side.
    #[inline(always)]
    pub(crate) fn join<T: Copy>(self, [before, after]: [&[T]; 2], reach: usize, filler: T) -> impl Iterator<Item = T> {
        let fill = |side: &[T]| std::iter::repeat_n(filler, if self == Self::Mean { 0 } else { reach - side.len() });
        fill(before).chain(before.iter().chain(after).copied()).chain(fill(after))
    }

    pub(crate) fn hidden(self) -> Hidden {
        match self {
            Self::Mean => Hidden::Mean,
            Self::Concatenate => Hidden::Concatenated,
        }
    }
}
