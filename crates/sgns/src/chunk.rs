use std::ops::Range;

use nuggets_core::{Ragged, Result, require};

/// Consecutive documents of a corpus, as word ids.
///
/// A document may go on in the next chunk. All its words are trained, but no window reaches across the join.
#[derive(Clone, Copy, Debug)]
pub struct Chunk<'a> {
    /// The words of all the documents.
    pub words: &'a [u32],
    /// Where each document lies in `words`.
    pub documents: &'a Ragged,
    /// The number, in the whole corpus, of the first document.
    pub first_document: usize,
}

impl<'a> Chunk<'a> {
    /// A whole corpus.
    pub fn new(words: &'a [u32], documents: &'a Ragged) -> Self {
        Self { words, documents, first_document: 0 }
    }

    /// Fails unless the documents cover the words, and every id is inside a vocabulary of this size.
    #[doc(hidden)]
    pub fn validate(&self, vocabulary: usize) -> Result<()> {
        let (covered, given) = (self.documents.tokens(), self.words.len());
        require!(covered == given, "the documents' lengths add up to {covered}, but there are {given} words");
        if let Some(id) = self.words.iter().copied().max() {
            require!((id as usize) < vocabulary, "word id {id} is outside the vocabulary of {vocabulary} words");
        }
        Ok(())
    }

    /// The documents, cut into runs of at most `longest` words: the index of each run's document, and its range.
    #[doc(hidden)]
    pub fn pieces(self, longest: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.documents.ranges().enumerate().flat_map(move |(document, Range { start, end })| {
            (start..end).step_by(longest).map(move |start| (document, start..start + longest.min(end - start)))
        })
    }

    /// The documents that overlap some of the words: the number of each in the corpus, and its range.
    pub(crate) fn documents_in(self, part: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let all = self.documents.sequences();
        let (mut first, mut last) = (0, all);
        while first < last {
            let middle = first.midpoint(last);
            if self.documents.range(middle).end <= part.start {
                first = middle + 1;
            } else {
                last = middle;
            }
        }
        (first..all)
            .map(move |index| (self.first_document + index, self.documents.range(index)))
            .take_while(move |(_, range)| range.start < part.end)
    }
}
