//! A shard's forward pass.

use std::ops::Range;

use nuggets_simd::gemm::{Left, Right, multiply};
use nuggets_simd::{Cpu, Rows, Simd, trace};

use super::shard::{CHUNK_ROWS, Job, Shard};
use crate::{Cell, Input, Pass};

/// Where one step's rows are.
struct Step {
    index: usize,
    rows: Range<usize>,
    gate_rows: Range<usize>,
    before: Range<usize>,
    after: Range<usize>,
    /// Units of the previous state to sum over: none if it is known to be zero.
    depth: usize,
    /// Whether the backward pass will want the gates' values.
    keep: bool,
}

impl Step {
    #[inline(always)]
    fn weights<'a, S: Simd>(&self, s: S, job: Job<'a>, gates: Range<usize>) -> Right<'a> {
        job.packed
            .hidden
            .forward
            .part(s, 0..self.depth, gates.start * job.width()..gates.end * job.width())
            .on_turn(self.index)
    }
}

impl Shard {
    #[inline(always)]
    pub fn forward<S: Simd>(&mut self, s: S, job: Job, input: Input<Cpu>, pass: Pass) {
        self.start(s, job, input);
        let (group, keep) = (job.group, pass == Pass::Train);
        let (mut projected, mut gate_origin) = (0, 0);
        for (index, rows) in group.steps.ranges().enumerate() {
            if rows.end > projected {
                let ends = (index..group.steps.sequences()).map(|later| group.steps.range(later).end);
                projected = ends.into_iter().find(|end| end - rows.start >= CHUNK_ROWS).unwrap_or(group.rows.len());
                gate_origin = if keep { 0 } else { rows.start };
                self.project(s, job, input, rows.start..projected, gate_origin);
            }
            let _phase = trace::mark("forward steps");
            let step = Step {
                index,
                gate_rows: rows.start - gate_origin..rows.end - gate_origin,
                rows,
                before: group.states_before(index),
                after: group.states_after(index),
                depth: if index > 0 || job.has_initial { job.config.hidden } else { 0 },
                keep,
            };
            match job.config.cell {
                Cell::Lstm => self.lstm_step(s, job, step),
                Cell::Gru => self.gru_step(s, job, step),
                Cell::GruResetBefore => self.gru_reset_before_step(s, job, step),
            }
        }
    }

    /// Sets up each slot's initial state and bias.
    #[inline(always)]
    fn start<S: Simd>(&mut self, s: S, job: Job, input: Input<Cpu>) {
        let _phase = trace::mark("initial states");
        let (slots, width, hidden) = (0..job.group.sequences.len(), job.width(), job.config.hidden);
        let initial = input.initial.map(|states| &states[0]);
        job.read_state(initial.map(|state| &state.hidden), self.hidden.rows_mut(slots.clone()));
        if job.config.cell == Cell::Lstm {
            job.read_state(initial.map(|state| &state.cell), self.cell.rows_mut(slots.clone()));
        }
        for slot in slots {
            self.hidden_operands.all_mut().store_operand_row(s, slot, self.hidden.all().row(slot));
        }
        let Some(extra) = input.sequence_bias else { return };
        let (extra, shared, mut bias) =
            (Rows::from(extra).columns(job.gate_columns()), job.packed.bias.all(), self.bias.all_mut());
        for (slot, sequence) in job.group.sequences.iter().enumerate() {
            for gate in 0..job.config.cell.gates() {
                let extra = extra.columns(gate * hidden..(gate + 1) * hidden);
                for block in 0..width {
                    let column = gate * width + block;
                    bias.store(slot, column, shared.load(s, 0, column) + extra.load(s, sequence.index, block));
                }
            }
        }
    }

    /// `W x + b` for some rows, into the gates' rows less `gate_origin`.
    #[inline(always)]
    fn project<S: Simd>(&mut self, s: S, job: Job, input: Input<Cpu>, rows: Range<usize>, gate_origin: usize) {
        let _phase = trace::mark("input projection");
        let (tokens, mut operands) = (Rows::from(input.tokens), self.input.all_mut());
        for row in rows.clone() {
            operands.store_operand_row(s, row, tokens.row(job.token(row)));
        }
        let (bias, slot_step) =
            if input.sequence_bias.is_some() { (self.bias.all(), 1) } else { (job.packed.bias.all(), 0) };
        let places = &job.group.rows[rows.clone()];
        let mut gates = self.gates.rows_mut(rows.start - gate_origin..rows.end - gate_origin);
        let (gates_ahead, bias_ahead) = (gates.prefetcher(), bias.prefetcher());
        multiply(
            s,
            Left::new(s, self.input.rows(rows), 0),
            job.packed.input.forward.all(s),
            #[inline(always)]
            |row, block| {
                gates_ahead.fetch(row, block);
                bias_ahead.fetch(places[row].slot * slot_step, block);
            },
            #[inline(always)]
            |row, block, [sum]| gates.store(row, block, sum + bias.load(s, places[row].slot * slot_step, block)),
        );
    }

    #[inline(always)]
    fn lstm_step<S: Simd>(&mut self, s: S, job: Job, step: Step) {
        let (width, weights) = (job.width(), step.weights(s, job, 0..4));
        let (operands, mut next_operands) = self.hidden_operands.split(step.before.clone(), step.after.clone());
        let (cell, mut next_cell) = self.cell.split(step.before, step.after.clone());
        let (mut gates, mut next_hidden) = (self.gates.rows_mut(step.gate_rows), self.hidden.rows_mut(step.after));
        let (gates_ahead, states_ahead) =
            (gates.prefetcher(), [cell.prefetcher(), next_cell.prefetcher(), next_hidden.prefetcher()]);
        multiply(
            s,
            Left::new(s, operands, 0),
            weights,
            #[inline(always)]
            |row, block| {
                gates_ahead.fetch_gates::<4>(row, block, width);
                states_ahead.iter().for_each(|state| state.fetch(row, block));
            },
            #[inline(always)]
            |row, block, [ui, uf, ug, uo]| {
                let [ai, af, ag, ao] = gates.load_gates(s, row, block, width);
                let (i, f, g, o) = ((ai + ui).sigmoid(), (af + uf).sigmoid(), (ag + ug).tanh(), (ao + uo).sigmoid());
                let c = f.mul_add(cell.load(s, row, block), i * g).flush();
                let h = o * c.tanh();
                next_cell.store(row, block, c);
                next_hidden.store(row, block, h);
                next_operands.store_operands(row, block, h);
                if step.keep {
                    gates.store_gates(row, block, width, [i, f, g, o]);
                }
            },
        );
    }

    #[inline(always)]
    fn gru_step<S: Simd>(&mut self, s: S, job: Job, step: Step) {
        let (width, weights, bias) = (job.width(), step.weights(s, job, 0..3), job.packed.bias.all());
        let (operands, mut next_operands) = self.hidden_operands.split(step.before.clone(), step.after.clone());
        let (hidden, mut next_hidden) = self.hidden.split(step.before, step.after);
        let mut gates = self.gates.rows_mut(step.gate_rows);
        let (gates_ahead, states_ahead) = (gates.prefetcher(), [hidden.prefetcher(), next_hidden.prefetcher()]);
        multiply(
            s,
            Left::new(s, operands, 0),
            weights,
            #[inline(always)]
            |row, block| {
                gates_ahead.fetch_gates::<4>(row, block, width);
                states_ahead.iter().for_each(|state| state.fetch(row, block));
            },
            #[inline(always)]
            |row, block, [ur, uz, un]| {
                let [ar, az, an] = gates.load_gates(s, row, block, width);
                let (r, z, un) = ((ar + ur).sigmoid(), (az + uz).sigmoid(), un + bias.load(s, 0, 3 * width + block));
                let n = r.mul_add(un, an).tanh();
                let h = z.mul_add(hidden.load(s, row, block) - n, n).flush();
                next_hidden.store(row, block, h);
                next_operands.store_operands(row, block, h);
                if step.keep {
                    gates.store_gates(row, block, width, [r, z, n, un]);
                }
            },
        );
    }

    /// Two products, since the `n` gate's needs the whole of `r h`.
    #[inline(always)]
    fn gru_reset_before_step<S: Simd>(&mut self, s: S, job: Job, step: Step) {
        let (width, weights) = (job.width(), [step.weights(s, job, 0..2), step.weights(s, job, 2..3)]);
        let (operands, mut next_operands) = self.hidden_operands.split(step.before.clone(), step.after.clone());
        let (hidden, mut next_hidden) = self.hidden.split(step.before, step.after);
        let (mut gates, mut reset) =
            (self.gates.rows_mut(step.gate_rows), self.reset_hidden.rows_mut(step.rows.clone()));
        let (gates_ahead, hidden_ahead) = (gates.prefetcher(), next_hidden.prefetcher());
        multiply(
            s,
            Left::new(s, operands, 0),
            weights[0],
            #[inline(always)]
            |row, block| gates_ahead.fetch_gates::<3>(row, block, width),
            #[inline(always)]
            |row, block, [ur, uz]| {
                let [ar, az] = gates.load_gates(s, row, block, width);
                let (r, z) = ((ar + ur).sigmoid(), (az + uz).sigmoid());
                reset.store_operands(row, block, r * hidden.load(s, row, block));
                gates.store_gates(row, block, width, [r, z]);
            },
        );
        multiply(
            s,
            Left::new(s, self.reset_hidden.rows(step.rows), 0),
            weights[1],
            #[inline(always)]
            |row, block| hidden_ahead.fetch(row, block),
            #[inline(always)]
            |row, block, [un]| {
                let [z, an] = gates.load_gates(s, row, width + block, width);
                let n = (an + un).tanh();
                let h = z.mul_add(hidden.load(s, row, block) - n, n).flush();
                next_hidden.store(row, block, h);
                next_operands.store_operands(row, block, h);
                gates.store(row, 2 * width + block, n);
            },
        );
    }
}
