use nuggets_core::{Array, Matrix, Result};

use crate::Dense;

/// Fills the unused places in a row of labels.
pub const NO_LABEL: u32 = u32::MAX;

/// A cross-entropy loss on logits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// One class a row.
    Softmax,
    /// Any number of classes a row, each a yes or no of its own.
    Sigmoid,
}

impl Loss {
    /// Adds the loss of all rows to the single element of `total`, and replaces `logits` by the gradient of the mean.
    ///
    /// A row of `labels` lists that row's classes: one for [`Softmax`](Self::Softmax), and for
    /// [`Sigmoid`](Self::Sigmoid) any number, padded with [`NO_LABEL`].
    pub fn differentiate<D: Dense>(
        self,
        device: &D,
        logits: &mut Matrix<D>,
        labels: &Array<D, u32>,
        total: &mut Matrix<D>,
    ) -> Result<()> {
        let places = if self == Self::Softmax { 1 } else { labels.columns() };
        labels.expect_shape("the array of labels", [logits.rows(), places])?;
        total.expect_shape("the total loss", [1, 1])?;
        device.cross_entropy(self, logits, labels, total)
    }
}
