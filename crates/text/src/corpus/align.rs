//! Placing labels in their text.
//!
//! A label gives both offsets and the words found there, and in real corpora the two disagree. Either the tool that
//! wrote it counted in other units, which moves labels far but predictably, or the text was edited a little.

use std::cell::OnceCell;

use super::ReadSummary;
use crate::span::IndexedText;
use crate::wording::excerpt;
use crate::{Event, Span};

/// How far, in code points, a label's words are looked for.
const SEARCH_RADIUS: isize = 64;

/// An event as a file states it.
pub(super) struct Label<'a> {
    pub pieces: Vec<Span>,
    pub kind: &'a str,
    /// The words that should stand at `pieces`.
    pub quote: Option<&'a str>,
}

/// Turns the labels of one text into events.
pub(super) struct Aligner<'a> {
    text: IndexedText<'a>,
    /// For each way of counting, the offset that it gives to each code point.
    rulers: OnceCell<Vec<Vec<usize>>>,
}

impl<'a> Aligner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: IndexedText::new(text), rulers: OnceCell::new() }
    }

    /// The event of a label, or why it has no place in the text.
    pub fn place(&self, label: Label, summary: &mut ReadSummary) -> Result<Event, String> {
        let Label { pieces: stated, kind, quote } = label;
        if kind.trim().is_empty() {
            return Err("an event has no type".into());
        }
        if let Some(piece) = stated.iter().find(|piece| piece.end < piece.start) {
            return Err(format!("the span {piece} ends before it starts"));
        }
        let found = match quote {
            Some(quote) if !self.holds(&stated, quote) => {
                self.recount(&stated, quote).or_else(|| self.search(&stated, quote))
            }
            _ => Some(stated.clone()),
        };
        let trimmed: Option<Vec<_>> =
            found.and_then(|pieces| pieces.into_iter().map(|piece| self.trim(piece)).collect());
        let mut pieces = trimmed.ok_or_else(|| self.explain(&stated, quote))?;
        summary.realigned += usize::from(pieces != stated);
        pieces.sort_unstable();
        let span = hull(&pieces);
        Ok(Event { fragments: if pieces.len() > 1 { pieces } else { Vec::new() }, ..Event::new(span, kind.trim()) })
    }

    /// Whether the text at `pieces` is `quote`, however each is spaced.
    fn holds(&self, pieces: &[Span], quote: &str) -> bool {
        let is_quote = |text: String| text.split_whitespace().eq(quote.split_whitespace());
        self.text.quote(pieces).is_some_and(is_quote) || self.text.quote(&[hull(pieces)]).is_some_and(is_quote)
    }

    /// Reads the offsets in other units. All the units that find the quote must agree.
    fn recount(&self, stated: &[Span], quote: &str) -> Option<Vec<Span>> {
        let readings = self.rulers.get_or_init(|| rulers(self.text.as_str())).iter().map(|ruler| {
            let locate = |offset| ruler.partition_point(|&mark| mark < offset);
            stated.iter().map(|piece| Span::new(locate(piece.start), locate(piece.end))).collect::<Vec<_>>()
        });
        let mut matches = readings.filter(|pieces| self.holds(pieces, quote));
        let first = matches.next()?;
        matches.all(|other| other == first).then_some(first)
    }

    /// Looks for the quote nearby. The nearest occurrence must be under half as far as the next.
    fn search(&self, stated: &[Span], quote: &str) -> Option<Vec<Span>> {
        let mut shape = stated.to_vec();
        if let [piece] = &mut shape[..] {
            piece.end = piece.start.checked_add(quote.trim().chars().count())?;
        }
        let shifted = |shift| -> Option<Vec<_>> {
            let shift = |piece: &Span| {
                Some(Span::new(piece.start.checked_add_signed(shift)?, piece.end.checked_add_signed(shift)?))
            };
            shape.iter().map(shift).collect()
        };
        let mut shifts: Vec<_> = (-SEARCH_RADIUS..=SEARCH_RADIUS)
            .filter(|&shift| shifted(shift).is_some_and(|pieces| self.holds(&pieces, quote)))
            .collect();
        shifts.sort_by_key(|shift| shift.abs());
        match shifts[..] {
            [nearest, next, ..] if 2 * nearest.abs() >= next.abs() => None,
            _ => shifted(*shifts.first()?),
        }
    }

    /// The piece without white space at its ends, unless nothing is left or it lies outside the text.
    fn trim(&self, piece: Span) -> Option<Span> {
        let text = self.text.get(piece)?;
        let start = piece.start + text.chars().take_while(|c| c.is_whitespace()).count();
        Some(Span::new(start, start + text.trim().chars().count())).filter(|span| !span.is_empty())
    }

    fn explain(&self, stated: &[Span], quote: Option<&str>) -> String {
        let span = hull(stated);
        match (self.text.quote(stated), quote) {
            (None, _) => format!("the span {span} is outside the text, which has {} code points", self.text.len()),
            (Some(found), Some(quote)) if !self.holds(stated, quote) => {
                format!(
                    "the span {span} holds {}, and {} is not at one clear place nearby",
                    excerpt(&found),
                    excerpt(quote)
                )
            }
            _ => format!("the span {span} is blank"),
        }
    }
}

fn hull(pieces: &[Span]) -> Span {
    pieces.iter().copied().reduce(|a, b| Span::new(a.start.min(b.start), a.end.max(b.end))).unwrap_or_default()
}

/// Code points, UTF-16 units and UTF-8 bytes, each with line ends as they are, as one character and as two.
fn rulers(text: &str) -> Vec<Vec<usize>> {
    let units: [fn(char) -> usize; 3] = [|_| 1, char::len_utf16, char::len_utf8];
    let line_ends = [(1, 1), (0, 1), (0, 2)];
    let ruler = |unit: fn(char) -> usize, (carriage_return, line_feed)| {
        let ends = text.chars().scan(0, |offset, c| {
            *offset += match c {
                '\r' => carriage_return,
                '\n' => line_feed,
                _ => unit(c),
            };
            Some(*offset)
        });
        std::iter::once(0).chain(ends).collect()
    };
    units.into_iter().flat_map(|unit| line_ends.map(|line_end| ruler(unit, line_end))).collect()
}
