use nuggets_core::Result;
use nuggets_cuda::{Buffer, ByValue, Cuda, Operands};
use nuggets_kernels::RNN_WEIGHTS;

use super::Sizes;
use super::arguments::Parameters;
use crate::Pass;
use crate::layer::Weights;

/// The weights of all directions, as operands, with each gate padded by zeros.
#[derive(Default)]
pub struct Packed {
    pub(super) input: Operands,
    pub(super) recurrent: Operands,
    /// Only a backward pass reads it.
    pub(super) transposed: Operands,
    pub(super) biases: Buffer<f32>,
}

impl Packed {
    pub(super) fn update(&mut self, cuda: &Cuda, sizes: Sizes, weights: &[Weights<Cuda>], pass: Pass) -> Result<()> {
        let (Self { input, recurrent, transposed, biases }, rows) = (self, sizes.directions * sizes.width);
        input.resize(cuda, [rows, sizes.padded_inputs])?;
        recurrent.resize(cuda, [rows, sizes.padded])?;
        biases.reserve(cuda, 2 * rows)?;
        if pass == Pass::Train {
            transposed.resize(cuda, [sizes.directions * sizes.padded, sizes.width])?;
        }
        let values = ByValue(Parameters::new(sizes, weights, |parameter| &parameter.value));
        let arguments = (values, input, recurrent, (pass == Pass::Train).then_some(transposed), biases);
        // SAFETY: the targets were just sized, and `Rnn` has checked the parameters' shapes.
        unsafe { cuda.launch(RNN_WEIGHTS[sizes.cell], "pack", sizes.each_weight_row(), arguments) }
    }
}
