//! One page with no script and no outside resource.
//!
//! The text is cut wherever a trigger starts or ends. Each stretch is wrapped in a `<mark>` for every trigger over it,
//! which underlines it in a lane of its own. Type names are drawn by CSS, so copying a passage gives only its text.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use quick_xml::escape::escape;

use super::WriteSummary;
use crate::span::IndexedText;
use crate::wording::{counted, excerpt};
use crate::{Document, Event, Span};

const HEAD: &str = include_str!("head.html");
/// A trigger that finds all lanes taken has its name only.
const LANES: usize = 4;

/// The page so far. Its legend is written last, and shown first.
#[derive(Default)]
pub(super) struct Page {
    is_begun: bool,
    kinds: BTreeMap<String, Kind>,
}

struct Kind {
    /// In the order of appearance. It gives the class and the colour.
    number: usize,
    events: usize,
}

/// One continuous piece of a trigger.
struct Piece<'a> {
    span: Span,
    event: &'a Event,
    index: usize,
    class: usize,
}

impl Page {
    pub fn add(&mut self, out: &mut dyn Write, document: &Document) -> io::Result<()> {
        self.begin(out)?;
        let (id, events) = (escape(&document.id), counted(document.events.len(), "event"));
        write!(out, "<article><h2><bdi>{id}</bdi><small>{events}</small></h2><div class=\"text\" dir=\"auto\">")?;
        write_text(out, &IndexedText::new(&document.text), &self.pieces(document))?;
        writeln!(out, "</div></article>")
    }

    pub fn finish(&mut self, out: &mut dyn Write, summary: &WriteSummary) -> io::Result<()> {
        self.begin(out)?;
        writeln!(out, "</main>\n<header><h1>Events<small>{summary}</small></h1><nav>")?;
        for (kind, Kind { number, events }) in &self.kinds {
            let kind = escape(kind);
            writeln!(
                out,
                r#"<label class="t{number}"><input type="checkbox" id="t{number}" checked>{kind} <b>{events}</b></label>"#
            )?;
        }
        writeln!(out, "</nav></header>\n<style>")?;
        for number in 0..self.kinds.len() {
            // Steps of the golden angle keep any number of hues apart.
            let hue = (25 + 137 * number) % 360;
            writeln!(out, ".t{number} {{ --hue: {hue}; --on: 1; --shown: inline }}")?;
            writeln!(out, "body:has(#t{number}:not(:checked)) .t{number} {{ --on: 0; --shown: none }}")?;
        }
        writeln!(out, "</style>\n</body>\n</html>")
    }

    fn begin(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if std::mem::replace(&mut self.is_begun, true) { Ok(()) } else { out.write_all(HEAD.as_bytes()) }
    }

    /// The pieces of all triggers, by their starts and with the longer first.
    fn pieces<'a>(&mut self, document: &'a Document) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        for event in &document.events {
            let number = self.kinds.len();
            let kind = self.kinds.entry(event.kind.clone()).or_insert(Kind { number, events: 0 });
            kind.events += 1;
            let class = kind.number;
            pieces.extend(event.pieces().iter().enumerate().map(|(index, &span)| Piece { span, event, index, class }));
        }
        pieces.sort_by_key(|piece| (piece.span.start, Reverse(piece.span.end)));
        pieces
    }
}

fn write_text(out: &mut dyn Write, text: &IndexedText, pieces: &[Piece]) -> io::Result<()> {
    let mut cuts: Vec<_> =
        pieces.iter().flat_map(|piece| [piece.span.start, piece.span.end]).chain([0, text.len()]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let mut by_end: Vec<_> = pieces.iter().collect();
    by_end.sort_by_key(|piece| (piece.span.end, Reverse(piece.span.start)));
    let (mut starting, mut ending) = (pieces.iter().peekable(), by_end.into_iter().peekable());
    let mut lanes: [Option<&Piece>; LANES] = [None; LANES];
    for stretch in cuts.windows(2).map(|pair| Span::new(pair[0], pair[1])) {
        lanes = lanes.map(|lane| lane.filter(|piece| piece.span.end > stretch.start));
        while let Some(piece) = starting.next_if(|piece| piece.span.start == stretch.start) {
            if let Some(lane) = lanes.iter_mut().find(|lane| lane.is_none()) {
                *lane = Some(piece);
            }
        }
        for (lane, piece) in lanes.iter().enumerate().filter_map(|(lane, piece)| Some((lane, (*piece)?))) {
            write!(out, r#"<mark class="t{} lane{lane}">"#, piece.class)?;
        }
        write!(
            out,
            "{}{}",
            escape(text.get(stretch).unwrap_or_default()),
            "</mark>".repeat(lanes.iter().flatten().count())
        )?;
        while let Some(piece) = ending.next_if(|piece| piece.span.end == stretch.end) {
            write_name(out, text, piece)?;
        }
    }
    Ok(())
}

/// The type after a piece, with `1/2` and `2/2` for the pieces of one trigger. Its tooltip has the rest.
fn write_name(out: &mut dyn Write, text: &IndexedText, Piece { event, index, class, .. }: &Piece) -> io::Result<()> {
    let part =
        if event.fragments.is_empty() { String::new() } else { format!(" {}/{}", index + 1, event.fragments.len()) };
    let score = event.score.map(|score| format!(", score {score:.2}")).unwrap_or_default();
    let tooltip = format!("{} at {}{score}", excerpt(&text.quote(event.pieces()).unwrap_or_default()), event.span);
    write!(
        out,
        r#"<span class="name t{class}" data-type="{}{part}" title="{}"></span>"#,
        escape(&event.kind),
        escape(&tooltip)
    )
}
