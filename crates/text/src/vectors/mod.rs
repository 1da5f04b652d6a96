//! Word and document vectors, in the files that other tools use.

mod read;
mod write;

use std::fmt;
use std::path::Path;

use ndarray::{Array2, ArrayView1};

use crate::input::extension;
use crate::wording::{counted, excerpt, write_nonzero};
use crate::{Error, Output, Result, Vocabulary};

/// The most dimensions that a vector file may have.
const MAX_DIMENSIONS: usize = 1 << 16;
/// The most bytes that a word may have.
const MAX_WORD_BYTES: usize = 1 << 16;

/// A vector for each word of a vocabulary.
#[derive(Clone, Debug, PartialEq)]
pub struct Vectors {
    /// The words, or document ids. Vector files hold no counts, so each word that is read counts 1.
    pub words: Vocabulary,
    /// `[words, dimensions]`: a row for each id.
    pub values: Array2<f32>,
}

impl Vectors {
    /// Reads a word2vec (binary or text), GloVe or fastText `.vec` file, gzipped or not, whatever its name.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::read_with_summary(path)?.0)
    }

    /// As [`read`](Self::read), with an account of the flaws that were put up with.
    pub fn read_with_summary(path: impl AsRef<Path>) -> Result<(Self, VectorSummary)> {
        read::read(path.as_ref())
    }

    /// Writes word2vec's binary format if the name ends in `.bin` or `.bin.gz`, and else its text format.
    ///
    /// Spaces, tabs and line breaks within a word become `_`, since they would end it.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_to(Output::create(path)?)
    }

    /// As [`write`](Self::write), to an output that was created before the work began. Commits it.
    pub fn write_to(&self, mut output: Output) -> Result<()> {
        write::write(self, &mut output)?;
        output.commit()
    }

    /// Fails as writing vectors for `words` to `path` would for the words' sake, before the work of making them.
    pub fn check_words(words: &Vocabulary, path: impl AsRef<Path>) -> Result<()> {
        write::check_words(words).map_err(|cause| Error::in_file(path.as_ref(), cause))
    }

    /// The length of each vector.
    pub fn dimensions(&self) -> usize {
        self.values.ncols()
    }

    /// The vector of `word`, if there is one.
    pub fn get(&self, word: &str) -> Option<ArrayView1<'_, f32>> {
        self.words.id(word).map(|id| self.values.row(id as usize))
    }
}

/// What reading a vector file found. It displays as one line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VectorSummary {
    /// Vectors kept.
    pub vectors: usize,
    /// The length of each.
    pub dimensions: usize,
    /// Records skipped because their word came earlier.
    pub repeated_words: usize,
    /// Words in which bytes that are not UTF-8 were replaced with U+FFFD.
    pub broken_words: usize,
    /// The count in the header, if the file holds another number of records.
    pub wrong_header_count: Option<u64>,
}

impl fmt::Display for VectorSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {}", counted(self.vectors, "vector"), counted(self.dimensions, "dimension"))?;
        write_nonzero(f, self.repeated_words, "repeated word", "skipped")?;
        write_nonzero(f, self.broken_words, "word", "with broken UTF-8")?;
        self.wrong_header_count.map_or(Ok(()), |count| write!(f, "; the header promises {count}"))
    }
}

fn has_binary_name(path: &Path) -> bool {
    extension(path) == "bin"
}

fn check_finite(word: &str, vector: &[f32]) -> Result<(), String> {
    // A loop that never stops early is vectorised.
    if vector.iter().fold(true, |all, value| all & value.is_finite()) {
        return Ok(());
    }
    let value = vector.iter().find(|value| !value.is_finite()).expect("the loop found one");
    Err(format!("the vector of {} holds {value}, which is not finite", excerpt(word)))
}
