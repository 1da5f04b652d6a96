//! The rule-based sentence splitter.
//!
//! A sentence ends at final punctuation, at a blank line, or at a line break that is not mere wrapping.

use std::ops::RangeInclusive;

use crate::Token;
use crate::english::{is_abbreviation, is_stop_word, is_title};
use crate::tokens::{is_word, tokenize};

/// Longer sentences are cut, after a comma or the like where there is one. This bounds a model's memory.
pub const MAX_SENTENCE_TOKENS: usize = 250;

/// The widths that people and programs wrap text at.
const WRAP_WIDTHS: RangeInclusive<usize> = 40..=132;

pub(crate) fn split(text: &str) -> Vec<Vec<Token<'_>>> {
    let tokens: Vec<_> = tokenize(text).collect();
    let mut starts: Vec<_> =
        (1..tokens.len()).filter(|&next| follows_final_mark(&tokens[..next], &tokens[next])).collect();
    starts.extend(starts_by_layout(text, &tokens));
    starts.extend([0, tokens.len()]);
    starts.sort_unstable();
    starts.dedup();
    let mut sentences: Vec<Vec<_>> = Vec::new();
    for sentence in starts.windows(2).map(|bounds| &tokens[bounds[0]..bounds[1]]) {
        match sentences.last_mut() {
            // Stray punctuation is no sentence of its own.
            Some(previous) if !sentence.iter().any(|token| is_word(token.text)) => previous.extend(sentence),
            _ => sentences.push(sentence.to_vec()),
        }
    }
    sentences
}

/// Drops empty sentences and cuts overlong ones.
pub(crate) fn cut_to_limit<'a>(sentences: impl IntoIterator<Item = Vec<Token<'a>>>) -> Vec<Vec<Token<'a>>> {
    let mut pieces = Vec::new();
    for mut sentence in sentences.into_iter().filter(|sentence| !sentence.is_empty()) {
        let mut start = 0;
        while sentence.len() - start > MAX_SENTENCE_TOKENS {
            let pause = (MAX_SENTENCE_TOKENS / 2..MAX_SENTENCE_TOKENS)
                .rfind(|index| matches!(sentence[start + index].text, "," | ";" | ":" | "."));
            let end = start + pause.map_or(MAX_SENTENCE_TOKENS, |index| index + 1);
            pieces.push(sentence[start..end].to_vec());
            start = end;
        }
        sentence.drain(..start);
        pieces.push(sentence);
    }
    pieces
}

/// Whether the punctuation at the end of `before` closes a sentence, given the token after it.
fn follows_final_mark(before: &[Token], next: &Token) -> bool {
    let closes = |pair: &&[Token]| touch(&pair[0], &pair[1]) && is_closer(pair[1].text);
    let closers = before.windows(2).rev().take(3).take_while(closes).count();
    let [.., word, mark] = &before[..before.len() - closers] else { return false };
    if !mark.text.starts_with(['.', '!', '?', '…']) || matches!(next.text, "," | ";" | ":" | "." | ")" | "]" | "”")
    {
        return false;
    }
    let is_period = mark.text == ".";
    if touch(&before[before.len() - 1], next) {
        // Scraped text loses spaces, as in "was stolen.The bank".
        return is_period && word.text.len() > 1 && next.text.len() > 1 && is_typical_opener(next.text);
    }
    if is_period && closers == 0 {
        if is_title(word.text) {
            return false;
        }
        if is_abbreviation(word.text) || is_initial(word.text) {
            return next.text.len() > 1 && is_typical_opener(next.text);
        }
        // A short word before a lower-case one is probably an abbreviation that we do not know.
        return !(is_lower_case(next.text) && word.text.len() <= 4 && is_word(word.text));
    }
    !is_lower_case(next.text)
}

fn touch(left: &Token, right: &Token) -> bool {
    left.span.end == right.span.start
}

fn is_closer(token: &str) -> bool {
    matches!(token, "\"" | "'" | "”" | "’" | "»" | ")" | "]")
}

fn is_initial(token: &str) -> bool {
    token.chars().count() == 1 && token.starts_with(char::is_alphabetic)
}

fn is_lower_case(token: &str) -> bool {
    token.chars().all(char::is_lowercase)
}

/// `The`, `However` and so on: words whose capital cannot come from a name.
fn is_typical_opener(token: &str) -> bool {
    let mut letters = token.chars();
    letters.next().is_some_and(char::is_uppercase)
        && is_lower_case(letters.as_str())
        && is_stop_word(&token.to_lowercase())
}

/// The indices of the tokens that start a paragraph, a list item or the line after a headline.
fn starts_by_layout(text: &str, tokens: &[Token]) -> Vec<usize> {
    let mut starts = Vec::new();
    let (mut previous, mut first, mut line_end): (&[Token], _, _) = (&[], 0, 0);
    for line in lines_with_endings(text) {
        line_end += line.chars().count();
        let length = tokens[first..].iter().take_while(|token| token.span.start < line_end).count();
        let current = &tokens[first..first + length];
        if !is_wrapped(previous, current) {
            starts.push(first);
        }
        (previous, first) = (current, first + length);
    }
    starts
}

fn lines_with_endings(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' })
}

/// Whether `line` runs on into `next_line`.
fn is_wrapped(line: &[Token], next_line: &[Token]) -> bool {
    let (Some(last), Some(next)) = (line.last(), next_line.first()) else { return false };
    if matches!(next.text, "-" | "*" | "•" | "#") {
        return false;
    }
    if is_lower_case(next.text) || matches!(last.text, "," | "-") || is_stop_word(last.text) {
        return true;
    }
    let width = |line: &[Token]| line[line.len() - 1].span.end - line[0].span.start;
    let margin = width(line).max(width(next_line));
    let is_full = 5 * (width(line) + next.span.len()) >= 4 * margin;
    WRAP_WIDTHS.contains(&margin) && is_full && !is_typical_opener(next.text)
}
