use nuggets_core::require;
use nuggets_rnn::Cell;
use serde::{Deserialize, Serialize};

use crate::{Result, Sizes};

/// Defines an enum whose variants have kebab-case names in files and on the command line.
macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::VariantArray, strum::VariantNames)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { $($(#[$variant_doc])* $variant,)+ }
    )+};
}

choices! {
    /// Which detector.
    Architecture {
        /// Tags each token, with a bidirectional RNN over word vectors joined to a document vector (Duan et al., 2017).
        Dlrnn,
        /// Classifies candidate spans, with RNNs over the left context, the span and the right context (Ghaeini et al.,
        /// 2016).
        Fbrnn,
    }

    /// What DLRNN is told about a sentence's document.
    DocumentVector {
        /// Nothing.
        None,
        /// The vector of the word with the highest TF-IDF.
        Tfidf,
        /// The mean of the word vectors.
        Average,
        /// The shares of LDA topics.
        Lda,
        /// PV-DM with averaged context.
        Pvdm,
        /// PV-DM with concatenated context.
        PvdmConcatenated,
    }

    /// DLRNN's labels.
    Tagging {
        /// Beginning, inside, last or unit of a type's trigger, or outside.
        Bilou,
        /// Only the type. A run of tokens with one type is one trigger.
        Plain,
    }

    /// FBRNN's output layer.
    Head {
        /// One class a candidate. Types that share a span in the training data form a class of their own.
        Softmax,
        /// A yes or no for each type.
        Sigmoid,
    }

    /// How probabilities become events.
    Decoding {
        /// The likeliest class of each token or candidate.
        Argmax,
        /// Every span whose probability reaches a threshold. For BILOU tags it is summed over all valid sequences.
        Threshold,
    }
}

/// Everything that shapes a model and its training.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Which detector.
    pub model: Architecture,
    /// The recurrence.
    pub cell: Cell,
    /// Units in each direction or branch.
    pub hidden: usize,
    /// Recurrent layers.
    pub layers: usize,
    /// The length of word vectors. A vector file overrides it.
    pub word_dim: usize,
    /// The length of the vector for a word's case and character n-grams; 0 for none.
    pub spelling_dim: usize,
    /// A training word with no pretrained vector gets its own if it occurs this often, and else counts as unknown.
    pub min_count: u64,

    /// DLRNN: the kind of document vector.
    pub document_vector: DocumentVector,
    /// DLRNN: the length of a PV-DM vector, or the number of LDA topics.
    pub document_dim: usize,
    /// DLRNN: the labels.
    pub tagging: Tagging,

    /// FBRNN: the length of the branch embeddings; 0 for none.
    pub branch_dim: usize,
    /// FBRNN: units in the fully connected layer.
    pub dense: usize,
    /// FBRNN: the output layer.
    pub head: Head,
    /// FBRNN: how many words, for each known trigger word, join the candidates as its neighbours in vector space.
    pub neighbours: usize,
    /// FBRNN: whether every single word is a candidate too.
    pub every_word: bool,

    /// The most passes over the training data.
    pub epochs: usize,
    /// Training stops after this many epochs without a better development F1.
    pub patience: usize,
    /// Sentences in a batch.
    pub batch: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// Gradients are clipped to this norm.
    pub clip: f64,
    /// Whether Adam skips the embedding rows that a batch does not use.
    pub lazy_adam: bool,
    /// The dropout rate on every layer's input.
    pub dropout: f64,
    /// How often a training token's word is treated as unknown.
    pub word_dropout: f64,
    /// Whether the model is a running average of the weights.
    pub averaging: bool,
    /// How probabilities become events.
    pub decoding: Decoding,
    /// The least score of an event under [`Decoding::Threshold`]. With none, it is tuned on the development set.
    pub threshold: Option<f32>,
    /// The root of all randomness.
    pub seed: u64,
}

impl Settings {
    /// The settings that did best on the development sets of three corpora.
    pub fn new(model: Architecture) -> Self {
        let paper = Self::paper(model);
        let (hidden, layers) = if model == Architecture::Dlrnn { (160, 2) } else { (paper.hidden, paper.layers) };
        Self {
            hidden,
            layers,
            spelling_dim: 120,
            word_dropout: 0.05,
            every_word: true,
            neighbours: 5,
            batch: 32,
            lazy_adam: true,
            averaging: true,
            decoding: Decoding::Threshold,
            ..paper
        }
    }

    /// The model as published. The FBRNN paper gives no sizes, so those are ours.
    pub fn paper(model: Architecture) -> Self {
        let (cell, hidden, document_vector) = match model {
            Architecture::Dlrnn => (Cell::Lstm, 300, DocumentVector::Pvdm),
            Architecture::Fbrnn => (Cell::Gru, 150, DocumentVector::None),
        };
        Self {
            model,
            cell,
            hidden,
            layers: 1,
            word_dim: 200,
            spelling_dim: 0,
            min_count: 2,
            document_vector,
            document_dim: 100,
            tagging: Tagging::Bilou,
            branch_dim: 20,
            dense: 150,
            head: Head::Softmax,
            neighbours: 20,
            every_word: false,
            epochs: 40,
            patience: 5,
            batch: 100,
            learning_rate: 0.002,
            clip: 5.0,
            lazy_adam: false,
            dropout: 0.5,
            word_dropout: 0.0,
            averaging: false,
            decoding: Decoding::Argmax,
            threshold: None,
            seed: 1,
        }
    }

    /// Fails, naming the setting, if one is out of range or belongs to the other model, or the network would be huge.
    pub fn validate(&self) -> Result<()> {
        const MAX_SIZE: usize = 1 << 13;
        for (name, value, range) in [
            ("hidden", self.hidden, 1..=MAX_SIZE),
            ("layers", self.layers, 1..=32),
            ("word-dim", self.word_dim, 1..=MAX_SIZE),
            ("spelling-dim", self.spelling_dim, 0..=MAX_SIZE),
            ("document-dim", self.document_dim, 1..=MAX_SIZE / 4),
            ("branch-dim", self.branch_dim, 0..=MAX_SIZE),
            ("dense", self.dense, 1..=MAX_SIZE),
            ("epochs", self.epochs, 1..=1_000_000),
            ("patience", self.patience, 1..=1_000_000),
            ("batch", self.batch, 1..=1_000_000),
        ] {
            require!(range.contains(&value), "{name} must be from {} to {}, not {value}", range.start(), range.end());
        }
        let threshold = self.threshold.unwrap_or_default().into();
        for (name, value) in [("dropout", self.dropout), ("word-dropout", self.word_dropout), ("threshold", threshold)]
        {
            require!((0.0..1.0).contains(&value), "{name} must be at least 0 and below 1, not {value}");
        }
        for (name, value) in [("learning-rate", self.learning_rate), ("clip", self.clip)] {
            require!(value > 0.0 && value.is_finite(), "{name} must be a positive number, not {value}");
        }
        require!(self.threshold.is_none() || self.decoding == Decoding::Threshold, "argmax decoding has no threshold");
        if self.model == Architecture::Dlrnn {
            require!(self.head == Head::Softmax, "the sigmoid head is FBRNN's; DLRNN always has a softmax");
        } else {
            require!(self.document_vector == DocumentVector::None, "document vectors are DLRNN's; FBRNN has none");
        }
        Sizes { words: 0, document: self.document_vector_dim(), classes: 0 }.validate(self)
    }

    /// The length of a document's vector; 0 if there is none.
    pub(crate) fn document_vector_dim(&self) -> usize {
        match self.document_vector {
            DocumentVector::None => 0,
            DocumentVector::Tfidf | DocumentVector::Average => self.word_dim,
            DocumentVector::Lda | DocumentVector::Pvdm | DocumentVector::PvdmConcatenated => self.document_dim,
        }
    }
}
