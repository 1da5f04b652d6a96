//! The tags in ACE's and ERE's source texts. These are fragments of SGML, which no XML parser accepts.

use crate::{Document, GivenToken};

/// Cuts a text into pairs of a stretch without tags and the tag after it, which is empty at the end.
fn split(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let tag = rest.match_indices('<').find_map(|(start, _)| {
            let inside = &rest[start + 1..];
            let end = inside.find(['<', '>']).filter(|&end| inside[end..].starts_with('>'))?;
            inside.starts_with(|c: char| c.is_ascii_alphabetic() || "/?!".contains(c)).then_some(start..start + end + 2)
        });
        let tag = tag.unwrap_or(rest.len()..rest.len());
        let pair = (&rest[..tag.start], &rest[tag.clone()]);
        rest = &rest[tag.end..];
        (tag.end > 0).then_some(pair)
    })
}

pub(super) fn without_tags(text: &str) -> String {
    split(text).map(|(stretch, _)| stretch).collect()
}

/// The sentences of a text that keeps its tags. Tags are no tokens, and all but links and images end a sentence.
pub(super) fn sentences(text: &str) -> Vec<Vec<GivenToken>> {
    let mut visible = String::new();
    for (stretch, tag) in split(text) {
        let name = tag.split(|c: char| !c.is_ascii_alphabetic()).find(|word| !word.is_empty());
        visible += &stretch.replace("&amp;", "&    ");
        visible.extend(tag.chars().map(|_| if matches!(name, Some("a" | "img")) { ' ' } else { '\n' }));
    }
    Document::new("", visible).tokens_to_keep()
}
