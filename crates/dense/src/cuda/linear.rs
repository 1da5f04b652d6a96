use nuggets_core::{Matrix, Result};
use nuggets_cuda::{Cuda, Grid, Operands};
use nuggets_kernels::DENSE;

use crate::Linear;

/// The columns that a block of `sum_columns` takes.
const BLOCK_COLUMNS: usize = 8;

#[derive(Default)]
pub struct Cache {
    weight: Operands,
    input: Operands,
    upstream: Operands,
}

pub fn forward(cuda: &Cuda, layer: &mut Linear<Cuda>, input: &Matrix<Cuda>, output: &mut Matrix<Cuda>) -> Result<()> {
    convert(cuda, layer, input, None)?;
    cuda.multiply(layer.cache.input.view(), layer.cache.weight.view().t(), output.buffer_mut(), 0)?;
    let (Some(bias), [rows, outputs]) = (&layer.bias, output.shape()) else { return Ok(()) };
    bias.value.expect_shape(&bias.name, [1, outputs])?;
    // SAFETY: there is a bias for each column.
    unsafe { cuda.launch(DENSE, "add_bias", Grid::each(rows * outputs), (output, rows, outputs, &bias.value)) }
}

pub fn backward(
    cuda: &Cuda,
    layer: &mut Linear<Cuda>,
    input: &Matrix<Cuda>,
    output_gradient: &Matrix<Cuda>,
    input_gradient: Option<&mut Matrix<Cuda>>,
) -> Result<()> {
    convert(cuda, layer, input, Some(output_gradient))?;
    let (cache, [rows, outputs], inputs) = (&mut layer.cache, output_gradient.shape(), input.columns());
    let upstream = cache.upstream.columns(0..outputs);
    cuda.multiply(upstream.t(), cache.input.columns(0..inputs), layer.weight.gradient.buffer_mut(), 0)?;
    if let Some(gradient) = input_gradient {
        cuda.multiply(upstream, cache.weight.columns(0..inputs), gradient.buffer_mut(), 0)?;
    }
    let Some(bias) = &mut layer.bias else { return Ok(()) };
    bias.gradient.expect_shape(&bias.name, [1, outputs])?;
    let grid = Grid::blocks([outputs.div_ceil(BLOCK_COLUMNS), 1, 1]);
    // SAFETY: there is a sum for each column.
    unsafe { cuda.launch(DENSE, "sum_columns", grid, (output_gradient, rows, outputs, &mut bias.gradient)) }
}

fn convert(cuda: &Cuda, layer: &mut Linear<Cuda>, input: &Matrix<Cuda>, upstream: Option<&Matrix<Cuda>>) -> Result<()> {
    let cache = &mut layer.cache;
    let weight = layer.stale.then_some((&mut cache.weight, &layer.weight.value));
    Operands::assign_all(cuda, [weight, Some((&mut cache.input, input)), Some(&mut cache.upstream).zip(upstream)])
}
