use std::ops::Range;

/// How the rows of a `[tokens, features]` matrix divide into sequences, which follow one another with no padding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ragged {
    ends: Vec<usize>,
}

impl Ragged {
    /// A batch of sequences with these lengths. Length 0 and an empty batch are valid.
    pub fn new(lengths: impl IntoIterator<Item = usize>) -> Self {
        let mut ragged = Self::default();
        lengths.into_iter().for_each(|length| ragged.push(length));
        ragged
    }

    /// Appends a sequence.
    pub fn push(&mut self, length: usize) {
        self.ends.push(self.tokens() + length);
    }

    /// Empties the batch and keeps its memory.
    pub fn clear(&mut self) {
        self.ends.clear();
    }

    /// The number of sequences.
    #[inline]
    pub fn sequences(&self) -> usize {
        self.ends.len()
    }

    /// The number of rows in all sequences together.
    #[inline]
    pub fn tokens(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    /// The rows of one sequence.
    #[inline]
    pub fn range(&self, sequence: usize) -> Range<usize> {
        sequence.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[sequence]
    }

    /// The rows of each sequence.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        (0..self.sequences()).map(|sequence| self.range(sequence))
    }
}
