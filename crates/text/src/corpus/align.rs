//! Placing labels in their text.
//!
//! A label gives both offsets and the words found there, and in real corpora the two disagree. Either the tool that
//! wrote it counted in other units, which moves labels far but predictably, or the text was edited a little.

use std::cell::OnceCell;

use super::ReadSummary;
use crate::limits::{MAX_FRAGMENTS, MAX_TRIGGER_LENGTH};
use crate::span::{IndexedText, hull};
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

impl Label<'_> {
    /// The label's event. With no text to check them against, its offsets are taken as they are.
    pub fn into_event(self, aligner: Option<&Aligner>, summary: &mut ReadSummary) -> Result<Event, String> {
        if let Some(aligner) = aligner {
            return aligner.place(self, summary);
        }
        self.check()?;
        match self.pieces.iter().find(|piece| piece.is_empty()) {
            Some(piece) => Err(format!("the span {piece} is empty")),
            None => Ok(Event::of_pieces(self.pieces, self.kind.trim())),
        }
    }

    fn check(&self) -> Result<(), String> {
        let span = hull(&self.pieces);
        if self.kind.trim().is_empty() {
            Err("an event has no type".into())
        } else if let Some(piece) = self.pieces.iter().find(|piece| piece.end < piece.start) {
            Err(format!("the span {piece} ends before it starts"))
        } else if span.len() > MAX_TRIGGER_LENGTH {
            Err(format!("the span {span} is longer than the limit of {MAX_TRIGGER_LENGTH} code points"))
        } else if self.pieces.len() > MAX_FRAGMENTS {
            Err(format!("a trigger has more than the limit of {MAX_FRAGMENTS} fragments"))
        } else {
            Ok(())
        }
    }
}

/// Turns the labels of one text into events.
pub(super) struct Aligner<'a> {
    text: IndexedText<'a>,
    rulers: OnceCell<Vec<Ruler>>,
}

impl<'a> Aligner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text: IndexedText::new(text), rulers: OnceCell::new() }
    }

    pub fn text(&self) -> &IndexedText<'a> {
        &self.text
    }

    /// The event of a label, or why it has no place in the text.
    pub fn place(&self, label: Label, summary: &mut ReadSummary) -> Result<Event, String> {
        label.check()?;
        let Label { pieces: stated, kind, quote } = label;
        let quote = quote.filter(|quote| !quote.is_empty());
        let found = match quote {
            Some(quote) if !self.holds(&stated, quote) => {
                self.recount(&stated, quote).or_else(|| self.search(&stated, quote))
            }
            _ => Some(stated.clone()),
        };
        let trimmed: Option<Vec<_>> =
            found.and_then(|pieces| pieces.into_iter().map(|piece| self.text.trim(piece)).collect());
        let pieces = trimmed.ok_or_else(|| self.explain(&stated, quote))?;
        summary.realigned += usize::from(pieces != stated);
        Ok(Event::of_pieces(pieces, kind.trim()))
    }

    /// Whether the text at `pieces` is `quote`, however each is spaced.
    fn holds(&self, pieces: &[Span], quote: &str) -> bool {
        let is_quote = |text: String| text.split_whitespace().eq(quote.split_whitespace());
        self.text.quote(pieces).is_some_and(is_quote) || self.text.quote(&[hull(pieces)]).is_some_and(is_quote)
    }

    /// Reads the offsets in other units. All the units that find the quote must agree.
    fn recount(&self, stated: &[Span], quote: &str) -> Option<Vec<Span>> {
        let readings = self.rulers.get_or_init(|| Ruler::all(self.text.as_str())).iter().map(|ruler| {
            let locate = |offset| ruler.locate(&self.text, offset);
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
            piece.end = piece.start.checked_add(quote.trim().chars().take(MAX_TRIGGER_LENGTH).count())?;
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

/// A way of counting offsets.
struct Ruler {
    unit: fn(char) -> usize,
    carriage_return: usize,
    line_feed: usize,
    /// The offset that it gives to every [`IndexedText::STRIDE`]th code point.
    marks: Vec<usize>,
}

impl Ruler {
    /// Code points, UTF-16 units and UTF-8 bytes, each with line ends as they are, as one character and as two.
    fn all(text: &str) -> Vec<Self> {
        let units: [fn(char) -> usize; 3] = [|_| 1, char::len_utf16, char::len_utf8];
        let ruler = |unit, (carriage_return, line_feed)| {
            let ruler = Self { unit, carriage_return, line_feed, marks: Vec::new() };
            Self { marks: ruler.offsets(text, 0).step_by(IndexedText::STRIDE).collect(), ..ruler }
        };
        units.into_iter().flat_map(|unit| [(1, 1), (0, 1), (0, 2)].map(|line_end| ruler(unit, line_end))).collect()
    }

    /// The offset of each code point of `text` and of its end, counting from `first`.
    fn offsets(&self, text: &str, first: usize) -> impl Iterator<Item = usize> {
        let ends = text.chars().scan(first, |offset, c| {
            *offset += match c {
                '\r' => self.carriage_return,
                '\n' => self.line_feed,
                _ => (self.unit)(c),
            };
            Some(*offset)
        });
        std::iter::once(first).chain(ends)
    }

    /// The first code point at or after `offset`.
    fn locate(&self, text: &IndexedText, offset: usize) -> usize {
        let mark = self.marks.partition_point(|&mark| mark < offset).saturating_sub(1);
        let start = mark * IndexedText::STRIDE;
        let rest = text.get(Span::new(start, text.len())).unwrap_or_default();
        start + self.offsets(rest, self.marks[mark]).take_while(|&other| other < offset).count()
    }
}
