//! Documents in the form that a network reads.

use std::io::{self, Write};
use std::ops::Range;

use foldhash::HashMap;
use nuggets_core::{Device, Matrix, Random};
use nuggets_text::Span;
use serde_json::json;

use crate::checkpoint::MAX_WORD_BYTES;
use crate::documents::{Contents, DocumentModel};
use crate::scheme::{Gold, Scheme};
use crate::tokenised::Tokenised;
use crate::{Kernels, Result, Settings, Sizes, from_f32, spelling};

/// The row of the word table that stands for every unknown word.
pub const UNKNOWN: u32 = 0;

/// Sentences of numbers, and a vector for each of their documents.
pub struct Examples<D: Device> {
    /// The sentences that have something to classify.
    pub sentences: Vec<Sentence>,
    /// Each distinct token.
    pub forms: Vec<Form>,
    /// A row for each document.
    pub documents: Matrix<D>,
}

/// A distinct token, as rows of the embedding tables.
#[derive(Clone, Debug)]
pub struct Form {
    /// Its row of the word table.
    pub word: u32,
    /// Its rows of the spelling table.
    pub spelling: Vec<u32>,
}

/// One sentence.
#[derive(Clone, Debug, Default)]
pub struct Sentence {
    /// The index of its document.
    pub document: u32,
    /// What its dropout masks are keyed by.
    pub key: u32,
    /// The [`Form`] of each token.
    pub forms: Vec<u32>,
    /// Where each token stands in the document.
    pub spans: Vec<Span>,
    /// The token ranges to classify, in ascending order: single tokens for DLRNN, candidates for FBRNN.
    pub items: Vec<Range<usize>>,
    /// The same number of labels for each item. Empty outside training.
    pub labels: Vec<u32>,
}

impl Sentence {
    /// What a token's dropout masks are keyed by.
    pub(crate) fn token_key(&self, token: usize) -> u32 {
        nuggets_core::scramble(self.key, token as u32)
    }
}

/// All that turns documents into examples, but for the word table.
pub(crate) struct Reader<'a, D: Kernels> {
    pub device: &'a D,
    pub settings: &'a Settings,
    pub scheme: &'a Scheme,
    pub document_model: &'a DocumentModel<D>,
}

impl<D: Kernels> Reader<'_, D> {
    /// Encodes `documents`, with their labels if `labelled`. `row_of` is asked once for each distinct token.
    pub fn read<'t>(
        &self,
        documents: impl IntoIterator<Item = Tokenised<'t>>,
        labelled: bool,
        mut row_of: impl FnMut(&str) -> Result<u32>,
    ) -> Result<Examples<D>> {
        let (mut sentences, mut forms, mut known) = (Vec::new(), Vec::new(), HashMap::default());
        let mut contents = Contents::default();
        for (index, document) in documents.into_iter().enumerate() {
            self.document_model.encode(&document, &mut contents);
            let gold = Gold::new(if labelled { document.events } else { &[] });
            for tokens in document.sentences {
                let items = self.scheme.items(&tokens);
                if items.is_empty() {
                    continue;
                }
                let mut sentence = Sentence {
                    document: index as u32,
                    key: Random::new(sentences.len() as u64).bits() as u32,
                    forms: Vec::with_capacity(tokens.len()),
                    spans: tokens.iter().map(|token| token.span).collect(),
                    labels: if labelled { self.scheme.labels(&items, &gold.nuggets(&tokens)) } else { Vec::new() },
                    items,
                };
                for token in tokens {
                    let form = *known.entry(token.text).or_insert(forms.len());
                    if form == forms.len() {
                        let spelling =
                            if self.settings.spelling_dim > 0 { spelling::features(token.text) } else { Vec::new() };
                        forms.push(Form { word: row_of(token.text)?, spelling });
                    }
                    sentence.forms.push(form as u32);
                }
                sentences.push(sentence);
            }
        }
        let vectors = from_f32(self.document_model.vectors(self.device, &contents)?);
        Ok(Examples { sentences, forms, documents: Matrix::from_view(self.device, vectors.view())? })
    }
}

impl<D: Device> Examples<D> {
    /// Writes the labelled sentences as JSON Lines, so that another implementation can be timed on the same work.
    pub(crate) fn export(&self, sizes: Sizes, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "{}",
            json!({"words": sizes.words, "documents": self.documents.rows(), "classes": sizes.classes})
        )?;
        for sentence in &self.sentences {
            let words: Vec<_> = sentence.forms.iter().map(|&form| self.forms[form as usize].word).collect();
            let tags: Vec<_> = sentence.labels.iter().step_by(sentence.labels.len() / sentence.items.len()).collect();
            let candidates: Vec<_> =
                sentence.items.iter().zip(&tags).map(|(item, tag)| (item.start, item.end, tag)).collect();
            writeln!(
                out,
                "{}",
                json!({"document": sentence.document, "words": words, "tags": tags, "candidates": candidates})
            )?;
        }
        Ok(())
    }
}

/// Looks a token up as it is written, and then in lower case.
pub(crate) fn find_word<T>(token: &str, mut lookup: impl FnMut(&str) -> Result<Option<T>>) -> Result<Option<T>> {
    let mut lookup = |word: &str| if word.len() > MAX_WORD_BYTES { Ok(None) } else { lookup(word) };
    match lookup(token)? {
        None if token.chars().any(char::is_uppercase) => lookup(&token.to_lowercase()),
        found => Ok(found),
    }
}
