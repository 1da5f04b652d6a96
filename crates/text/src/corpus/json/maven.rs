//! MAVEN: an article a line, with triggers as token ranges in numbered sentences.

use serde::Deserialize;

use super::string_or_integer;
use super::tokenised::{Tokenised, Trigger};

#[derive(Deserialize)]
pub(super) struct Article {
    #[serde(deserialize_with = "string_or_integer")]
    id: String,
    content: Vec<Sentence>,
    /// The test file has only `candidates`, which are no labels.
    events: Option<Vec<Event>>,
}

#[derive(Deserialize)]
struct Sentence {
    sentence: Option<String>,
    tokens: Vec<String>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    mention: Vec<Mention>,
}

#[derive(Deserialize)]
struct Mention {
    sent_id: usize,
    offset: [usize; 2],
    trigger_word: Option<String>,
}

impl Article {
    pub fn tokenised(self, line: usize) -> Result<Tokenised, String> {
        let mut document = Tokenised::new(self.id, line);
        let sentences = self.content.iter().map(|part| document.add_sentence(&part.tokens, part.sentence.as_deref()));
        let sentences: Vec<_> = sentences.collect::<Result<_, _>>()?;
        for Event { kind, mention } in self.events.into_iter().flatten() {
            for Mention { sent_id, offset: [start, end], trigger_word: quote } in mention {
                let sentence = sentences.get(sent_id).ok_or_else(|| format!("there is no sentence {sent_id}"))?;
                document
                    .add_trigger(sentence.clone(), Trigger { tokens: start..end, kind: kind.clone(), quote, line })?;
            }
        }
        Ok(document)
    }
}
