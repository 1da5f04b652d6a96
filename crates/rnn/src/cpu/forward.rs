//! A shard's forward pass. The slopes that it leaves are factors of the gradients in the `reference` module.

use std::ops::Range;

use nuggets_simd::gemm::multiply;
use nuggets_simd::{Cpu, Hand, LANES, Prefetcher, Rows, RowsMut, Sections, Simd, Vector, trace};

use super::projection::{Distinct, Projected};
use super::shard::{Job, Shard, factors};
use crate::{Cell, Input};

const PHASE: &str = "forward steps";

impl Shard {
    #[inline(always)]
    pub fn forward<S: Simd>(
        &mut self,
        s: S,
        job: Job,
        input: Input<Cpu>,
        distinct: Option<&Distinct>,
        mut output: Hand,
    ) {
        self.start(s, job, input);
        let (group, cell, width, slots) = (job.group, job.config.cell, job.width, job.group.sequences.len());
        let bias =
            if input.sequence_bias.is_some() { self.bias.all() } else { job.weights().bias.all().repeated(slots) };
        for (index, rows) in group.steps.ranges().enumerate() {
            let projected = self.chunk.step(s, job, input.tokens.into(), distinct, index);
            let tokens = &job.tokens[rows.clone()];
            let step = Step { job, index, width, tokens, projected, bias, output: output.prefetcher() };

            let in_turn = |turn: usize| turn % 2 * slots..turn % 2 * slots + rows.len();
            let (before, after, taped) = match job.keeps_tape {
                true => (group.states_before(index), group.states_after(index), rows.clone()),
                false => (in_turn(index), in_turn(index + 1), 0..rows.len()),
            };
            let (state, next_state) = self.hidden_operands.split(before, after);
            let mut units = Units {
                first: 0,
                hidden: self.hidden.all_mut(),
                cell: self.cell.all_mut(),
                operands: next_state,
                slopes: Sections::new(self.slopes.rows_mut(taped.clone()), job.order.sections, s.words(0..width).end),
                factors: Sections::new(self.factors.rows_mut(taped.clone()), factors(cell), width * LANES),
            };
            match cell {
                Cell::Lstm => step.lstm(s, state, units),
                Cell::Gru => step.gru(s, state, units),
                Cell::GruResetBefore => {
                    let mut reset_state = self.reset_hidden.rows_mut(taped);
                    step.reset(s, state, Units { operands: reset_state.reborrow(), ..units.reborrow() });
                    step.update_after_reset(s, reset_state.shared(), units);
                }
            }

            let _phase = trace::mark("copying outputs");
            let hidden = self.hidden.all().columns(0..job.config.hidden);
            for (slot, &token) in tokens.iter().enumerate() {
                output.row_mut(token).copy_from_slice(hidden.row(slot));
            }
        }
    }

    /// Sets up each slot's initial state and bias.
    #[inline(always)]
    fn start<S: Simd>(&mut self, s: S, job: Job, input: Input<Cpu>) {
        let _phase = trace::mark("initial states");
        let (width, hidden, initial) = (job.width, job.config.hidden, input.initial.map(|states| &states[0]));
        job.read_state(initial.map(|state| &state.hidden), self.hidden.all_mut());
        if job.config.cell == Cell::Lstm {
            job.read_state(initial.map(|state| &state.cell), self.cell.all_mut());
        }
        if job.has_initial {
            let (states, mut operands) = (self.hidden.all(), self.hidden_operands.all_mut());
            for slot in 0..states.height() {
                operands.store_operand_row(s, slot, states.row(slot));
            }
        }
        let Some(extra) = input.sequence_bias else { return };
        let (extra, shared, mut bias) =
            (Rows::from(extra).columns(job.gate_columns()), job.weights().bias.all(), self.bias.all_mut());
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
}

/// What a step reads.
struct Step<'a> {
    job: Job<'a>,
    index: usize,
    /// Blocks of units in a gate.
    width: usize,
    /// By slot, as are the next two.
    tokens: &'a [usize],
    projected: Projected<'a>,
    bias: Rows<'a>,
    output: Prefetcher,
}

/// What a step writes, by slot, for the units from block `first` on.
struct Units<'a> {
    first: usize,
    hidden: RowsMut<'a>,
    cell: RowsMut<'a>,
    /// The left operand of the next product.
    operands: RowsMut<'a>,
    slopes: Sections<'a>,
    factors: Sections<'a>,
}

impl Units<'_> {
    #[inline(always)]
    fn take<S: Simd>(&mut self, s: S, blocks: Range<usize>) -> Self {
        let (values, words) = (blocks.len() * LANES, s.words(blocks.clone()).len());
        Self {
            first: blocks.start,
            hidden: self.hidden.take_columns(values),
            cell: self.cell.take_columns(values),
            operands: self.operands.take_columns(words),
            slopes: self.slopes.take_columns(words),
            factors: self.factors.take_columns(values),
        }
    }

    /// The same units, cut to sizes that the compiler can see are equal.
    #[inline(always)]
    fn fit<S: Simd>(self, s: S, rows: usize, blocks: usize) -> Self {
        let (values, words) = (blocks * LANES, s.words(0..blocks).end);
        Self {
            first: self.first,
            hidden: self.hidden.corner(rows, values),
            cell: self.cell.corner(rows, values),
            operands: self.operands.corner(rows, words),
            slopes: self.slopes.corner(rows, words),
            factors: self.factors.corner(rows, values),
        }
    }

    #[inline(always)]
    fn reborrow(&mut self) -> Units<'_> {
        Units {
            first: self.first,
            hidden: self.hidden.reborrow(),
            cell: self.cell.reborrow(),
            operands: self.operands.reborrow(),
            slopes: self.slopes.reborrow(),
            factors: self.factors.reborrow(),
        }
    }

    #[inline(always)]
    fn set_hidden<S: Simd>(&mut self, s: S, slot: usize, block: usize, h: Vector<S>) {
        self.hidden.store(slot, block, h);
        self.operands.store_operands(s, slot, block, h);
    }
}

impl Step<'_> {
    #[inline(always)]
    fn lstm<S: Simd>(&self, s: S, state: Rows, units: Units) {
        self.gates(
            s,
            state,
            0,
            units,
            #[inline(always)]
            |[ai, af, ag, ao], [ui, uf, ug, uo]| {
                [(ai + ui).sigmoid(), (af + uf).sigmoid(), (ag + ug).tanh(), (ao + uo).sigmoid()]
            },
            #[inline(always)]
            |units, slot, block, [i, f, g, o]| {
                let (kept, added) = (f * units.cell.load(s, slot, block), i * g);
                let c = (kept + added).flush();
                let squashed = c.tanh();
                let h = o * squashed;
                units.cell.store(slot, block, c);
                units.set_hidden(s, slot, block, h);
                if self.job.keeps_tape {
                    let slopes = [added * (1.0 - i), (kept * (1.0 - f)).flush(), i * tanh_slope(g), h * (1.0 - o)];
                    units.slopes.store_operands(s, slot, block, 0, slopes);
                    units.factors.store(slot, block, 0, [o * tanh_slope(squashed), f]);
                }
            },
        );
    }

    #[inline(always)]
    fn gru<S: Simd>(&self, s: S, state: Rows, units: Units) {
        let (scaled_bias, width) = (self.job.weights().bias.all(), self.width);
        self.gates(
            s,
            state,
            0,
            units,
            #[inline(always)]
            |[ar, az, _], [ur, uz, un]| [(ar + ur).sigmoid(), (az + uz).sigmoid(), un],
            #[inline(always)]
            |units, slot, block, [r, z, un]| {
                let [an] = self.inputs(s, slot, 2 * width + units.first + block);
                let reset = r * (un + scaled_bias.load(s, 0, 3 * width + units.first + block));
                let [dz, dn] = update(s, units, slot, block, z, (an + reset).tanh());
                if self.job.keeps_tape {
                    let slopes = [(dn * r).flush(), (dn * reset * (1.0 - r)).flush(), dz.flush(), dn];
                    units.slopes.store_operands(s, slot, block, 0, slopes);
                    units.factors.store(slot, block, 0, [z]);
                }
            },
        );
    }

    /// The first half of a step whose `n` gate needs the whole of `r h`.
    #[inline(always)]
    fn reset<S: Simd>(&self, s: S, state: Rows, units: Units) {
        self.gates(
            s,
            state,
            0,
            units,
            #[inline(always)]
            |[ar, az], [ur, uz]| [(ar + ur).sigmoid(), (az + uz).sigmoid()],
            #[inline(always)]
            |units, slot, block, [r, z]| {
                let reset = (r * units.hidden.load(s, slot, block)).flush();
                units.operands.store_operands(s, slot, block, reset);
                units.factors.store(slot, block, 0, [z, r]);
                if self.job.keeps_tape {
                    units.slopes.store_operands(s, slot, block, 0, [reset * (1.0 - r)]);
                }
            },
        );
    }

    #[inline(always)]
    fn update_after_reset<S: Simd>(&self, s: S, reset_state: Rows, units: Units) {
        self.gates(
            s,
            reset_state,
            2,
            units,
            #[inline(always)]
            |[an], [un]| [(an + un).tanh()],
            #[inline(always)]
            |units, slot, block, [n]| {
                let z = units.factors.section(0).load(s, slot, block);
                let [dz, dn] = update(s, units, slot, block, z, n);
                if self.job.keeps_tape {
                    units.slopes.store_operands(s, slot, block, 1, [dz.flush(), dn]);
                }
            },
        );
    }

    /// For `GATES` gates from `first_gate` on, calls `finish(units, slot, block, squash(W x + b, U state))`.
    #[inline(always)]
    fn gates<S: Simd, const GATES: usize>(
        &self,
        s: S,
        state: Rows,
        first_gate: usize,
        mut units: Units,
        squash: impl Fn([Vector<S>; GATES], [Vector<S>; GATES]) -> [Vector<S>; GATES] + Sync,
        finish: impl Fn(&mut Units, usize, usize, [Vector<S>; GATES]) + Sync,
    ) {
        let (job, width) = (self.job, self.width);
        let depth = if self.index > 0 || job.has_initial { job.config.hidden } else { 0 };
        let weights = job.weights().hidden.forward.all().strips(first_gate * width..(first_gate + GATES) * width);
        job.team.for_each(
            s,
            job.shares(state.height()).map(|blocks| (blocks.clone(), units.take(s, blocks))),
            #[inline(always)]
            |(blocks, units)| {
                let _phase = trace::mark(PHASE);
                let (mut units, column) =
                    (units.fit(s, state.height(), blocks.len()), first_gate * width + blocks.start);
                let tape = [units.slopes.prefetcher(), units.operands.prefetcher(), units.factors.prefetcher()];
                multiply(
                    s,
                    &state,
                    weights.rows(s, 0..depth).of_each_gate(blocks.clone()).on_turn(self.index),
                    #[inline(always)]
                    |slots, panel| {
                        for block in panel {
                            self.prefetch::<GATES>(slots.clone(), column + block, blocks.start + block);
                            if job.keeps_tape {
                                prefetch_tape(s, tape, slots.clone(), block, width);
                            }
                        }
                    },
                    #[inline(always)]
                    |mut sums| {
                        sums.map(
                            #[inline(always)]
                            |slot, block, recurrent| squash(self.inputs(s, slot, column + block), recurrent),
                        );
                        sums.for_each(
                            #[inline(always)]
                            |slot, block, gates| finish(&mut units, slot, block, gates),
                        );
                    },
                );
            },
        );
    }

    /// `W x + b` for a block of a row of gates, and for the same units of the gates after it.
    #[inline(always)]
    fn inputs<S: Simd, const GATES: usize>(&self, s: S, slot: usize, block: usize) -> [Vector<S>; GATES] {
        let (Projected { table, places }, width) = (self.projected, self.width);
        let mut inputs = table.load_gates(s, places[slot], block, width);
        for (input, bias) in inputs.iter_mut().zip(self.bias.load_gates::<S, GATES>(s, slot, block, width)) {
            *input += bias;
        }
        inputs
    }

    #[inline(always)]
    fn prefetch<const GATES: usize>(&self, slots: Range<usize>, gate_block: usize, output_block: usize) {
        let Projected { table, places } = self.projected;
        for (&place, &token) in places[slots.clone()].iter().zip(&self.tokens[slots]) {
            table.prefetcher().fetch_sections::<GATES>(place, gate_block * LANES, self.width * LANES);
            self.output.fetch(token, output_block * LANES);
        }
    }
}

#[inline(always)]
fn prefetch_tape<S: Simd>(
    s: S,
    [slopes, operands, factors]: [Prefetcher; 3],
    slots: Range<usize>,
    block: usize,
    width: usize,
) {
    let Range { start: word, end: words } = s.words(block..width);
    for slot in slots {
        slopes.fetch_sections::<4>(slot, word, words);
        operands.fetch(slot, word);
        factors.fetch_sections::<2>(slot, block * LANES, width * LANES);
    }
}

/// Sets `h' = (1 - z) n + z h`, and returns its slopes along what `z` and `n` were squashed from.
#[inline(always)]
fn update<S: Simd>(s: S, units: &mut Units, slot: usize, block: usize, z: Vector<S>, n: Vector<S>) -> [Vector<S>; 2] {
    let kept = z * (units.hidden.load(s, slot, block) - n);
    units.set_hidden(s, slot, block, (n + kept).flush());
    [kept * (1.0 - z), (1.0 - z) * tanh_slope(n)]
}

#[inline(always)]
fn tanh_slope<S: Simd>(value: Vector<S>) -> Vector<S> {
    1.0 - value * value
}
