//! LSTM and GRU on CUDA: launches of `kernels/rnn.cu`.
//!
//! One bulk product projects all tokens for both directions. Then a fused kernel runs each step, on the sequences that
//! are still going. The backward pass runs the steps in reverse and leaves the gates' gradients, from which bulk
//! products give those of the input and the weights. Nothing waits for the GPU, and no sum uses atomics.

#![allow(unsafe_code)]

mod arguments;
mod packed;
mod workspace;

use nuggets_core::Result;
use nuggets_cuda::{Argument, ByValue, Cuda, Grid, Operands};
use nuggets_kernels::{GRU, GRU_RESET_BEFORE, LSTM, Program};

use crate::{Cell, Config, Input, InputGradient, Layer, Output, OutputGradient, Pass, Recurrent};
use arguments::{Parameters, Signals, state};
use packed::Packed;
use workspace::Workspace;

/// The sequences, and the units, that a block of a step takes.
const TILE: usize = 16;

/// A layer as the kernels see it.
#[derive(Clone, Copy)]
struct Sizes {
    program: Program,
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
        let (program, phases) = match cell {
            Cell::Lstm => (LSTM, 1),
            Cell::Gru => (GRU, 1),
            Cell::GruResetBefore => (GRU_RESET_BEFORE, 2),
        };
        let (directions, padded_inputs, padded) =
            (directions.count(), Operands::padded(input), hidden.next_multiple_of(32));
        Self { program, phases, directions, inputs: input, padded_inputs, hidden, padded, width: cell.gates() * padded }
    }

    /// A thread for each unit of each direction of the first slots.
    fn each_unit(self, slots: usize) -> Grid {
        Grid::blocks([slots.div_ceil(TILE), self.padded / TILE, self.directions])
    }

    /// A thread for each padded weight and bias of one direction.
    fn each_weight(self) -> Grid {
        Grid::each(self.width * (self.padded_inputs + self.padded + 2))
    }
}

impl Recurrent for Cuda {
    type Packed = Packed;
    type Workspace = Workspace;

    fn pack(&self, layer: &mut Layer<Self>, pass: Pass) -> Result<()> {
        layer.packed.update(self, Sizes::of(layer.config), &layer.weights, pass)
    }

    fn forward(&self, layer: &mut Layer<Self>, input: Input<Self>, output: Output<Self>, pass: Pass) -> Result<()> {
        let (config, sizes, work) = (layer.config, Sizes::of(layer.config), &mut layer.workspace);
        work.prepare(self, config, input.batch, pass)?;
        work.input.assign(self, input.tokens)?;
        self.multiply(work.input.view(), layer.packed.input.view().t(), &mut work.gates, 0)?;

        let memory = ByValue(work.memory(config, &layer.packed, pass));
        let signals = ByValue(Signals {
            tokens: output.tokens.raw(),
            sequence_bias: input.sequence_bias.raw(),
            initial: state(config.cell, input.initial),
            last: state(config.cell, output.last.as_deref()),
        });
        // SAFETY: the workspace is sized for this batch. Only `Rnn` has layers, and it checks every signal's shape.
        unsafe {
            self.launch(sizes.program, "initial_state", sizes.each_unit(input.batch.sequences()), (memory, signals))?;
            for (step, running) in work.steps() {
                for phase in 0..sizes.phases {
                    self.launch(sizes.program, "forward", sizes.each_unit(running), (memory, signals, step, phase))?;
                }
            }
        }
        Ok(())
    }

    fn backward(
        &self,
        layer: &mut Layer<Self>,
        input: Input<Self>,
        upstream: OutputGradient<Self>,
        gradient: InputGradient<Self>,
    ) -> Result<()> {
        let (config, sizes, work) = (layer.config, Sizes::of(layer.config), &layer.workspace);
        let memory = ByValue(work.memory(config, &layer.packed, Pass::Train));
        let signals = ByValue(Signals {
            tokens: upstream.tokens.raw(),
            sequence_bias: gradient.sequence_bias.raw(),
            initial: state(config.cell, gradient.initial.as_deref()),
            last: state(config.cell, upstream.last),
        });
        let every_unit = sizes.each_unit(input.batch.sequences());
        // SAFETY: the workspace is as the forward pass left it, and `Rnn` has checked every signal's shape.
        unsafe {
            for (step, running) in work.steps().rev() {
                for phase in 0..sizes.phases {
                    self.launch(sizes.program, "backward", sizes.each_unit(running), (memory, signals, step, phase))?;
                }
            }
            if gradient.initial.is_some() {
                self.launch(sizes.program, "initial_gradient", every_unit, (memory, signals))?;
            }
            self.launch(sizes.program, "sum_sequences", every_unit, (memory, signals, &work.sequence_sums))?;
        }
        self.multiply(work.da.view(), layer.packed.input.columns(0..sizes.inputs), gradient.tokens.buffer_mut(), 0)?;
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
    for (direction, weights) in layer.weights.iter().enumerate() {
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
        let gradients = ByValue(Parameters::new(sizes, direction, weights, |parameter| &parameter.gradient));
        let (dw, du, sums) = (&work.input_weight_gradient, &work.hidden_weight_gradient, &work.sequence_sums);
        // SAFETY: the workspace is sized for this layer and batch, and `Rnn` has given each gradient its value's shape.
        unsafe {
            cuda.launch(
                sizes.program,
                "unpack",
                sizes.each_weight(),
                (gradients, dw, du, sums, sequences, sizes.directions),
            )?
        };
    }
    Ok(())
}
