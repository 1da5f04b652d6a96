//! Documents whose triggers are given as ranges of tokens.

use std::ops::Range;
use std::path::Path;

use crate::corpus::ReadSummary;
use crate::corpus::align::{Aligner, Label};
use crate::corpus::draft::Draft;
use crate::span::hull;
use crate::{Document, Error, Result, Span};

/// A trigger as a file states it.
pub(super) struct Trigger {
    pub tokens: Range<usize>,
    pub kind: String,
    /// The words that should stand there.
    pub quote: Option<String>,
    pub line: usize,
}

/// A document that is gathered a sentence at a time.
pub(super) struct Tokenised {
    pub id: String,
    line: usize,
    draft: Draft,
    tokens: Vec<Span>,
    triggers: Vec<(Span, Trigger)>,
}

impl Tokenised {
    pub fn new(id: String, line: usize) -> Self {
        Self { id, line, draft: Draft::default(), tokens: Vec::new(), triggers: Vec::new() }
    }

    /// Adds a sentence, and gives the range of its tokens in the document.
    pub fn add_sentence(&mut self, tokens: &[String], original: Option<&str>) -> Result<Range<usize>, String> {
        let first = self.tokens.len();
        self.tokens.extend(self.draft.push_sentence(tokens, original)?);
        Ok(first..self.tokens.len())
    }

    /// Adds a trigger whose tokens are counted from the start of `scope`, and lie within it.
    pub fn add_trigger(&mut self, scope: Range<usize>, trigger: Trigger) -> Result<(), String> {
        let Some([first, .., last] | [first @ last]) = self.tokens[scope.clone()].get(trigger.tokens.clone()) else {
            let (Range { start, end }, count) = (trigger.tokens, scope.len());
            return Err(format!("the trigger at tokens {start}..{end} is empty or outside the {count} tokens"));
        };
        self.triggers.push((hull(&[*first, *last]), trigger));
        Ok(())
    }

    /// The document, and the line that it starts on.
    pub fn finish(self, path: &Path, summary: &mut ReadSummary) -> Result<(Document, usize)> {
        let document = self.draft.finish(self.id);
        let aligner = Aligner::new(&document.text);
        let events = self.triggers.iter().map(|(span, trigger)| {
            let found = aligner.text().get(*span).unwrap_or_default();
            let quote = trigger.quote.as_deref().filter(|quote| !agrees(found, quote, trigger.tokens.len()));
            let label = Label { pieces: vec![*span], kind: &trigger.kind, quote };
            aligner.place(label, summary).map_err(|cause| Error::on_line(path, trigger.line, cause))
        });
        let events = events.collect::<Result<_>>()?;
        Ok((Document { events: summary.merge_repeats(events), ..document }, self.line))
    }
}

/// A quote comes from the text before it was tokenised, so it may be spaced otherwise, or be part of one token.
fn agrees(found: &str, quote: &str, tokens: usize) -> bool {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    if tokens == 1 { letters(found).contains(&letters(quote)) } else { letters(found) == letters(quote) }
}
