use nuggets_core::{Array, Ragged, Result, require};
use nuggets_cuda::{Argument, Buffer, Cuda, Operands};

use super::Sizes;
use super::arguments::{Memory, Signals};
use super::packed::Packed;
use super::route::{Choice, Leg};
use super::slots::{self, Slot};
use super::steps::Steps;
use crate::{Cell, Config, Directions, Pass};

/// A layer's memory for one batch. `Layer` in `kernels/rnn_layer.cuh` says what each part holds.
#[derive(Default)]
pub struct Workspace {
    /// For each leg, once it has run or its route is set.
    pub(super) choices: [Option<Choice>; 2],
    sequences: usize,
    staged_slots: Vec<Slot>,
    slots: Array<Cuda, Slot>,
    state_before: Buffer<f32>,
    candidate: Buffer<f32>,
    carry: Buffer<f32>,
    pub(super) input: Operands,
    pub(super) gates: Buffer<f32>,
    pub(super) hidden_before: Operands,
    pub(super) reset_hidden: Operands,
    pub(super) da: Operands,
    pub(super) du: Operands,
    pub(super) sequence_sums: Buffer<f32>,
    pub(super) input_weight_gradient: Buffer<f32>,
    pub(super) hidden_weight_gradient: Buffer<f32>,
}

impl Workspace {
    /// Orders the batch, and makes room for all that this cell and pass need.
    pub(super) fn prepare(&mut self, cuda: &Cuda, config: Config, batch: &Ragged, pass: Pass) -> Result<()> {
        let (tokens, sequences) = (batch.tokens(), batch.sequences());
        require!(tokens.max(sequences) <= 1 << 30, "a batch on a GPU is limited to 2^30 tokens and sequences");
        self.sequences = sequences;
        slots::arrange(batch, &mut self.staged_slots);
        self.slots.assign_column(cuda, &self.staged_slots)?;

        let sizes = Sizes::of(config);
        let (units, gates) = (sizes.directions * sizes.padded, sizes.directions * sizes.width);
        self.gates.reserve(cuda, tokens * gates)?;
        self.hidden_before.resize(cuda, [tokens, units])?;
        self.state_before.reserve(cuda, tokens * units)?;
        if config.cell == Cell::GruResetBefore {
            self.reset_hidden.resize(cuda, [tokens, units])?;
        }
        if pass == Pass::Infer {
            return Ok(());
        }
        if config.cell == Cell::Gru {
            self.candidate.reserve(cuda, tokens * units)?;
            self.du.resize(cuda, [tokens, gates])?;
        }
        self.da.resize(cuda, [tokens, gates])?;
        self.carry.reserve(cuda, sequences * units)?;
        self.sequence_sums.reserve(cuda, sequences * 2 * gates)?;
        self.input_weight_gradient.reserve(cuda, gates * sizes.padded_inputs)?;
        self.hidden_weight_gradient.reserve(cuda, gates * sizes.padded)
    }

    /// Queues all steps of one leg.
    ///
    /// # Safety
    /// The workspace and the weights must be ready for this pass, and each signal must be null or have its shape.
    pub(super) unsafe fn run(
        &mut self,
        cuda: &Cuda,
        config: Config,
        packed: &Packed,
        (pass, leg): (Pass, Leg),
        signals: Signals,
    ) -> Result<()> {
        let (sizes, memory) = (Sizes::of(config), self.memory(config, packed, pass));
        let choice = match &mut self.choices[leg as usize] {
            Some(choice) => choice,
            unset => unset.insert(Choice::by_default(cuda, sizes, leg)?),
        };
        let steps = Steps { leg, sizes, sequences: self.sequences, slots: &self.staged_slots, memory, signals };
        // SAFETY: the slots are those that the memory was sized for.
        unsafe { steps.run(cuda, choice) }
    }

    fn memory(&self, config: Config, packed: &Packed, pass: Pass) -> Memory {
        let sizes = Sizes::of(config);
        Memory {
            slots: self.slots.raw(),
            recurrent: packed.recurrent.raw(),
            transposed: packed.transposed.raw(),
            biases: packed.biases.raw(),
            gates: self.gates.raw(),
            hidden_before: self.hidden_before.raw(),
            state_before: self.state_before.raw(),
            candidate: self.candidate.raw(),
            reset_hidden: self.reset_hidden.raw(),
            da: self.da.raw(),
            du: if config.cell == Cell::Gru { self.du.raw() } else { self.da.raw() },
            carry: self.carry.raw(),
            sequence_sums: self.sequence_sums.raw(),
            directions: sizes.directions as i32,
            hidden: sizes.hidden as i32,
            padded: sizes.padded as i32,
            reads_backward: (config.directions == Directions::Backward).into(),
            trains: (pass == Pass::Train).into(),
        }
    }
}
