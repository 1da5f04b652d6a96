//! Between events and numbers: what a network classifies, what its labels are, and what its logits mean.

mod candidates;
mod gold;
mod neighbours;
mod paraphrases;
mod tags;

use std::collections::BTreeSet;
use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView2};
use nuggets_core::require;
use nuggets_dense::NO_LABEL;
use nuggets_text::{Event, Token};
use serde::{Deserialize, Serialize};

pub use candidates::Candidates;
pub use gold::{Gold, Nugget};
pub use neighbours::neighbours;
pub use paraphrases::Paraphrases;

use crate::tokenised::Tokenised;
use crate::{Architecture, Decoding, Head, Result, Sentence, Settings, Tagging};

/// Spans less likely than this are never events, whatever the threshold.
pub const MIN_SCORE: f32 = 0.02;
/// These limits keep the logits and the events of a batch small, whatever a file claims.
const MAX_KINDS: usize = 4096;
const MAX_TYPES_PER_SPAN: usize = 64;
const MAX_TYPE_BYTES: usize = 1024;

#[derive(Debug, Serialize, Deserialize)]
pub struct Scheme {
    /// The sets of event types that a span can have, sorted. For a sigmoid head, each has one type.
    pub kinds: Vec<Vec<String>>,
    tagging: Option<Tagging>,
    head: Head,
    /// The most labels that a training item has.
    #[serde(skip)]
    places: usize,
    pub candidates: Option<Candidates>,
}

/// A span that may be an event.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub tokens: Range<usize>,
    pub kind: usize,
    pub score: f32,
}

/// How well the things that a model classifies cover a corpus's triggers.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Coverage {
    /// The share of distinct gold spans that are candidates.
    pub recall: f64,
    /// Candidates for each token.
    pub per_token: f64,
}

impl Scheme {
    /// The scheme for the event types in `documents`. FBRNN's `candidates` are learned separately.
    pub fn new(settings: &Settings, documents: &[Tokenised]) -> Result<Self> {
        let sets: BTreeSet<Vec<&str>> =
            documents.iter().flat_map(|document| Gold::new(document.events).into_kinds()).collect();
        let places = if settings.head == Head::Sigmoid { sets.iter().map(Vec::len).max().unwrap_or(1) } else { 1 };
        let width = if settings.head == Head::Sigmoid { 1 } else { usize::MAX };
        let kinds: BTreeSet<&[&str]> = sets.iter().flat_map(|set| set.chunks(width)).collect();
        let scheme = Self {
            kinds: kinds.into_iter().map(|set| set.iter().map(|&kind| kind.into()).collect()).collect(),
            tagging: (settings.model == Architecture::Dlrnn).then_some(settings.tagging),
            head: settings.head,
            places,
            candidates: None,
        };
        scheme.check_limits().map(|()| scheme)
    }

    /// Fails unless the scheme is one that `settings` could have made.
    pub fn validate(&self, settings: &Settings) -> Result<()> {
        let tagging = (settings.model == Architecture::Dlrnn).then_some(settings.tagging);
        require!(
            self.tagging == tagging && self.candidates.is_none() == tagging.is_some() && self.head == settings.head,
            "its labels do not fit its settings"
        );
        self.check_limits()
    }

    fn check_limits(&self) -> Result<()> {
        let kinds = self.kinds.len();
        require!(
            (1..=MAX_KINDS).contains(&kinds),
            "a model has 1 to {MAX_KINDS} event types or sets of them, not {kinds}"
        );
        for types in &self.kinds {
            let (count, bytes) = (types.len(), types.iter().map(String::len).max().unwrap_or_default());
            require!(
                (1..=MAX_TYPES_PER_SPAN).contains(&count),
                "a span has 1 to {MAX_TYPES_PER_SPAN} types, not {count}"
            );
            require!(bytes <= MAX_TYPE_BYTES, "an event type's name has at most {MAX_TYPE_BYTES} bytes, not {bytes}");
        }
        Ok(())
    }

    /// Logits for each item.
    pub fn classes(&self) -> usize {
        match (self.tagging, self.head) {
            (Some(tagging), _) => tags::count(tagging, self.kinds.len()),
            (None, Head::Softmax) => 1 + self.kinds.len(),
            (None, Head::Sigmoid) => self.kinds.len(),
        }
    }

    /// The token ranges that get logits.
    pub fn items(&self, tokens: &[Token]) -> Vec<Range<usize>> {
        match &self.candidates {
            Some(candidates) => candidates.find(tokens),
            None => (0..tokens.len()).map(|token| token..token + 1).collect(),
        }
    }

    /// The labels of a training sentence's items.
    pub fn labels(&self, items: &[Range<usize>], nuggets: &[Nugget]) -> Vec<u32> {
        let kind = |types: &[&str]| self.kinds.iter().position(|kind| kind == types);
        if let Some(tagging) = self.tagging {
            let spans = nuggets.iter().filter_map(|nugget| Some((nugget.tokens.clone(), kind(nugget.types)?)));
            return tags::encode(tagging, items.len(), spans);
        }
        let mut labels = Vec::with_capacity(items.len() * self.places);
        for item in items {
            let types = nuggets.iter().find(|nugget| nugget.tokens == *item).map_or(&[][..], |nugget| nugget.types);
            match self.head {
                Head::Softmax => labels.push(kind(types).map_or(0, |kind| 1 + kind as u32)),
                Head::Sigmoid => {
                    let classes = types.chunks(1).filter_map(kind).map(|kind| kind as u32);
                    labels.extend(classes.chain(std::iter::repeat(NO_LABEL)).take(self.places));
                }
            }
        }
        labels
    }

    /// The logits that give each class its share of the items of `sentences`.
    pub fn prior_logits(&self, sentences: &[Sentence]) -> Array1<f32> {
        let mut counts = Array1::<f64>::ones(self.classes());
        for &label in sentences.iter().flat_map(|sentence| &sentence.labels).filter(|&&label| label != NO_LABEL) {
            counts[label as usize] += 1.0;
        }
        let items = sentences.iter().map(|sentence| sentence.items.len()).sum::<usize>() as f64 + 2.0;
        counts.mapv(|count| (count / if self.head == Head::Sigmoid { items - count } else { items }).ln() as f32)
    }

    /// The likely spans of a sentence, in order. Where they overlap, the higher score wins.
    pub fn decode(&self, decoding: Decoding, items: &[Range<usize>], logits: ArrayView2<f32>) -> Vec<Found> {
        let probabilities = self.probabilities(logits);
        let mut found = match self.tagging {
            Some(tagging) => tags::decode(tagging, decoding, probabilities.view()),
            None => self.classify_candidates(decoding, items, probabilities.view()),
        };
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut owners = vec![None; items.iter().map(|item| item.end).max().unwrap_or_default()];
        found.retain(|span| {
            let (owners, own) = (&mut owners[span.tokens.clone()], Some(span.tokens.clone()));
            let is_kept = owners.iter().all(Option::is_none) || (self.head == Head::Sigmoid && owners[0] == own);
            if is_kept {
                owners.fill(own);
            }
            is_kept
        });
        found.sort_by_key(|span| (span.tokens.start, span.kind));
        found
    }

    /// The events of a span: one for each of its types.
    pub fn events(&self, found: &Found, spans: &[nuggets_text::Span]) -> impl Iterator<Item = Event> + use<'_> {
        let span = nuggets_text::Span::new(spans[found.tokens.start].start, spans[found.tokens.end - 1].end);
        let score = Some(found.score);
        self.kinds[found.kind].iter().map(move |kind| Event { score, ..Event::new(span, kind) })
    }

    fn probabilities(&self, logits: ArrayView2<f32>) -> Array2<f32> {
        if self.head == Head::Sigmoid {
            return logits.mapv(|logit| 1.0 / (1.0 + (-logit).exp()));
        }
        let mut probabilities = logits.to_owned();
        for mut row in probabilities.rows_mut() {
            let largest = row.fold(f32::NEG_INFINITY, |largest, &logit| largest.max(logit));
            // No class is quite impossible, so some valid tag sequence always has weight.
            row.mapv_inplace(|logit| (logit - largest).max(-40.0).exp());
            row /= row.sum();
        }
        probabilities
    }

    fn classify_candidates(
        &self,
        decoding: Decoding,
        items: &[Range<usize>],
        probabilities: ArrayView2<f32>,
    ) -> Vec<Found> {
        let mut found = Vec::new();
        for (item, row) in items.iter().zip(probabilities.rows()) {
            let floor = match (decoding, self.head) {
                (Decoding::Threshold, _) => MIN_SCORE,
                (Decoding::Argmax, Head::Softmax) => row[0],
                (Decoding::Argmax, Head::Sigmoid) => 0.5,
            };
            let kinds = row.iter().skip(usize::from(self.head == Head::Softmax)).enumerate();
            found.extend(kinds.filter(|&(_, &score)| score > floor).map(|(kind, &score)| Found {
                tokens: item.clone(),
                kind,
                score,
            }));
        }
        found
    }

    /// How well FBRNN's candidates cover the triggers of `documents`.
    pub fn coverage(&self, documents: &[Tokenised]) -> Option<Coverage> {
        let candidates = self.candidates.as_ref()?;
        let [mut gold, mut covered, mut total, mut words] = [0; 4];
        for document in documents {
            let mut missing: BTreeSet<_> =
                document.events.iter().map(|event| (event.span.start, event.span.end)).collect();
            gold += missing.len();
            for tokens in &document.sentences {
                let items = candidates.find(tokens);
                let spans = items.iter().map(|item| (tokens[item.start].span.start, tokens[item.end - 1].span.end));
                covered += spans.filter(|span| missing.remove(span)).count();
                (total, words) = (total + items.len(), words + tokens.len());
            }
        }
        (gold > 0).then(|| Coverage { recall: covered as f64 / gold as f64, per_token: total as f64 / words as f64 })
    }
}
