//! One direction of one group: its work, and the memory that only its thread touches.

use std::ops::Range;

use nuggets_core::{Matrix, Result};
use nuggets_simd::{Cpu, Grid, Rows, RowsMut, Simd, blocks};

use super::packed::Packed;
use crate::plan::{Group, Plan};
use crate::{Cell, Config, Pass};

/// Rows whose inputs are projected together, just before the steps that need them, so that they are still in cache.
pub const CHUNK_ROWS: usize = 384;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub config: &'a Config,
    pub group: &'a Group,
    pub direction: usize,
    pub packed: &'a Packed,
    /// Without one, the first step's state is zero, and every product with it is skipped.
    pub has_initial: bool,
}

impl<'a> Job<'a> {
    pub fn all(
        config: &'a Config,
        plan: &'a Plan,
        packed: &'a [Packed],
        has_initial: bool,
    ) -> impl ExactSizeIterator<Item = Self> + Clone + Send + Sync {
        let directions = config.directions.count();
        (0..plan.groups().len() * directions).map(move |index| {
            let direction = index % directions;
            Self {
                config,
                group: &plan.groups()[index / directions],
                direction,
                packed: &packed[direction],
                has_initial,
            }
        })
    }

    /// Blocks of units in a gate.
    #[inline(always)]
    pub fn width(&self) -> usize {
        blocks(self.config.hidden)
    }

    #[inline(always)]
    pub fn sections(&self) -> Sections {
        Sections::of(self.config.cell)
    }

    /// The token that a row reads.
    #[inline(always)]
    pub fn token(&self, row: usize) -> usize {
        self.group.rows[row].token[usize::from(self.config.directions.is_reversed(self.direction))]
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

/// How a row of gate gradients divides into sections, each a gate wide.
///
/// A GRU's `n` gate has one gradient towards the input and another, scaled by the reset gate, towards the state. The
/// order `r·dn, dr, dz, dn` gives both products three sections in a row, with no copy.
#[derive(Clone, Copy)]
pub struct Sections {
    pub count: usize,
    /// Towards the input, the gates are in their usual order from this section on.
    pub first_input: usize,
    /// The section of each gate towards the state.
    pub hidden: [usize; 4],
}

impl Sections {
    #[inline(always)]
    pub fn of(cell: Cell) -> Self {
        match cell {
            Cell::Gru => Self { count: 4, first_input: 1, hidden: [1, 2, 0, 3] },
            Cell::Lstm | Cell::GruResetBefore => Self { count: cell.gates(), first_input: 0, hidden: [0, 1, 2, 3] },
        }
    }
}

/// Grids have a row for each row of the group, for each slot, or for both (see [`Group::states_after`]).
#[derive(Default)]
pub struct Shard {
    /// Operands, by row.
    pub input: Grid,
    /// By slot: the layer's bias plus the sequence's.
    pub bias: Grid,
    /// By row: first `W x + b`, then the gates' values. A GRU adds `Uₙ h + b'ₙ` as a fourth. Inference holds one chunk.
    pub gates: Grid,
    /// States.
    pub hidden: Grid,
    pub hidden_operands: Grid,
    pub cell: Grid,
    /// Operands, by row: `r h`, where the reset gate comes before the product.
    pub reset_hidden: Grid,

    /// Operands, by row, in [`Sections`].
    pub gate_gradients: Grid,
    /// Operands, by slot: the current step's `dn`, where the reset gate comes before the product.
    pub new_gate_gradient: Grid,
    /// By slot: `gate_gradients` summed over the sequence.
    pub gate_sums: Grid,
    /// By row.
    pub input_gradient: Grid,
    /// By slot: the gradient of the last `h` on the way in, and of the initial `h` on the way out.
    pub edge: Grid,
    /// By slot: the gradient that reaches the step before without a product, through `c` or a GRU's update gate.
    pub carry: Grid,
}

impl Shard {
    pub fn reserve<S: Simd>(&mut self, s: S, job: Job, pass: Pass) -> Result<()> {
        let (cell, width, sections) = (job.config.cell, job.width(), job.sections().count);
        let (slots, rows) = (job.group.sequences.len(), job.group.rows.len());
        let only_for = |wanted: Cell| if cell == wanted { width } else { 0 };
        self.input.resize_for_operands(s, rows, blocks(job.config.input))?;
        self.bias.resize(slots, cell.gates() * width)?;
        self.gates.resize(if pass == Pass::Train { rows } else { rows.min(CHUNK_ROWS + slots) }, sections * width)?;
        self.hidden.resize(slots + rows, width)?;
        self.hidden_operands.resize_for_operands(s, slots + rows, width)?;
        self.cell.resize(slots + rows, only_for(Cell::Lstm))?;
        self.reset_hidden.resize_for_operands(s, rows, only_for(Cell::GruResetBefore))?;
        if pass == Pass::Train {
            self.gate_gradients.resize_for_operands(s, rows, sections * width)?;
            self.new_gate_gradient.resize_for_operands(s, slots, only_for(Cell::GruResetBefore))?;
            self.gate_sums.resize(slots, sections * width)?;
            self.input_gradient.resize(rows, blocks(job.config.input))?;
            self.edge.resize(slots, width)?;
            self.carry.resize(slots, width)?;
        }
        Ok(())
    }
}
