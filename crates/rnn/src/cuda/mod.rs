//! LSTM and GRU on CUDA.
//!
//! One bulk product projects all tokens for both directions. Then the steps run, by one of two [`Route`]s. The backward
//! pass runs them in reverse and leaves the gates' gradients, from which bulk products give those of the input and the
//! weights. Nothing waits for the GPU, and no sum uses atomics.

#![allow(unsafe_code)]

mod arguments;
mod cost;
mod packed;
mod route;
mod slots;
mod steps;
mod workspace;

use nuggets_core::Result;
use nuggets_cuda::{Argument, ByValue, Cuda, Grid, NvtxRange, Operands};
use nuggets_kernels::RNN_WEIGHTS;
pub use nuggets_kernels::resident::Layout;

use crate::{Cell, Config, Input, InputGradient, Layer, Output, OutputGradient, Pass, Recurrent};
use arguments::{Parameters, Signals, state};
use packed::Packed;
pub use route::{Leg, Route};
use workspace::Workspace;

/// A layer as the kernels see it.
#[derive(Clone, Copy)]
pub struct Sizes {
    /// `CELL` in the kernels.
    cell: usize,
    /// Launches for each step.
    phases: i32,
    directions: usize,
    inputs: usize,
    padded_inputs: usize,
    hidden: usize,
    /// The columns of a gate: whole chunks of the step's product.
    padded: usize,
    /// The columns of all gates of one direction.
    width: usize,
}

impl Sizes {
    fn of(Config { cell, input, hidden, directions, .. }: Config) -> Self {
        let (number, phases) = match cell {
            Cell::Lstm => (0, 1),
            Cell::Gru => (1, 1),
            Cell::GruResetBefore => (2, 2),
        };
        let (directions, padded_inputs, padded) =
            (directions.count(), Operands::padded(input), hidden.next_multiple_of(32));
        Self {
            cell: number,
            phases,
            directions,
            inputs: input,
            padded_inputs,
            hidden,
            padded,
            width: cell.gates() * padded,
        }
    }

    /// A warp for each padded row of each direction's weights.
    fn each_weight_row(self) -> Grid {
        Grid::blocks([self.width * 32 / Grid::THREADS, self.directions, 1])
    }
}

impl Recurrent for Cuda {
    type Packed = Packed;
    type Workspace = Workspace;

    fn pack(&self, layer: &mut Layer<Self>, pass: Pass) -> Result<()> {
        let _range = NvtxRange::new(c"rnn pack");
        layer.packed.update(self, Sizes::of(layer.config), &layer.weights, pass)
    }

    fn forward(&self, layer: &mut Layer<Self>, input: Input<Self>, output: Output<Self>, pass: Pass) -> Result<()> {
        let _range = NvtxRange::new(c"rnn forward");
        let (config, work) = (layer.config, &mut layer.workspace);
        work.prepare(self, config, input.batch, pass)?;
        work.input.assign(self, input.tokens)?;
        self.multiply(work.input.view(), layer.packed.input.view().t(), &mut work.gates, 0)?;

        let signals = Signals {
            tokens: output.tokens.raw(),
            sequence_bias: input.sequence_bias.raw(),
            initial: state(config.cell, input.initial),
            last: state(config.cell, output.last.as_deref()),
        };
        // SAFETY: the workspace is sized for this batch. Only `Rnn` has layers, and it checks every signal's shape.
        unsafe { work.run(self, config, &layer.packed, (pass, Leg::Forward), signals) }
    }

    fn backward(
        &self,
        layer: &mut Layer<Self>,
        input: Input<Self>,
        upstream: OutputGradient<Self>,
        gradient: InputGradient<Self>,
    ) -> Result<()> {
        let _range = NvtxRange::new(c"rnn backward");
        let (config, work) = (layer.config, &mut layer.workspace);
        let signals = Signals {
            tokens: upstream.tokens.raw(),
            sequence_bias: gradient.sequence_bias.raw(),
            initial: state(config.cell, gradient.initial.as_deref()),
            last: state(config.cell, upstream.last),
        };
        // SAFETY: the workspace is as the forward pass left it, and `Rnn` has checked every signal's shape.
        unsafe { work.run(self, config, &layer.packed, (Pass::Train, Leg::Backward), signals)? };
        self.multiply(work.da.view(), layer.packed.input.columns(0..config.input), gradient.tokens.buffer_mut(), 0)?;
        weight_gradients(self, layer, input.batch.sequences())
    }
}

/// `dW = daᵀ x` and `dU = duᵀ h`, padded, and then every parameter's gradient in its own shape.
fn weight_gradients(cuda: &Cuda, layer: &mut Layer<Cuda>, sequences: usize) -> Result<()> {
    let (cell, sizes, work) = (layer.config.cell, Sizes::of(layer.config), &mut layer.workspace);
    let Sizes { padded, width, .. } = sizes;
    cuda.multiply(work.da.view().t(), work.input.view(), &mut work.input_weight_gradient, 0)?;
    let du = if cell == Cell::Gru { &work.du } else { &work.da };
    // With the reset gate first, the candidate's weights multiply `r h`, not `h`.
    let reading_hidden = if cell == Cell::GruResetBefore { 2 * padded } else { width };
    for direction in 0..sizes.directions {
        let (top, units) = (direction * width, direction * padded..(direction + 1) * padded);
        let bands =
            [(top..top + reading_hidden, &work.hidden_before), (top + reading_hidden..top + width, &work.reset_hidden)];
        for (gates, vectors) in bands.into_iter().filter(|(gates, _)| !gates.is_empty()) {
            let start = gates.start * padded;
            cuda.multiply(
                du.columns(gates).t(),
                vectors.columns(units.clone()),
                &mut work.hidden_weight_gradient,
                start,
            )?;
        }
    }
    let gradients = ByValue(Parameters::new(sizes, &layer.weights, |parameter| &parameter.gradient));
    let (dw, du, sums) = (&work.input_weight_gradient, &work.hidden_weight_gradient, &work.sequence_sums);
    // SAFETY: the workspace is sized for this layer and batch, and `Rnn` has given each gradient its value's shape.
    unsafe {
        cuda.launch(RNN_WEIGHTS[sizes.cell], "unpack", sizes.each_weight_row(), (gradients, dw, du, sums, sequences))
    }
}
