//! The dense kernels on CUDA: launches of `kernels/dense.cu`. Each checks the shapes that its kernel relies on.

#![allow(unsafe_code)]

mod linear;

use bytemuck::{Pod, Zeroable};
use nuggets_core::{Array, Matrix, Parameter, Result, require};
use nuggets_cuda::{Argument, Buffer, ByValue, Cuda, Grid};
use nuggets_kernels::DENSE;

use crate::{AdamStep, Dense, Dropout, Linear, Loss, Moments, RowSum};

type Values = Matrix<Cuda>;

/// The most blocks that share a sum. It does not depend on the GPU, so neither does the rounding.
const MAX_PARTS: usize = 1024;

/// `Adam` in the kernels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Rates {
    mean_rate: f32,
    square_rate: f32,
    step_size: f32,
    epsilon: f32,
    max_norm: f32,
}

impl Dense for Cuda {
    type LinearCache = linear::Cache;

    fn linear(&self, layer: &mut Linear<Self>, input: &Values, output: &mut Values) -> Result<()> {
        linear::forward(self, layer, input, output)
    }

    fn linear_backward(
        &self,
        layer: &mut Linear<Self>,
        input: &Values,
        output_gradient: &Values,
        input_gradient: Option<&mut Values>,
    ) -> Result<()> {
        linear::backward(self, layer, input, output_gradient, input_gradient)
    }

    fn sum_rows(&self, sum: RowSum<Self>, source: &Values, target: &mut Values) -> Result<()> {
        let RowSum { groups, source_column, target_column, width, accumulate } = sum;
        let (rows, source_stride, target_stride) = (target.rows(), source.columns(), target.columns());
        require!(rows == groups.bounds.rows().saturating_sub(1), "a lookup needs a group for each of {rows} rows");
        let fits = source_column + width <= source_stride && target_column + width <= target_stride;
        require!(fits, "a lookup of {width} columns reaches past its source or its result");
        let (from, to) = (source.raw().offset::<f32>(source_column), target.raw().offset::<f32>(target_column));
        let arguments =
            (&groups.bounds, &groups.members, rows, width, from, source_stride, to, target_stride, accumulate);
        // SAFETY: each row has a group and the columns exist. Only `Gather` fills groups, and it checks the members.
        unsafe { self.launch(DENSE, "sum_rows", Grid::each(rows * width), arguments) }
    }

    fn dropout(&self, dropout: Dropout<Self>, values: &mut Values) -> Result<()> {
        let [rows, columns] = values.shape();
        dropout.keys.expect_shape("the column of dropout keys", [rows, 1])?;
        let (stream, threshold, scale) = dropout.draws();
        let arguments = (values, rows, columns, dropout.keys, stream, threshold, scale as f32);
        // SAFETY: there is a key for each row.
        unsafe { self.launch(DENSE, "dropout", Grid::each(rows * columns), arguments) }
    }

    fn rectify(&self, values: &mut Values, gate: Option<&Values>) -> Result<()> {
        gate.unwrap_or(values).expect_shape("the rectifier's gate", values.shape())?;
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
        let warps = if classes == 0 { 0 } else { rows };
        add_in_parts(self, warps.div_ceil(Grid::THREADS / 32), total, |grid, parts| {
            let arguments = (logits, rows, classes, labels, places, loss == Loss::Softmax, parts);
            // SAFETY: each row has logits and labels, and each block a part. Labels are never used as indices.
            unsafe { self.launch(DENSE, "cross_entropy", grid, arguments) }
        })
    }

    fn add_squares(&self, values: &Values, total: &mut Values) -> Result<()> {
        add_in_parts(self, len(values).div_ceil(8 * Grid::THREADS), total, |grid, parts| {
            // SAFETY: each block has a part.
            unsafe { self.launch(DENSE, "sum_squares", grid, (values, len(values), parts)) }
        })
    }

    fn adam(&self, step: AdamStep<Self>, parameter: &mut Parameter<Self>, moments: &mut Moments<Self>) -> Result<()> {
        let (Parameter { value, gradient, gradient_rows, .. }, Moments { mean, square }) = (parameter, moments);
        let (rows, columns) = (gradient_rows.as_ref().map_or(value.rows(), Array::rows), value.columns());
        gradient.expect_shape("a parameter's gradient", [rows, columns])?;
        mean.expect_shape("Adam's mean", value.shape())?;
        square.expect_shape("Adam's mean square", value.shape())?;
        step.squared_norm.expect_shape("the squared norm", [1, 1])?;

        let [mean_rate, square_rate] = step.settings.betas.map(|beta| (1.0 - beta) as f32);
        // Both bias corrections move into the step size and epsilon.
        let spread = step.corrections[1].sqrt();
        let rates = ByValue(Rates {
            mean_rate,
            square_rate,
            step_size: (step.settings.learning_rate * spread / step.corrections[0]) as f32,
            epsilon: (step.settings.epsilon * spread) as f32,
            max_norm: step.settings.max_norm as f32,
        });
        let (sparse, height) = (gradient_rows.as_ref(), value.rows());
        let arguments = (rates, step.squared_norm, gradient, rows, columns, sparse, height, value, mean, square);
        // SAFETY: the shapes agree, and the kernel skips a sparse row that lies past the parameter.
        unsafe { self.launch(DENSE, "adam", Grid::each(rows * columns), arguments) }
    }

    fn blend(&self, target: &mut Values, source: &Values, share: f64) -> Result<()> {
        source.expect_shape("the blended matrix", target.shape())?;
        // SAFETY: both matrices have this many elements.
        unsafe { self.launch(DENSE, "blend", Grid::each(len(source)), (target, len(source), source, share as f32)) }
    }
}

fn len(values: &Values) -> usize {
    values.rows() * values.columns()
}

/// Adds to `total` what the blocks of `launch` leave, a part each. There may be fewer than `wanted`.
fn add_in_parts(
    cuda: &Cuda,
    wanted: usize,
    total: &mut Values,
    launch: impl FnOnce(Grid, &mut Buffer<f32>) -> Result<()>,
) -> Result<()> {
    total.expect_shape("the total", [1, 1])?;
    let (count, mut parts) = (wanted.min(MAX_PARTS), cuda.scratch(MAX_PARTS)?);
    launch(Grid::blocks([count, 1, 1]), &mut parts)?;
    // SAFETY: `count` parts are written, and the total has one element.
    unsafe { cuda.launch(DENSE, "add_parts", Grid::blocks([1, 1, 1]), (&*parts, count, total)) }
}
