//! Divides a chunk of any size into what one launch takes.

use std::ops::Range;

use nuggets_core::{Result, require};

use super::arguments::Piece;
use crate::Chunk;

/// The kernels count a document's words in 31 bits.
const LONGEST_DOCUMENT: usize = 1 << 30;

/// Calls `visit` with runs of whole documents, cut into pieces of at most `longest` words.
///
/// A run has at most `limit` words, unless it is a single document.
pub fn for_each_load(
    chunk: Chunk,
    longest: usize,
    limit: usize,
    mut visit: impl FnMut(Range<usize>, &[Piece]) -> Result<()>,
) -> Result<()> {
    require!(chunk.documents.sequences() <= u32::MAX as usize, "a chunk may have at most {} documents", u32::MAX);
    let (mut load, mut pieces) = (0..0, Vec::new());
    for (index, words) in chunk.pieces(longest) {
        let document = chunk.documents.range(index);
        require!(
            document.len() <= LONGEST_DOCUMENT,
            "divide documents of over {LONGEST_DOCUMENT} words between chunks"
        );
        if document.start > load.start && document.end - load.start > limit {
            visit(load, &pieces)?;
            load = document.clone();
            pieces.clear();
        }
        load.end = document.end;
        let [words, document] = [words, document].map(|run| [run.start, run.end].map(|at| (at - load.start) as u32));
        pieces.push(Piece { words, document, index: index as u32 });
    }
    if pieces.is_empty() { Ok(()) } else { visit(load, &pieces) }
}

#[cfg(test)]
mod tests {
    use nuggets_core::Ragged;

    use super::*;

    #[test]
    fn loads_hold_whole_documents_and_pieces_cover_them() {
        let (documents, mut found) = (Ragged::new([0, 2, 3, 0, 7, 1]), Vec::new());
        let collect = |load, pieces: &[Piece]| {
            found.extend(pieces.iter().map(|piece| (Range::clone(&load), piece.index, piece.document, piece.words)));
            Ok(())
        };
        for_each_load(Chunk::new(&[0; 13], &documents), 4, 5, collect).unwrap();
        let expected = [
            (0..5, 1, [0, 2], [0, 2]),
            (0..5, 2, [2, 5], [2, 5]),
            (5..12, 4, [0, 7], [0, 4]),
            (5..12, 4, [0, 7], [4, 7]),
            (12..13, 5, [0, 1], [0, 1]),
        ];
        assert_eq!(found, expected);
    }
}
