use nuggets_core::Result;
use nuggets_cuda::{Buffer, ByValue, Cuda, Operands};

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
        for (direction, weights) in weights.iter().enumerate() {
            let values = ByValue(Parameters::new(sizes, direction, weights, |parameter| &parameter.value));
            let transposed = (pass == Pass::Train).then_some(&mut *transposed);
            let arguments = (values, &mut *input, &mut *recurrent, transposed, &mut *biases);
            // SAFETY: the targets were just sized, and `Rnn` has checked the parameters' shapes.
            unsafe { cuda.launch(sizes.program, "pack", sizes.each_weight(), arguments)? };
        }
        Ok(())
    }
}
