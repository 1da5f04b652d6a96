//! The dense kernels on CUDA: launches of `kernels/dense.cu`. Each checks the shapes that its kernel relies on,
//! unless the type of its operands vouches for them.

#![allow(unsafe_code)]

mod adam;
mod linear;

use bytemuck::{Pod, Zeroable};
use nuggets_core::{Array, Matrix, Module, Result, require};
use nuggets_cuda::{Address, Argument, ByValue, Cuda, Grid, NvtxRange};
use nuggets_kernels::DENSE;

use crate::{AdamStep, Blend, Dense, Dropout, Linear, Loss, Mask, Moments, Rectify, RowSum};

type Values = Matrix<Cuda>;

/// The most blocks that share a loss. It does not depend on the GPU, so neither does the rounding.
const MAX_PARTS: usize = 1024;

/// `Mask` in the kernels.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct Draws {
    keys: Address,
    stream: u32,
    threshold: u32,
    first_column: u32,
    scale: f32,
}

impl Draws {
    fn new(mask: Option<Mask<Cuda>>, masked: &Values) -> Result<Self> {
        let Some(Mask { dropout, first_column }) = mask else { return Ok(Self::default()) };
        dropout.keys.expect_shape("the column of dropout keys", [masked.rows(), 1])?;
        let (stream, threshold, scale) = dropout.draws();
        Ok(Self { keys: dropout.keys.raw(), stream, threshold, first_column: first_column as u32, scale: scale as f32 })
    }
}

/// `Band` in the kernels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Band {
    first: Address,
    stride: usize,
    mask: Draws,
}

impl Dense for Cuda {
    type LinearCache = linear::Cache;

    fn linear(&self, layer: &mut Linear<Self>, input: &Values, output: &mut Values) -> Result<()> {
        let _range = NvtxRange::new(c"linear forward");
        linear::forward(self, layer, input, output)
    }

    fn linear_backward(
        &self,
        layer: &mut Linear<Self>,
        input: &Values,
        output_gradient: &Values,
        input_gradient: Option<&mut Values>,
    ) -> Result<()> {
        let _range = NvtxRange::new(c"linear backward");
        linear::backward(self, layer, input, output_gradient, input_gradient)
    }

    fn sum_rows(&self, sum: RowSum<Self>, source: &Values, target: &mut Values) -> Result<()> {
        let RowSum { groups, source_column, target_column, width, source_mask, target_mask, accumulate } = sum;
        let rows = target.rows();
        require!(rows == groups.bounds.rows().saturating_sub(1), "a lookup needs a group for each of {rows} rows");
        let band = |matrix: &Values, column, mask| -> Result<_> {
            require!(
                column + width <= matrix.columns(),
                "a lookup of {width} columns reaches past its source or its result"
            );
            let first = matrix.raw().offset::<f32>(column);
            Ok(ByValue(Band { first, stride: matrix.columns(), mask: Draws::new(mask, matrix)? }))
        };
        let (from, to) = (band(source, source_column, source_mask)?, band(target, target_column, target_mask)?);
        let arguments = (&groups.bounds, &groups.members, rows, width, from, to, accumulate);
        // SAFETY: each row has a group and the columns exist. Only `Gather` fills groups, and it checks the members.
        unsafe { self.launch(DENSE, "sum_rows", Grid::each(rows * width), arguments) }
    }

    fn dropout(&self, dropout: Dropout<Self>, values: &mut Values) -> Result<()> {
        let ([rows, columns], mask) = (values.shape(), Draws::new(Some(dropout.into()), values)?);
        // SAFETY: there is a key for each row.
        unsafe { self.launch(DENSE, "dropout", Grid::each(rows * columns), (values, rows, columns, ByValue(mask))) }
    }

    fn rectify(&self, Rectify { values, gate }: Rectify<Self>) -> Result<()> {
        let count = len(values);
        // SAFETY: both matrices have `count` elements.
        unsafe { self.launch(DENSE, "rectify", Grid::each(count), (values, count, gate)) }
    }

    fn cross_entropy(
        &self,
        loss: Loss,
        logits: &mut Values,
        labels: &Array<Self, u32>,
        total: &mut Values,
    ) -> Result<()> {
        let ([rows, classes], places) = (logits.shape(), labels.columns());
        labels.expect_shape("the array of labels", [rows, places])?;
        total.expect_shape("the total", [1, 1])?;
        let warps = if classes == 0 { 0 } else { rows };
        let (count, parts) = (warps.div_ceil(Grid::THREADS / 32).min(MAX_PARTS), self.scratch(MAX_PARTS)?);
        let arguments = (logits, rows, classes, labels, places, loss == Loss::Softmax, &*parts);
        // SAFETY: each row has logits and labels, and each block a part. Labels are never used as indices.
        unsafe {
            self.launch(DENSE, "cross_entropy", Grid::blocks([count, 1, 1]), arguments)?;
            self.launch(DENSE, "add_parts", Grid::blocks([1, 1, 1]), (&*parts, count, total))
        }
    }

    fn adam(&self, step: AdamStep, module: &mut impl Module<Self>, moments: &mut [Moments<Self>]) -> Result<()> {
        adam::step(self, step, module, moments)
    }

    fn blend(&self, Blend { target, source, share }: Blend<Self>) -> Result<()> {
        // SAFETY: both matrices have this many elements.
        unsafe { self.launch(DENSE, "blend", Grid::each(len(source)), (target, len(source), source, share as f32)) }
    }
}

fn len(values: &Values) -> usize {
    values.rows() * values.columns()
}
