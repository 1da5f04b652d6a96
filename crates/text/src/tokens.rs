//! The rule-based tokeniser.
//!
//! Words split at all punctuation, hyphens and slashes included: a trigger is often half of a compound
//! (`VEGF-induced`), and word vectors are trained on text that is split the same way. Only numbers, web and mail
//! addresses, and names like `O'Brien` stay whole. Every rule looks a bounded way ahead, so the time is linear.

use unicode_segmentation::UnicodeSegmentation;

use crate::{Span, Token};

const APOSTROPHES: [char; 2] = ['\'', '’'];
const CLITICS: [&str; 6] = ["s", "re", "ve", "ll", "d", "m"];
const URL_STARTS: [&str; 4] = ["http://", "https://", "ftp://", "www."];
/// The longest half of a mail address that is looked for.
const MAX_MAIL_PART: usize = 64;

/// The tokens of `text`, in order. Together they cover all of it but white space and invisible characters.
///
/// ```
/// let tokens: Vec<_> = nuggets_text::tokenize("Acme's zero-day didn't cost $3.5m.").map(|token| token.text).collect();
/// assert_eq!(tokens, ["Acme", "'s", "zero", "-", "day", "did", "n't", "cost", "$", "3.5m", "."]);
/// ```
pub fn tokenize(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut rest, mut position, mut after_word) = (text, 0, false);
    std::iter::from_fn(move || {
        let (gap, visible) = rest.split_at(rest.find(|c| !is_blank(c))?);
        let clitic = clitic_length(visible).filter(|_| after_word && gap.is_empty());
        let (text, following) = visible.split_at(clitic.unwrap_or_else(|| token_length(visible)));
        let start = position + gap.chars().count();
        position = start + text.chars().count();
        after_word = is_word(text);
        rest = following;
        Some(Token { text, span: Span::new(start, position), part_of_speech: None })
    })
}

/// Whether a token is more than punctuation.
pub fn is_word(token: &str) -> bool {
    token.contains(char::is_alphanumeric)
}

/// Whether any common reader of lines would end one here.
pub(crate) fn is_line_break(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{1c}'..='\u{1e}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// Whether a character is in no token.
pub(crate) fn is_blank(c: char) -> bool {
    c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}')
}

/// The length in bytes, as for all lengths below, of the token that `text` starts with.
fn token_length(text: &str) -> usize {
    match text.chars().next() {
        Some(c) if c.is_alphanumeric() => {
            url_length(text).or_else(|| mail_length(text)).unwrap_or_else(|| word_length(text))
        }
        Some(mark @ ('.' | '-' | '!' | '?' | '*' | '=' | '_')) => text.len() - text.trim_start_matches(mark).len(),
        _ => grapheme_length(text),
    }
}

/// Keeps accents with their letters, and emoji whole.
fn grapheme_length(text: &str) -> usize {
    if text.bytes().take(2).all(|byte| byte.is_ascii()) {
        return 1;
    }
    let grapheme = text.graphemes(true).next().unwrap_or(text);
    grapheme.find(is_blank).unwrap_or(grapheme.len())
}

fn word_length(text: &str) -> usize {
    let mut length = grapheme_length(text);
    while continues_word(&text[..length], &text[length..]) {
        length += grapheme_length(&text[length..]);
    }
    length
}

fn continues_word(word: &str, rest: &str) -> bool {
    let mut following = rest.chars();
    match following.next() {
        Some('.' | ',' | ':') => word.ends_with(char::is_numeric) && following.next().is_some_and(char::is_numeric),
        Some('\'' | '’') => following.next().is_some_and(char::is_alphabetic) && clitic_length(rest).is_none(),
        Some('n' | 'N') => clitic_length(rest).is_none(),
        next => next.is_some_and(char::is_alphanumeric),
    }
}

/// `n't`, `'s` and their kin.
fn clitic_length(text: &str) -> Option<usize> {
    let rest = match text.strip_prefix(['n', 'N']) {
        Some(rest) => strip_prefix_in_any_case(rest.strip_prefix(APOSTROPHES)?, "t")?,
        None => {
            let rest = text.strip_prefix(APOSTROPHES)?;
            CLITICS.iter().find_map(|clitic| strip_prefix_in_any_case(rest, clitic))?
        }
    };
    (!rest.starts_with(char::is_alphanumeric)).then_some(text.len() - rest.len())
}

fn url_length(text: &str) -> Option<usize> {
    let rest = URL_STARTS.iter().find_map(|start| strip_prefix_in_any_case(text, start))?;
    let end = rest.find(|c: char| !c.is_ascii_graphic() && !c.is_alphanumeric() || "\"<>".contains(c));
    let address = rest[..end.unwrap_or(rest.len())].trim_end_matches(|c: char| c != '/' && !c.is_alphanumeric());
    (!address.is_empty()).then_some(text.len() - rest.len() + address.len())
}

fn mail_length(text: &str) -> Option<usize> {
    fn part(text: &str) -> &str {
        let allowed = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'+' | b'-');
        &text[..text.bytes().take(MAX_MAIL_PART).take_while(allowed).count()]
    }
    let name = part(text);
    let host = part(text[name.len()..].strip_prefix('@')?).trim_end_matches(['.', '-']);
    host.contains('.').then_some(name.len() + 1 + host.len())
}

fn strip_prefix_in_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}
