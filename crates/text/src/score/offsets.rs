//! Comparing offsets across formats, which space one text in different ways.

use std::borrow::Cow;

use crate::tokens::is_blank;
use crate::wording::excerpt;
use crate::{Document, Event, Span};

/// The predicted events with offsets into the gold text, or how the two texts differ by more than their spacing.
pub(super) fn in_gold_text<'a>(gold: &Document, predicted: &'a Document) -> Result<Cow<'a, [Event]>, String> {
    // An empty text is that of a file with offsets only.
    if gold.text.is_empty() || predicted.text.is_empty() || gold.text == predicted.text {
        return Ok(predicted.events.as_slice().into());
    }
    let [ours, theirs] = [gold, predicted].map(|side| visible(&side.text).map(|(_, c)| c));
    if ours.eq(theirs) {
        return Ok(respaced(gold, predicted).into());
    }
    if is_tokens_of(gold, predicted) || is_tokens_of(predicted, gold) {
        return Ok(predicted.events.as_slice().into());
    }
    let shared = visible(&gold.text).zip(visible(&predicted.text)).take_while(|((_, a), (_, b))| a == b).last();
    let [gold_start, predicted_start] = shared.map_or([0, 0], |((a, _), (b, _))| [a + 1, b + 1]);
    let rest = |side: &Document, start| excerpt(side.slice(Span::new(start, start + 100)));
    let (gold_rest, predicted_rest) = (rest(gold, gold_start), rest(predicted, predicted_start));
    Err(format!("has two texts: from offset {gold_start}, gold has {gold_rest} and predicted has {predicted_rest}"))
}

/// Each character that a token could hold, with its offset.
fn visible(text: &str) -> impl Iterator<Item = (usize, char)> {
    text.chars().enumerate().filter(|&(_, c)| !is_blank(c))
}

fn respaced(gold: &Document, predicted: &Document) -> Vec<Event> {
    let [to, from] = [gold, predicted].map(|side| visible(&side.text).map(|(offset, _)| offset).collect::<Vec<_>>());
    let moved = |piece: &Span| {
        let [start, end] = [piece.start, piece.end].map(|bound| from.partition_point(|&offset| offset < bound));
        if start < end { Span::new(to[start], to[end - 1] + 1) } else { *piece }
    };
    predicted
        .events
        .iter()
        .map(|event| Event::of_pieces(event.pieces().iter().map(moved).collect(), &event.kind))
        .collect()
}

/// Whether `part` is the tokens of `whole`, each at its own offset. Columns made from ERE are, without its tags.
fn is_tokens_of(part: &Document, whole: &Document) -> bool {
    let sentences = whole.sentences();
    let characters = sentences.iter().flatten().flat_map(|token| (token.span.start..).zip(token.text.chars()));
    characters.filter(|&(_, c)| !is_blank(c)).eq(visible(&part.text))
}
