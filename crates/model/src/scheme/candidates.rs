//! FBRNN's candidates: anchor words, grown into phrases by the patterns that training nuggets show.
//!
//! A nugget's anchor is its most telling word: the one that is most often inside a nugget when it occurs. What stands
//! to its left and to its right are learned as two sets of extensions, and any pair of them makes a candidate. So
//! `has been stolen` and `leaked online` also give `has been leaked online`.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use nuggets_text::{Token, is_stop_word, is_word};
use serde::{Deserialize, Serialize, Serializer};

use super::Gold;
use crate::tokenised::{Tokenised, lower_case};

/// The most tokens on one side of an anchor.
const MAX_REACH: usize = 6;
/// An extension is kept if it is right at least this often where it matches beside an anchor.
const MIN_PRECISION: f64 = 0.02;

#[derive(Debug, Serialize, Deserialize)]
pub struct Candidates {
    /// In lower case.
    pub anchors: Words,
    /// To the left and to the right, as symbols from the anchor outwards.
    extensions: [Words; 2],
    every_word: bool,
}

/// A set that is written in order, so that a model's file is always the same.
#[derive(Debug, Deserialize)]
pub struct Words(pub HashSet<String>);

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        BTreeSet::from_iter(&self.0).serialize(serializer)
    }
}

/// A sentence's tokens as the patterns see them.
struct Symbols<'a> {
    words: Vec<Cow<'a, str>>,
    /// The part of speech where the corpus has it. Otherwise a function word stands for itself, and any other is `*`.
    classes: Vec<Cow<'a, str>>,
}

impl<'a> Symbols<'a> {
    fn new(tokens: &[Token<'a>]) -> Self {
        let words: Vec<_> = tokens.iter().map(|token| lower_case(token.text)).collect();
        let class = |(token, word): (&Token, &Cow<'a, str>)| match token.part_of_speech {
            Some(tag) => format!("<{tag}>").into(),
            None if is_stop_word(word) || !is_word(word) => word.clone(),
            None => "*".into(),
        };
        Self { classes: tokens.iter().zip(&words).map(class).collect(), words }
    }

    /// Calls `visit(reach, pattern)` for each extension of `anchor` on one side, spelt in words and in classes.
    fn for_each_extension(&self, anchor: usize, side: usize, mut visit: impl FnMut(usize, &str)) {
        let room = if side == 0 { anchor } else { self.words.len() - 1 - anchor };
        let [mut words, mut classes] = [(); 2].map(|()| String::with_capacity(64));
        for reach in 1..=room.min(MAX_REACH) {
            let token = if side == 0 { anchor - reach } else { anchor + reach };
            words.extend([" ", &self.words[token]]);
            classes.extend([" ", &self.classes[token]]);
            visit(reach, &words);
            if classes != words {
                visit(reach, &classes);
            }
        }
    }
}

impl Candidates {
    pub fn learn(documents: &[Tokenised], every_word: bool) -> Self {
        let mut sentences = Vec::new();
        for document in documents {
            let gold = Gold::new(document.events);
            for tokens in &document.sentences {
                let nuggets: Vec<_> = gold.nuggets(tokens).into_iter().map(|nugget| nugget.tokens).collect();
                sentences.push((Symbols::new(tokens), nuggets));
            }
        }

        let mut words = HashMap::<&str, Tally>::default();
        for (symbols, nuggets) in &sentences {
            for (token, word) in symbols.words.iter().enumerate() {
                words.entry(word).or_default().count(nuggets.iter().any(|nugget| nugget.contains(&token)));
            }
        }
        // The added 2 keeps a word that was seen once from beating a well-attested trigger.
        let telling = |word: &str| words[word].hits / (words[word].total + 2.0);
        let mut anchors = HashSet::default();
        let mut patterns = [BTreeMap::<String, Tally>::new(), BTreeMap::new()];
        for (symbols, nuggets) in &sentences {
            for nugget in nuggets {
                let by_telling =
                    |&a: &usize, &b: &usize| telling(&symbols.words[a]).total_cmp(&telling(&symbols.words[b]));
                let anchor = nugget.clone().max_by(by_telling).expect("a nugget has a token");
                anchors.insert(symbols.words[anchor].to_string());
                for (side, wanted) in [anchor - nugget.start, nugget.end - 1 - anchor].into_iter().enumerate() {
                    symbols.for_each_extension(anchor, side, |reach, pattern| {
                        if reach == wanted {
                            patterns[side].entry(pattern.into()).or_default().hits += 1.0;
                        }
                    });
                }
            }
        }

        for (symbols, _) in &sentences {
            for anchor in (0..symbols.words.len()).filter(|&token| anchors.contains(&*symbols.words[token])) {
                for (side, patterns) in patterns.iter_mut().enumerate() {
                    symbols.for_each_extension(anchor, side, |_, pattern| {
                        patterns.get_mut(pattern).into_iter().for_each(|tally| tally.total += 1.0);
                    });
                }
            }
        }
        let extensions = patterns.map(|side| {
            side.into_iter()
                .filter(|(_, tally)| tally.hits >= MIN_PRECISION * tally.total)
                .map(|(pattern, _)| pattern)
                .collect()
        });
        Self { anchors: Words(anchors), extensions: extensions.map(Words), every_word }
    }

    /// A sentence's candidates, sorted.
    pub fn find(&self, tokens: &[Token]) -> Vec<Range<usize>> {
        let symbols = Symbols::new(tokens);
        let mut found = Vec::new();
        for (token, word) in symbols.words.iter().enumerate() {
            if self.anchors.0.contains(&**word) {
                let [left, right] = [0, 1].map(|side| {
                    let mut reaches = vec![0];
                    symbols.for_each_extension(token, side, |reach, pattern| {
                        reaches.extend(self.extensions[side].0.contains(pattern).then_some(reach));
                    });
                    reaches
                });
                found.extend(
                    left.iter().flat_map(|left| right.iter().map(move |right| token - left..token + right + 1)),
                );
            } else if self.every_word && is_word(word) {
                found.push(token..token + 1);
            }
        }
        found.sort_unstable_by_key(|candidate| (candidate.start, candidate.end));
        found.dedup();
        found
    }
}

#[derive(Default)]
struct Tally {
    hits: f64,
    total: f64,
}

impl Tally {
    fn count(&mut self, hit: bool) {
        self.hits += f64::from(hit);
        self.total += 1.0;
    }
}

#[cfg(test)]
mod tests {
    use nuggets_text::{Document, Event, GivenToken, Span};

    use super::*;

    fn labelled(text: &str, triggers: &[&str]) -> Document {
        let event = |trigger: &&str| {
            let start = text.find(trigger).unwrap();
            Event::new(Span::new(start, start + trigger.len()), "Theft")
        };
        Document { events: triggers.iter().map(event).collect(), ..Document::new("", text) }
    }

    fn phrases(candidates: &Candidates, document: &Document) -> Vec<String> {
        let tokens = &document.sentences()[0];
        let text = |range: Range<usize>| tokens[range].iter().map(|token| token.text).collect::<Vec<_>>().join(" ");
        candidates.find(tokens).into_iter().map(text).collect()
    }

    #[test]
    fn extensions_of_different_nuggets_combine() {
        let training = labelled("It was stolen. Files leaked out. It was out.", &["was stolen", "leaked out"]);
        let candidates = Candidates::learn(&[Tokenised::new(&training)], false);
        let found = phrases(&candidates, &Document::new("", "The list was Leaked out today."));
        assert_eq!(found, ["was Leaked", "was Leaked out", "Leaked", "Leaked out"]);
    }

    #[test]
    fn parts_of_speech_are_used_where_the_corpus_has_them() {
        let tagged = |mut document: Document, tags: &[&str]| {
            let given =
                |(token, tag): (&Token, &&str)| GivenToken { span: token.span, part_of_speech: Some(tag.to_string()) };
            document.given_sentences = vec![document.sentences()[0].iter().zip(tags).map(given).collect()];
            document
        };
        let training = tagged(labelled("in they broke in", &["broke in"]), &["IN", "PRP", "VBD", "RP"]);
        let candidates = Candidates::learn(&[Tokenised::new(&training)], false);
        assert_eq!(
            phrases(&candidates, &tagged(Document::new("", "broke out"), &["VBD", "RP"])),
            ["broke", "broke out"]
        );
        assert_eq!(phrases(&candidates, &tagged(Document::new("", "broke it"), &["VBD", "PRP"])), ["broke"]);
    }

    #[test]
    fn every_word_leaves_out_only_punctuation() {
        let candidates = Candidates::learn(&[Tokenised::new(&labelled("They fled.", &["fled"]))], true);
        assert_eq!(phrases(&candidates, &Document::new("", "We ran!")), ["We", "ran"]);
    }
}
