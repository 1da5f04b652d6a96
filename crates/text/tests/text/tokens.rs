//! The tokeniser, the sentence splitter and the vocabulary.

use nuggets_text::{Document, MAX_SENTENCE_TOKENS, Span, Vocabulary, WordCounts, tokenize};
use proptest::prelude::*;

use crate::support::seeded;

#[test]
fn tokens_split_at_punctuation_but_keep_numbers_and_addresses() {
    for (text, expected) in [
        ("IL-2-induced and/or (up)regulated", "IL - 2 - induced and / or ( up ) regulated"),
        ("O'Brien’s staff DIDN'T go, they're 'sick'", "O'Brien ’s staff DID N'T go , they 're ' sick '"),
        ("1,200.50 at 10:30, in 2019.", "1,200.50 at 10:30 , in 2019 ."),
        (
            "(see https://example.org/a-b?c=1), ann.lee@example.org.",
            "( see https://example.org/a-b?c=1 ) , ann.lee@example.org .",
        ),
        ("Well... no--never", "Well ... no -- never"),
        ("cafe\u{301}s\u{a0}open👩‍🔬now\u{200b}", "cafe\u{301}s open 👩‍🔬 now"),
    ] {
        assert_eq!(tokenize(text).map(|token| token.text).collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn sentences_end_where_a_reader_would_end_them() {
    // `|` marks the start of each sentence after the first.
    for marked in [
        "Dr. Lee met J. K. Ames on Jan. 5 at 3 p.m. in St. Louis. |They talked.",
        "It reached the U.S. Senate. |It left the U.S. |The rest is known.",
        "\"Stop!\" she said. |\"We are done.\" |He left (at last.) |Why? |Nobody knows. \"",
        "It grew in E. coli, e.g. strain 5. |p53 was absent.",
        "the files were stolen. |nobody noticed.",
        "Files were stolen.|The group used Linux.Mirai for it.",
        "Bank robbed in Leeds\n|Two men entered the branch on Monday and left with the contents of its safe.",
        "Two men entered the branch on Monday morning and met\nInspector Ames, who had been waiting there for\nhours.",
        "a title\r\n\r\n|and a paragraph\r\n|- one item\r\n|- another",
        "Title\r\r|text",
    ] {
        let document = Document::new("", marked.replace('|', ""));
        let whole =
            |tokens: &Vec<nuggets_text::Token>| Span::new(tokens[0].span.start, tokens.last().unwrap().span.end);
        let sentences: Vec<_> = document.sentences().iter().map(|tokens| document.slice(whole(tokens))).collect();
        assert_eq!(sentences, marked.split('|').map(str::trim).collect::<Vec<_>>());
    }
}

#[test]
fn long_sentences_are_cut_at_a_pause_or_at_the_limit() {
    let lengths = |text: String| Document::new("", text).sentences().iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(lengths(format!("{0}, {0}", "word ".repeat(200))), [201, 200]);
    assert_eq!(lengths("wörd-".repeat(100_000)), vec![MAX_SENTENCE_TOKENS; 800]);
}

#[test]
fn slices_count_code_points_and_stop_at_the_end() {
    let document = Document::new("", "né 🙂 ici");
    assert_eq!(
        [(3, 4), (5, 99), (99, 100)].map(|(start, end)| document.slice(Span::new(start, end))),
        ["🙂", "ici", ""]
    );
}

#[test]
fn vocabularies_order_by_count_then_spelling() {
    let mut counts = WordCounts::new();
    "pear fig pear apple fig pear apple rare".split(' ').for_each(|word| counts.add(word));
    let vocabulary = counts.to_vocabulary(2);
    assert_eq!(vocabulary, Vocabulary::from_counts([("pear", 3), ("apple", 1), ("fig", 2), ("apple", 1)]));
    assert_eq!((vocabulary.id("fig"), vocabulary.id("rare"), vocabulary.word(1)), (Some(2), None, "apple"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn sentences_cover_all_visible_text_once(text in "([a-cnt'’\".,!@/ \r\n1é\u{301}🙂-]|The|www\\.|http://){0,60}") {
        let document = Document::new("", &text);
        let sentences = document.sentences();
        prop_assert!(sentences.iter().all(|sentence| !sentence.is_empty()));
        let tokens = sentences.concat();
        prop_assert!(tokens.iter().all(|token| !token.text.is_empty() && document.slice(token.span) == token.text));
        let joined: String = tokens.iter().map(|token| token.text).collect();
        prop_assert_eq!(joined, text.split_whitespace().collect::<String>());
    }
}
