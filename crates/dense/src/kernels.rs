use nuggets_core::{Array, Device, Matrix, Module, Result};

use crate::{AdamStep, Blend, Dropout, Groups, Linear, Loss, Mask, Moments, Rectify};

/// The dense kernels of a device. The types of this crate check shapes and size the results before they call these.
pub trait Dense: Device {
    /// A linear layer's packed weights and scratch space.
    type LinearCache: Default + Send;

    /// `output = input Wᵀ + b`. Repacks the weights first if the layer says that they are stale.
    fn linear(&self, layer: &mut Linear<Self>, input: &Matrix<Self>, output: &mut Matrix<Self>) -> Result<()>;

    /// Overwrites the layer's gradients, and the input's if it is wanted.
    fn linear_backward(
        &self,
        layer: &mut Linear<Self>,
        input: &Matrix<Self>,
        output_gradient: &Matrix<Self>,
        input_gradient: Option<&mut Matrix<Self>>,
    ) -> Result<()>;

    /// Each row of `target` gets the sum of its group of rows of `source`, added in the group's order.
    fn sum_rows(&self, sum: RowSum<Self>, source: &Matrix<Self>, target: &mut Matrix<Self>) -> Result<()>;

    /// Multiplies `values` by the dropout mask.
    fn dropout(&self, dropout: Dropout<Self>, values: &mut Matrix<Self>) -> Result<()>;

    /// The kernel of [`rectify`](crate::rectify).
    fn rectify(&self, operands: Rectify<Self>) -> Result<()>;

    /// Adds the loss of all rows to `total`, and replaces `logits` by the gradient of the mean loss.
    fn cross_entropy(
        &self,
        loss: Loss,
        logits: &mut Matrix<Self>,
        labels: &Array<Self, u32>,
        total: &mut Matrix<Self>,
    ) -> Result<()>;

    /// One Adam update of the rows that have a gradient, clipped by the norm of them all. Each parameter has moments.
    fn adam(&self, step: AdamStep, module: &mut impl Module<Self>, moments: &mut [Moments<Self>]) -> Result<()>;

    /// The kernel of [`blend`](crate::blend).
    fn blend(&self, operands: Blend<Self>) -> Result<()>;
}

/// Which rows and columns [`Dense::sum_rows`] reads and writes.
pub struct RowSum<'a, D: Device> {
    /// The source rows of each target row.
    pub groups: &'a Groups<D>,
    /// The first column read.
    pub source_column: usize,
    /// The first column written.
    pub target_column: usize,
    /// The number of columns.
    pub width: usize,
    /// Multiplies the rows that are read, by their keys.
    pub source_mask: Option<Mask<'a, D>>,
    /// Multiplies the sums, by theirs.
    pub target_mask: Option<Mask<'a, D>>,
    /// Whether to add to the target, or overwrite it.
    pub accumulate: bool,
}

impl<'a, D: Device> RowSum<'a, D> {
    /// Overwrites the first `width` columns, with no masks.
    pub(crate) fn new(groups: &'a Groups<D>, width: usize) -> Self {
        Self {
            groups,
            source_column: 0,
            target_column: 0,
            width,
            source_mask: None,
            target_mask: None,
            accumulate: false,
        }
    }
}
