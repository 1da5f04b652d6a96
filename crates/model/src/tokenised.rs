use nuggets_text::{Document, Event, Token, is_stop_word};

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
    pub fn content_words(&self) -> impl Iterator<Item = String> {
        self.tokens().filter(|token| is_word(token)).map(str::to_lowercase).filter(|word| !is_stop_word(word))
    }
}

/// Whether a token is more than punctuation.
pub fn is_word(token: &str) -> bool {
    token.contains(char::is_alphanumeric)
}
