//! TAC KBP's `.tbf`: a mention a line, between lines that begin and end each document. It holds no text.

use std::collections::HashMap;

use super::ReadSummary;
use super::align::{Aligner, Label};
use crate::input::Input;
use crate::wording::excerpt;
use crate::{Document, Result, Span};

pub(crate) const BEGIN: &str = "#BeginOfDocument";
pub(crate) const END: &str = "#EndOfDocument";
/// What the official scorer takes for an attribute that nobody labelled.
pub(crate) const NO_REALIS: &str = "NOT_ANNOTATED";

pub(super) fn recognises(head: &str) -> bool {
    head.split(['\n', '\r'])
        .take_while(|line| line.starts_with('#') || line.trim().is_empty())
        .any(|line| line.starts_with(BEGIN))
}

/// The next document and its first line. With `texts`, it takes its text from there and its labels are checked.
pub(super) fn read(
    input: &mut Input,
    mut texts: Option<&mut HashMap<String, Document>>,
    summary: &mut ReadSummary,
) -> Result<Option<(Document, usize)>> {
    let Some(id) = next_id(input)? else { return Ok(None) };
    let first_line = input.line_number();
    let document = match &mut texts {
        Some(texts) => texts.remove(&id).ok_or_else(|| input.error(format!("no text has the id {}", excerpt(&id))))?,
        None => Document::new(id, ""),
    };
    let (aligner, mut events) = (texts.map(|_| Aligner::new(&document.text)), Vec::new());
    while let Some(line) = input.next_filled_line()?.filter(|line| !line.trim_start().starts_with(BEGIN)) {
        if line.trim_start().starts_with(END) {
            return Ok(Some((Document { events, ..document }, first_line)));
        }
        if !line.trim_start().starts_with(['#', '@']) {
            let event = parse_mention(&line).and_then(|(pieces, words, kind)| {
                Label { pieces, kind, quote: Some(&words) }.into_event(aligner.as_ref(), summary)
            });
            events.push(event.map_err(|cause| input.error(cause))?);
        }
    }
    Err(input.error(format!("the document {} has no {END}", excerpt(&document.id))))
}

fn next_id(input: &mut Input) -> Result<Option<String>> {
    while let Some(line) = input.next_filled_line()? {
        match line.trim().strip_prefix(BEGIN) {
            Some(id) => return Ok(Some(id.trim().into())),
            None if line.trim().starts_with('#') && !line.trim().starts_with(END) => {}
            None => return Err(input.error(format!("expected {BEGIN} and an id, found {}", excerpt(&line)))),
        }
    }
    Ok(None)
}

/// The spans, the words and the type.
fn parse_mention(line: &str) -> Result<(Vec<Span>, String, &str), String> {
    let fields = if line.trim().contains('\t') {
        let fields: Vec<_> = line.trim().split('\t').take(7).map(str::trim).collect();
        if let [_, _, _, spans, words, kind, _] = fields[..] { Some((spans, words.into(), kind)) } else { None }
    } else {
        // With spaces for tabs, only the realis shows where the words end.
        let fields: Vec<_> = line.split_whitespace().collect();
        let is_realis = |field: &&str| {
            ["actual", "generic", "other", NO_REALIS].iter().any(|name| name.eq_ignore_ascii_case(field))
        };
        let before = &fields[..fields.iter().rposition(is_realis).unwrap_or_default()];
        if let [_, _, _, spans, ref words @ .., kind] = *before { Some((spans, words.join(" "), kind)) } else { None }
    };
    let (spans, words, kind) =
        fields.ok_or("expected system, document, mention, span, text, type and realis, with tabs between")?;
    let span = |piece: &str| {
        let (start, end) = piece.split_once(',')?;
        Some(Span::new(start.trim().parse().ok()?, end.trim().parse().ok()?))
    };
    let pieces = spans.split(';').map(span).collect::<Option<_>>();
    let pieces =
        pieces.ok_or_else(|| format!("expected character offsets such as 4,8;13,16, found {}", excerpt(spans)))?;
    Ok((pieces, words, kind))
}
