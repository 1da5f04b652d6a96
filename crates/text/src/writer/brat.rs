//! A brat corpus: a text and an annotation file for each document, and the list of event types.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

use super::summary::count_renaming;
use super::{WriteSummary, quote_field};
use crate::input::extension;
use crate::output::OutputFolder;
use crate::span::IndexedText;
use crate::tokens::is_line_break;
use crate::{Document, Result, Span};

const SETTINGS: &str = "annotation.conf";
const SIGNATURE: &str = "# Written by nuggets.\n";
/// File systems allow 255, and an extension and a number must fit too.
const MAX_NAME_BYTES: usize = 200;

pub(super) struct Corpus {
    folder: OutputFolder,
    kinds: BTreeSet<String>,
}

impl Corpus {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self { folder: OutputFolder::create(path, is_earlier_output)?, kinds: BTreeSet::new() })
    }

    pub fn add(&mut self, document: &Document, summary: &mut WriteSummary) -> Result<()> {
        let mut name = file_name(&document.id);
        // Two ids may come to one name, if only because the file system ignores case.
        while !self.folder.add(&format!("{name}.txt"), &document.text)? {
            name += &format!("-{}", summary.documents + 1);
        }
        let name = count_renaming(&mut summary.renamed_documents, &document.id, name);
        let (text, mut lines) = (IndexedText::new(&document.text), String::new());
        for (number, event) in (1..).zip(&document.events) {
            let kind = event.kind.replace(|c: char| c.is_whitespace() || c.is_control() || c == ':', "_");
            let kind = count_renaming(&mut summary.renamed_labels, &event.kind, kind);
            let pieces: Vec<_> = event.pieces().iter().flat_map(|&piece| cut_at_line_breaks(&text, piece)).collect();
            let spans: Vec<_> = pieces.iter().map(|piece| format!("{} {}", piece.start, piece.end)).collect();
            let (spans, words) = (spans.join(";"), quote_field(&text, &pieces));
            lines += &format!("T{number}\t{kind} {spans}\t{words}\nE{number}\t{kind}:T{number}\n");
            if let Some(score) = event.score {
                lines += &format!("#{number}\tAnnotatorNotes E{number}\tscore {score}\n");
            }
            self.kinds.insert(kind);
        }
        self.folder.add(&format!("{name}.ann"), &lines).map(drop)
    }

    pub fn commit(self) -> Result<()> {
        let kinds: String = self.kinds.iter().flat_map(|kind| [kind, "\n"]).collect();
        self.folder
            .add(SETTINGS, &format!("{SIGNATURE}[entities]\n\n[relations]\n\n[events]\n{kinds}\n[attributes]\n"))?;
        self.folder.commit()
    }
}

/// A name that stays in its folder, is not hidden, and is allowed on every system.
fn file_name(id: &str) -> String {
    let is_unsafe = |(index, c): (usize, char)| c.is_control() || r#"/\:*?"<>|"#.contains(c) || index == 0 && c == '.';
    let kept = id.char_indices().take_while(|&(index, _)| index < MAX_NAME_BYTES);
    let name: String = kept.map(|place| if is_unsafe(place) { '_' } else { place.1 }).collect();
    if name.is_empty() { "_".into() } else { name }
}

/// brat wants each fragment on one line.
fn cut_at_line_breaks(text: &IndexedText, piece: Span) -> impl Iterator<Item = Span> {
    let mut start = piece.start;
    text.get(piece).unwrap_or_default().split(is_line_break).filter_map(move |line| {
        let span = Span::new(start, start + line.chars().count());
        start = span.end + 1;
        text.trim(span)
    })
}

/// Whether we wrote all of a folder. The settings are written last, so a newer file is someone's work.
fn is_earlier_output(folder: &Path) -> io::Result<bool> {
    let settings = folder.join(SETTINGS);
    if !fs::read_to_string(&settings).is_ok_and(|settings| settings.starts_with(SIGNATURE)) {
        return Ok(false);
    }
    let written = settings.metadata()?.modified()?;
    for entry in fs::read_dir(folder)? {
        let (metadata, path) = entry.and_then(|entry| Ok((entry.metadata()?, entry.path())))?;
        let is_paired = ["txt", "ann"].contains(&&*extension(&path))
            && ["txt", "ann"].iter().all(|end| path.with_extension(end).exists());
        if !(metadata.is_file() && metadata.modified()? <= written && (is_paired || path == settings)) {
            return Ok(false);
        }
    }
    Ok(true)
}
