use std::borrow::Cow;

use nuggets_text::{Document, Event, Token, is_stop_word, is_word};

/// A document that has been cut into tokens, once, for all that read it.
pub struct Tokenised<'a> {
    pub sentences: Vec<Vec<Token<'a>>>,
    pub events: &'a [Event],
}

impl<'a> Tokenised<'a> {
    pub fn new(document: &'a Document) -> Self {
        Self { sentences: document.sentences(), events: &document.events }
    }

    /// The text of every token.
    pub fn tokens(&self) -> impl Iterator<Item = &'a str> {
        self.sentences.iter().flatten().map(|token| token.text)
    }

    /// The lower-cased tokens without punctuation or stop words.
    pub fn content_words(&self) -> impl Iterator<Item = Cow<'a, str>> {
        self.tokens().filter(|token| is_word(token)).map(lower_case).filter(|word| !is_stop_word(word))
    }
}

/// Most words are in lower case already, and need no copy.
pub fn lower_case(word: &str) -> Cow<'_, str> {
    if word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        word.into()
    } else {
        word.to_lowercase().into()
    }
}
