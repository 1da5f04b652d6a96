//! Making a text for a corpus that has only tokens.

use crate::limits::{MAX_TEXT_BYTES, too_long};
use crate::{Document, GivenToken, Span};

/// The widest gap that a token's stated offset may open.
const MAX_GAP: usize = 10_000;

/// A document in the making. Its text has a space between tokens and a newline between sentences.
#[derive(Default)]
pub(super) struct Draft {
    text: String,
    /// The length of `text` in code points.
    length: usize,
    sentences: Vec<Vec<GivenToken>>,
    sentence: Vec<GivenToken>,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Adds a token, at `offset` if that lies a little way ahead. A blank token gets an empty span.
    pub fn push(&mut self, token: &str, part_of_speech: Option<&str>, offset: Option<usize>) -> Result<Span, String> {
        if token.trim().is_empty() {
            return Ok(Span::new(self.length, self.length));
        }
        let stated_gap = offset.and_then(|offset| offset.checked_sub(self.length)).filter(|&gap| gap <= MAX_GAP);
        if let Some(spaces) = stated_gap.unwrap_or(usize::from(!self.is_empty())).checked_sub(1) {
            self.append(if self.sentence.is_empty() { "\n" } else { " " })?;
            self.append(&" ".repeat(spaces))?;
        }
        self.push_token(token, part_of_speech)
    }

    /// Adds a whole sentence and gives its tokens' spans. It is spaced and spelt as `original`, if that matches.
    pub fn push_sentence(&mut self, tokens: &[String], original: Option<&str>) -> Result<Vec<Span>, String> {
        let spans = match original.and_then(|original| cut_into(original, tokens)) {
            Some(pieces) => {
                self.append(if self.is_empty() { "" } else { "\n" })?;
                pieces
                    .into_iter()
                    .map(|(gap, token)| self.append(gap).and_then(|_| self.push_token(token, None)))
                    .collect()
            }
            None => tokens.iter().map(|token| self.push(token, None, None)).collect(),
        };
        self.end_sentence();
        spans
    }

    pub fn end_sentence(&mut self) {
        if !self.sentence.is_empty() {
            self.sentences.push(std::mem::take(&mut self.sentence));
        }
    }

    pub fn finish(mut self, id: String) -> Document {
        self.end_sentence();
        Document { given_sentences: self.sentences, ..Document::new(id, self.text) }
    }

    fn push_token(&mut self, token: &str, part_of_speech: Option<&str>) -> Result<Span, String> {
        let span = self.append(token)?;
        if !span.is_empty() {
            self.sentence.push(GivenToken { span, part_of_speech: part_of_speech.map(String::from) });
        }
        Ok(span)
    }

    fn append(&mut self, text: &str) -> Result<Span, String> {
        if self.text.len() + text.len() > MAX_TEXT_BYTES {
            return Err(too_long("document"));
        }
        let span = Span::new(self.length, self.length + text.chars().count());
        self.text.push_str(text);
        self.length = span.end;
        Ok(span)
    }
}

/// For each token, the white space before it and its own characters, if the tokens make up all of `sentence`.
fn cut_into<'a>(sentence: &'a str, tokens: &[String]) -> Option<Vec<(&'a str, &'a str)>> {
    let (mut rest, mut pieces) = (sentence, Vec::new());
    for token in tokens.iter().map(|token| token.trim()) {
        let (gap, visible) = rest.split_at(rest.len() - rest.trim_start().len());
        // Treebank tokenisers rewrite double quotes.
        let unquoted = || visible.strip_prefix('"').filter(|_| matches!(token, "``" | "''"));
        rest = visible.strip_prefix(token).or_else(unquoted)?;
        pieces.push((gap, &visible[..visible.len() - rest.len()]));
    }
    rest.trim().is_empty().then_some(pieces)
}
