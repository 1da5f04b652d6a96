use std::collections::BTreeSet;
use std::path::Path;

use nuggets_text::Source;

use crate::{Error, Result};

/// Pairs of words that can stand for each other, in lower case. They widen FBRNN's candidates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Paraphrases(BTreeSet<[String; 2]>);

impl Paraphrases {
    /// Reads PPDB's format (`[VB] ||| attack ||| assault ||| ...`), or two columns; gzipped or not.
    ///
    /// Candidates grow from single words, so a pair with a phrase on either side is passed over.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let (mut input, mut pairs) = (Source::new(path)?.open()?, BTreeSet::new());
        while let Some(line) = input.next_line()? {
            let line = line.trim().to_lowercase();
            let fields: Vec<&str> = match ["|||", "\t", ",", ";"].into_iter().find(|mark| line.contains(mark)) {
                Some("|||") => line.split("|||").skip(1).take(2).collect(),
                Some(mark) => line.split(mark).collect(),
                None => line.split(' ').collect(),
            };
            let fields =
                fields.iter().map(|field| field.trim().trim_matches('"').trim()).filter(|field| !field.is_empty());
            match fields.collect::<Vec<_>>()[..] {
                [] => {}
                [first, second] if first.contains(' ') || second.contains(' ') => {}
                [first, second] => drop(pairs.insert([first.into(), second.into()])),
                ref other => {
                    let cause = format!(
                        "line {}: expected two columns or PPDB's format, found {}",
                        input.line_number(),
                        other.len()
                    );
                    return Err(Error::file(input.path(), cause));
                }
            }
        }
        if pairs.is_empty() {
            Err(Error::file(input.path(), "it holds no pair of single words"))
        } else {
            Ok(Self(pairs))
        }
    }

    pub(crate) fn pairs(&self) -> &BTreeSet<[String; 2]> {
        &self.0
    }

    /// The paraphrases of any of `words`.
    pub(crate) fn of(&self, words: &BTreeSet<String>) -> Vec<String> {
        let both_ways = self.0.iter().flat_map(|[first, second]| [(first, second), (second, first)]);
        both_ways.filter(|(from, _)| words.contains(*from)).map(|(_, to)| to.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Paraphrases> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Paraphrases::read(&file)
    }

    #[test]
    fn every_layout_gives_the_same_pairs() {
        for text in [
            "[VB] ||| attack ||| assault ||| p=1 ||| 0-0\n[NN] ||| Raid ||| attack ||| p=2\n[VP] ||| attack ||| go for ||| p=3\n",
            "attack\tassault\nraid\tattack\nattack\tgo for\n",
            "\u{feff}attack  assault\r\n\r\nraid attack",
            "\"attack\",\"assault\"\n,\nraid, attack\n",
        ] {
            assert_eq!(read(text).unwrap().of(&["attack".into()].into()), ["assault", "raid"], "{text}");
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        assert!(read("a b\nc d e\n").unwrap_err().to_string().contains("line 2: expected two columns"));
    }
}
