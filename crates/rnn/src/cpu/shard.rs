//! One direction of one group: its work, and the memory that only its team touches.

use std::ops::{Deref, Range};

use nuggets_core::{Matrix, Result};
use nuggets_simd::{Cpu, Grid, Rows, RowsMut, Simd, blocks};

use super::Split;
use super::packed::Packed;
use super::plan::{Group, Plan};
use super::projection::Chunk;
use crate::{Cell, Config, Input, Pass};

/// What all shards of a pass have in common.
pub struct Schedule<'a> {
    pub config: Config,
    /// Blocks of units in a gate.
    pub width: usize,
    pub order: GateOrder,
    pub split: Split,
    /// The threads that one shard may use.
    pub team: Cpu,
    pub plan: &'a Plan,
    /// For each direction.
    pub packed: &'a [Packed],
    /// Without one, the first step's state is zero, and every product with it is skipped.
    pub has_initial: bool,
    pub keeps_tape: bool,
}

impl<'a> Schedule<'a> {
    pub fn new(
        cpu: &Cpu,
        config: Config,
        split: Split,
        plan: &'a Plan,
        packed: &'a [Packed],
        input: &Input<Cpu>,
        pass: Pass,
    ) -> Self {
        let (width, order, team) = (blocks(config.hidden), GateOrder::of(config.cell), cpu.at_most(split.team));
        let (has_initial, keeps_tape) = (input.initial.is_some(), pass == Pass::Train);
        Self { config, width, order, split, team, plan, packed, has_initial, keeps_tape }
    }

    /// In the order of the shards.
    pub fn jobs(&self) -> impl ExactSizeIterator<Item = Job<'_>> + Send {
        let (groups, directions) = (self.plan.groups(), self.packed.len());
        (0..groups.len() * directions).map(move |index| {
            let (group, direction) = (&groups[index / directions], index % directions);
            let tokens = &group.tokens[usize::from(self.config.directions.is_reversed(direction))];
            Job { schedule: self, group, direction, tokens }
        })
    }

    /// The index of a group's shard in one direction.
    #[inline(always)]
    pub fn shard(&self, group: usize, direction: usize) -> usize {
        group * self.packed.len() + direction
    }
}

/// The work of one shard.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    schedule: &'a Schedule<'a>,
    pub group: &'a Group,
    pub direction: usize,
    /// The token that each row reads.
    pub tokens: &'a [usize],
}

impl<'a> Deref for Job<'a> {
    type Target = Schedule<'a>;

    #[inline(always)]
    fn deref(&self) -> &Schedule<'a> {
        self.schedule
    }
}

impl<'a> Job<'a> {
    #[inline(always)]
    pub fn weights(&self) -> &'a Packed {
        &self.schedule.packed[self.direction]
    }

    /// The blocks of units that each thread of the team takes in a step of so many rows.
    #[inline(always)]
    pub fn shares(&self, rows: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Send + use<> {
        let (each, width) = (self.split.blocks_each(rows), self.width);
        (0..width).step_by(each).map(move |first| first..width.min(first + each))
    }

    /// This direction's columns of the output and of states.
    pub fn columns(&self) -> Range<usize> {
        self.direction * self.config.hidden..(self.direction + 1) * self.config.hidden
    }

    /// This direction's columns of the per-sequence bias.
    pub fn gate_columns(&self) -> Range<usize> {
        let (columns, gates) = (self.columns(), self.config.cell.gates());
        columns.start * gates..columns.end * gates
    }

    /// Fills the row of each slot with its sequence's part of `state`, or with zeros.
    pub fn read_state(&self, state: Option<&Matrix<Cpu>>, mut slots: RowsMut) {
        slots.clear();
        let Some(state) = state else { return };
        let state = Rows::from(state).columns(self.columns());
        for (slot, sequence) in self.group.sequences.iter().enumerate() {
            slots.row_mut(slot)[..self.config.hidden].copy_from_slice(state.row(sequence.index));
        }
    }
}

/// How a row of the tape divides into sections, each a gate wide.
///
/// A GRU's `n` gate has one gradient towards the input and another, scaled by the reset gate, towards the state. The
/// order `r·dn, dr, dz, dn` gives both products three sections in a row, with no copy.
#[derive(Clone, Copy)]
pub struct GateOrder {
    pub sections: usize,
    /// Towards the input, the gates are in their usual order from this section on.
    pub first_input: usize,
    /// The section of each gate towards the state.
    pub hidden: [usize; 4],
}

impl GateOrder {
    pub fn of(cell: Cell) -> Self {
        match cell {
            Cell::Gru => Self { sections: 4, first_input: 1, hidden: [1, 2, 0, 3] },
            Cell::Lstm | Cell::GruResetBefore => Self { sections: cell.gates(), first_input: 0, hidden: [0, 1, 2, 3] },
        }
    }
}

/// Factors that the tape keeps in f32, for a cell: `∂h/∂c` and `f`; `z`; or `z` and `r`.
pub fn factors(cell: Cell) -> usize {
    if cell == Cell::Gru { 1 } else { 2 }
}

#[derive(Default)]
pub struct Shard {
    pub chunk: Chunk,
    /// By slot: the layer's bias plus the sequence's.
    pub bias: Grid,
    /// By slot: `h`. Going backward, the gradient of the last `h` on the way in, and of the initial one on the way out.
    pub hidden: Grid,
    /// By slot: `c`. Going backward, the gradient that reaches the step before without a product, through `c` or a
    /// GRU's update gate.
    pub cell: Grid,
    /// `h` as operands: for a tape its history (see [`Group::states_after`]), otherwise two steps' worth.
    pub hidden_operands: Grid,

    // The tape, by row. Inference keeps only what a step needs of it, by slot.
    /// Operands, in the [`GateOrder`]: the gates' slopes, which the backward pass turns into their gradients.
    pub slopes: Grid,
    /// See [`factors`]. Rounding errors in these would add up from step to step.
    pub factors: Grid,
    /// Operands: `r h`, where the reset gate comes before the product.
    pub reset_hidden: Grid,

    /// By slot: the gates' gradients, summed over the sequence. A last row sums the others.
    pub gate_sums: Grid,
}

impl Shard {
    pub fn reserve<S: Simd>(&mut self, s: S, job: Job) -> Result<()> {
        let (cell, width, slots) = (job.config.cell, job.width, job.group.sequences.len());
        let rows = if job.keeps_tape { job.tokens.len() } else { slots };
        self.chunk.reserve(s, job)?;
        self.bias.resize(slots, cell.gates() * width)?;
        self.hidden.resize(slots, width)?;
        self.cell.resize(slots, width)?;
        self.hidden_operands.resize_for_operands(s, slots + rows, width)?;
        self.slopes.resize_for_operands(s, rows, job.order.sections * width)?;
        self.factors.resize(rows, factors(cell) * width)?;
        self.reset_hidden.resize_for_operands(s, rows, if cell == Cell::GruResetBefore { width } else { 0 })?;
        self.gate_sums.resize(if job.keeps_tape { slots + 1 } else { 0 }, job.order.sections * width)
    }
}
