//! Adam in two launches for all parameters: one for their norm, and one for their update.

use bytemuck::{Pod, Zeroable};
use nuggets_core::{Array, Module, Parameter, Result};
use nuggets_cuda::{Address, Argument, ByValue, Cuda, Grid, NvtxRange};
use nuggets_kernels::DENSE;

use crate::{AdamStep, Moments};

/// The most parameters in a launch, which takes 4 KB of arguments.
const TENSORS: usize = 40;
/// A parameter gets a block for this many elements, up to a limit. Neither depends on the GPU, so nor does the rounding.
const BLOCK_ELEMENTS: usize = 8 * Grid::THREADS;
const MAX_BLOCKS: usize = 1024;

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

/// `Tensor` in the kernels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Tensor {
    gradients: Address,
    sparse_rows: Address,
    values: Address,
    means: Address,
    squares: Address,
    count: usize,
    columns: usize,
    height: usize,
    first_block: u32,
    blocks: u32,
}

pub fn step(cuda: &Cuda, step: AdamStep, module: &mut impl Module<Cuda>, moments: &mut [Moments<Cuda>]) -> Result<()> {
    let _range = NvtxRange::new(c"adam");
    let [mean_rate, square_rate, step_size, epsilon] = step.rates();
    let rates = ByValue(Rates { mean_rate, square_rate, step_size, epsilon, max_norm: step.settings.max_norm as f32 });
    let parts = cuda.scratch(module.parameters().map(blocks).sum())?;
    let mut written = 0;
    in_launches(module, moments, |tensors, blocks| {
        let first_part = parts.raw().offset::<f32>(written);
        written += blocks;
        // SAFETY: the shapes agree, and each block has a part.
        unsafe { cuda.launch(DENSE, "sum_squares", Grid::blocks([blocks, 1, 1]), (tensors, first_part)) }
    })?;
    in_launches(module, moments, |tensors, blocks| {
        // SAFETY: the shapes agree, and the kernel skips a sparse row that lies past its parameter.
        unsafe { cuda.launch(DENSE, "adam", Grid::blocks([blocks, 1, 1]), (tensors, rates, &*parts, written)) }
    })
}

fn blocks(parameter: &Parameter<Cuda>) -> usize {
    super::len(&parameter.gradient).div_ceil(BLOCK_ELEMENTS).min(MAX_BLOCKS)
}

/// Checks the shapes, and calls `launch` with as many parameters as fit, and the number of their blocks.
fn in_launches(
    module: &mut impl Module<Cuda>,
    moments: &mut [Moments<Cuda>],
    mut launch: impl FnMut(ByValue<[Tensor; TENSORS]>, usize) -> Result<()>,
) -> Result<()> {
    let mut pairs = module.parameters_mut().zip(moments).peekable();
    while pairs.peek().is_some() {
        let (mut tensors, mut total) = ([Tensor::zeroed(); TENSORS], 0);
        for (tensor, (parameter, Moments { mean, square })) in tensors.iter_mut().zip(&mut pairs) {
            let ([height, columns], sparse_rows) = (parameter.value.shape(), parameter.gradient_rows.as_ref());
            let rows = sparse_rows.map_or(height, Array::rows);
            parameter.gradient.expect_shape("a parameter's gradient", [rows, columns])?;
            mean.expect_shape("Adam's mean", [height, columns])?;
            square.expect_shape("Adam's mean square", [height, columns])?;
            *tensor = Tensor {
                gradients: parameter.gradient.raw(),
                sparse_rows: sparse_rows.raw(),
                values: parameter.value.raw(),
                means: mean.raw(),
                squares: square.raw(),
                count: rows * columns,
                columns,
                height,
                first_block: total as u32,
                blocks: blocks(parameter) as u32,
            };
            total += blocks(parameter);
        }
        launch(ByValue(tensors), total)?;
    }
    Ok(())
}
