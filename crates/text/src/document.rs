//! Documents and what they hold: events and tokens.

use serde::{Deserialize, Serialize};

use crate::span::{IndexedText, hull};
use crate::{Span, sentences};

/// A text and the events that are labelled or detected in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    /// The name, unique within a corpus.
    pub id: String,
    /// The text that all spans point into.
    pub text: String,
    /// The events. A trigger with two types is two events.
    pub events: Vec<Event>,
    /// The sentences and tokens that came with the corpus; empty if it had none.
    pub given_sentences: Vec<Vec<GivenToken>>,
}

impl Document {
    /// A document without events.
    pub fn new(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), text: text.into(), ..Self::default() }
    }

    /// Whether the document has events but not the text that they point into, as one from a `.tbf` file does.
    pub fn lacks_text(&self) -> bool {
        self.text.is_empty() && !self.events.is_empty()
    }

    /// The text of `span`, less any part that lies past the end. Takes time linear in `span.end`.
    pub fn slice(&self, span: Span) -> &str {
        let from_start = skip_code_points(&self.text, span.start);
        &from_start[..from_start.len() - skip_code_points(from_start, span.len()).len()]
    }

    /// The tokens of each sentence: the corpus's own, or else found by rules that never look at the events.
    ///
    /// No sentence is empty or longer than [`MAX_SENTENCE_TOKENS`](crate::MAX_SENTENCE_TOKENS).
    pub fn sentences(&self) -> Vec<Vec<Token<'_>>> {
        if self.given_sentences.is_empty() {
            return sentences::cut_to_limit(sentences::split(&self.text));
        }
        let text = IndexedText::new(&self.text);
        sentences::cut_to_limit(self.given_sentences.iter().map(|sentence| {
            let tokens = sentence.iter().map(|given| Token {
                text: text.get(given.span).unwrap_or_default(),
                span: given.span,
                part_of_speech: given.part_of_speech.as_deref(),
            });
            tokens.collect()
        }))
    }

    /// [`sentences`](Self::sentences) in the form of [`given_sentences`](Self::given_sentences), where they need not be
    /// found again.
    pub(crate) fn tokens_to_keep(&self) -> Vec<Vec<GivenToken>> {
        self.sentences().into_iter().map(|tokens| tokens.into_iter().map(GivenToken::from).collect()).collect()
    }
}

fn skip_code_points(text: &str, count: usize) -> &str {
    let mut rest = text.chars();
    if let Some(last) = count.checked_sub(1) {
        rest.nth(last);
    }
    rest.as_str()
}

/// An event nugget: the words that trigger an event, and its type.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// From the trigger's first character to its last.
    pub span: Span,
    /// The pieces of a discontinuous trigger, in order; empty for any other.
    pub fragments: Vec<Span>,
    /// The event type, such as `Attack`.
    pub kind: String,
    /// The detector's confidence; a gold label has none.
    pub score: Option<f32>,
}

impl Event {
    /// An event with a continuous trigger and no score.
    pub fn new(span: Span, kind: impl Into<String>) -> Self {
        Self { span, fragments: Vec::new(), kind: kind.into(), score: None }
    }

    /// An event whose trigger is `pieces`, in any order. Those that overlap become one.
    pub(crate) fn of_pieces(mut pieces: Vec<Span>, kind: &str) -> Self {
        pieces.sort_unstable();
        pieces.dedup_by(|next, previous| {
            let overlaps = next.overlaps(*previous);
            if overlaps {
                *previous = hull(&[*previous, *next]);
            }
            overlaps
        });
        let span = hull(&pieces);
        Self { fragments: if pieces.len() > 1 { pieces } else { Vec::new() }, ..Self::new(span, kind) }
    }

    /// The stretches of text that the trigger covers: its fragments, or else its one span.
    pub fn pieces(&self) -> &[Span] {
        if self.fragments.is_empty() { std::slice::from_ref(&self.span) } else { &self.fragments }
    }
}

/// A word, number or punctuation mark of a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    /// The characters, as written.
    pub text: &'a str,
    /// Where they stand in the document.
    pub span: Span,
    /// The part-of-speech tag, if the corpus has one.
    pub part_of_speech: Option<&'a str>,
}

/// A token as a corpus supplies it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GivenToken {
    /// Where it stands in the document.
    #[serde(flatten)]
    pub span: Span,
    /// The part-of-speech tag, if the corpus has one.
    #[serde(rename = "pos", default, skip_serializing_if = "Option::is_none")]
    pub part_of_speech: Option<String>,
}

impl From<Token<'_>> for GivenToken {
    fn from(token: Token) -> Self {
        Self { span: token.span, part_of_speech: token.part_of_speech.map(String::from) }
    }
}
