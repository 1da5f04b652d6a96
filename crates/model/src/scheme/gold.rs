//! Labelled events as token ranges.

use std::collections::BTreeMap;
use std::ops::Range;

use nuggets_text::{Event, Span, Token};

/// A document's triggers, each with its sorted types. A discontinuous one counts from its start to its end.
pub struct Gold<'a>(BTreeMap<Span, Vec<&'a str>>);

/// A trigger in a sentence.
pub struct Nugget<'a> {
    pub tokens: Range<usize>,
    pub types: &'a [&'a str],
}

impl<'a> Gold<'a> {
    pub fn new(events: &'a [Event]) -> Self {
        let mut spans = BTreeMap::<_, Vec<_>>::new();
        for event in events {
            let types = spans.entry(event.span).or_default();
            if let Err(place) = types.binary_search(&event.kind.as_str()) {
                types.insert(place, &event.kind);
            }
        }
        Self(spans)
    }

    pub fn into_kinds(self) -> impl Iterator<Item = Vec<&'a str>> {
        self.0.into_values()
    }

    /// The triggers that start in a sentence, widened to whole tokens and cut at the sentence's end.
    pub fn nuggets(&self, sentence: &[Token]) -> Vec<Nugget<'_>> {
        let (Some(first), Some(last)) = (sentence.first(), sentence.last()) else { return Vec::new() };
        let inside = self.0.range(Span::new(first.span.start, first.span.start)..);
        let nuggets = inside.take_while(|(span, _)| span.start < last.span.end).map(|(span, types)| {
            let start = sentence.partition_point(|token| token.span.end <= span.start);
            Nugget { tokens: start..sentence.partition_point(|token| token.span.start < span.end), types }
        });
        nuggets.filter(|nugget| !nugget.tokens.is_empty()).collect()
    }
}
