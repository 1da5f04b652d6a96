//! A shard's backward pass. The equations are derived in the `reference` module.

use std::ops::Range;

use nuggets_simd::gemm::{Left, Right, multiply};
use nuggets_simd::{Cpu, LANES, Prefetcher, Rows, Simd, Vector, trace};

use super::shard::{Job, Shard};
use crate::{Cell, OutputGradient};

/// Where one step's rows are.
struct Step<'a> {
    index: usize,
    rows: Range<usize>,
    /// The rows of the step after it, whose gradients are known.
    later: Range<usize>,
    before: Range<usize>,
    after: Range<usize>,
    upstream: Rows<'a>,
}

impl Shard {
    #[inline(always)]
    pub fn backward<S: Simd>(&mut self, s: S, job: Job, upstream: &OutputGradient<Cpu>, wants_initial: bool) {
        let (group, cell) = (job.group, job.config.cell);
        let last = upstream.last.map(|states| &states[0]);
        job.read_state(last.map(|state| &state.hidden), self.edge.all_mut());
        job.read_state(last.filter(|_| cell == Cell::Lstm).map(|state| &state.cell), self.carry.all_mut());
        self.gate_sums.all_mut().clear();

        let upstream = Rows::from(upstream.tokens).columns(job.columns());
        let mut later = group.rows.len()..group.rows.len();
        for index in (0..group.steps.sequences()).rev() {
            let _phase = trace::mark("backward steps");
            let rows = group.steps.range(index);
            let step = Step {
                index,
                rows: rows.clone(),
                later,
                before: group.states_before(index),
                after: group.states_after(index),
                upstream,
            };
            match cell {
                Cell::Lstm => self.lstm_step_back(s, job, step),
                Cell::Gru => self.gru_step_back(s, job, step),
                Cell::GruResetBefore => self.gru_reset_before_step_back(s, job, step),
            }
            self.add_to_gate_sums(s, job, rows.clone());
            later = rows;
        }
        if wants_initial {
            self.finish_initial(s, job, later);
        }
        self.finish_input(s, job);
    }

    #[inline(always)]
    fn lstm_step_back<S: Simd>(&mut self, s: S, job: Job, step: Step) {
        let width = job.width();
        let (later, mut gradients) = self.gate_gradients.split(step.later.clone(), step.rows.clone());
        let (gates, mut carry) = (self.gates.rows(step.rows.clone()), self.carry.all_mut());
        let (cell_before, cell) = (self.cell.rows(step.before.clone()), self.cell.rows(step.after.clone()));
        let ahead = Ahead { gates: gates.prefetcher(), states: [cell_before.prefetcher(), cell.prefetcher()] };
        step.for_each_block(
            s,
            job,
            later,
            self.edge.all(),
            ahead,
            #[inline(always)]
            |row, block, dh| {
                let [i, f, g, o] = gates.load_gates(s, row, block, width);
                let squashed = cell.load(s, row, block).tanh();
                let dc = (dh * o).mul_add(tanh_slope(squashed), carry.load(s, row, block)).flush();
                carry.store(row, block, dc * f);
                let di = dc * g * sigmoid_slope(i);
                let df = dc * cell_before.load(s, row, block) * sigmoid_slope(f);
                let dg = dc * i * tanh_slope(g);
                let d_o = dh * squashed * sigmoid_slope(o);
                for (section, gradient) in [di, df, dg, d_o].into_iter().enumerate() {
                    gradients.store_operands(row, section * width + block, gradient.flush());
                }
            },
        );
    }

    #[inline(always)]
    fn gru_step_back<S: Simd>(&mut self, s: S, job: Job, step: Step) {
        let width = job.width();
        let (later, mut gradients) = self.gate_gradients.split(step.later.clone(), step.rows.clone());
        let (gates, hidden, mut carry) =
            (self.gates.rows(step.rows.clone()), self.hidden.rows(step.before.clone()), self.carry.all_mut());
        let ahead = Ahead { gates: gates.prefetcher(), states: [hidden.prefetcher(), carry.prefetcher()] };
        step.for_each_block(
            s,
            job,
            later,
            self.edge.all(),
            ahead,
            #[inline(always)]
            |row, block, dh| {
                let [r, z, n, un] = gates.load_gates(s, row, block, width);
                let [dz, dn, passed] =
                    update_gate_back(dh + carry.load(s, row, block), z, n, hidden.load(s, row, block));
                carry.store(row, block, passed);
                for (section, gradient) in [dn * r, dn * un * sigmoid_slope(r), dz, dn].into_iter().enumerate() {
                    gradients.store_operands(row, section * width + block, gradient.flush());
                }
            },
        );
    }

    #[inline(always)]
    fn gru_reset_before_step_back<S: Simd>(&mut self, s: S, job: Job, step: Step) {
        let (width, padded) = (job.width(), job.width() * LANES);
        let (later, mut gradients) = self.gate_gradients.split(step.later.clone(), step.rows.clone());
        let (gates, hidden, mut carry) =
            (self.gates.rows(step.rows.clone()), self.hidden.rows(step.before.clone()), self.carry.all_mut());
        let mut dn_operands = self.new_gate_gradient.rows_mut(0..step.rows.len());
        let ahead = Ahead { gates: gates.prefetcher(), states: [hidden.prefetcher(), carry.prefetcher()] };
        step.for_each_block(
            s,
            job,
            later,
            self.edge.all(),
            ahead,
            #[inline(always)]
            |row, block, dh| {
                let [z, n] = gates.load_gates(s, row, width + block, width);
                let [dz, dn, passed] =
                    update_gate_back(dh + carry.load(s, row, block), z, n, hidden.load(s, row, block));
                carry.store(row, block, passed);
                gradients.store_operands(row, width + block, dz.flush());
                gradients.store_operands(row, 2 * width + block, dn.flush());
                dn_operands.store_operands(row, block, dn.flush());
            },
        );
        multiply(
            s,
            Left::new(s, self.new_gate_gradient.rows(0..step.rows.len()), 0),
            job.packed.hidden.backward.part(s, 2 * padded..3 * padded, 0..width),
            |_, _| {},
            #[inline(always)]
            |row, block, [d_reset]| {
                let r = gates.load(s, row, block);
                gradients.store_operands(row, block, (d_reset * hidden.load(s, row, block) * sigmoid_slope(r)).flush());
                carry.add(row, block, d_reset * r);
            },
        );
    }

    #[inline(always)]
    fn add_to_gate_sums<S: Simd>(&mut self, s: S, job: Job, rows: Range<usize>) {
        let (gradients, mut sums) = (self.gate_gradients.rows(rows), self.gate_sums.all_mut());
        for slot in 0..gradients.height() {
            for block in 0..job.sections().count * job.width() {
                sums.add(slot, block, gradients.load_operands(s, slot, block));
            }
        }
    }

    /// The gradient of the initial `h`, from the first step's rows. An empty sequence keeps that of its last `h`.
    #[inline(always)]
    fn finish_initial<S: Simd>(&mut self, s: S, job: Job, first: Range<usize>) {
        let _phase = trace::mark("initial states");
        let (mut edge, carry) = (self.edge.all_mut(), self.carry.all());
        multiply(
            s,
            Left::new(s, self.gate_gradients.rows(first), 0),
            towards_state(s, job),
            |_, _| {},
            #[inline(always)]
            |slot, block, [sum]| match job.config.cell {
                Cell::Lstm => edge.store(slot, block, sum),
                Cell::Gru | Cell::GruResetBefore => edge.store(slot, block, sum + carry.load(s, slot, block)),
            },
        );
    }

    #[inline(always)]
    fn finish_input<S: Simd>(&mut self, s: S, job: Job) {
        let _phase = trace::mark("input gradient");
        let mut gradient = self.input_gradient.all_mut();
        let ahead = gradient.prefetcher();
        multiply(
            s,
            Left::new(s, self.gate_gradients.all(), job.sections().first_input * job.width() * LANES),
            job.packed.input.backward.all(s),
            #[inline(always)]
            |row, block| ahead.fetch(row, block),
            #[inline(always)]
            |row, block, [sum]| gradient.store(row, block, sum),
        );
    }
}

/// What a step's epilogue reads from the forward pass, which has long left the cache.
struct Ahead {
    gates: Prefetcher,
    states: [Prefetcher; 2],
}

impl Step<'_> {
    /// Calls `finish(row, block, dh)` with the gradient that reaches `h` from the output and from what follows: the
    /// `later` step's gates, or for a sequence that ends here the `edge`.
    #[inline(always)]
    fn for_each_block<S: Simd>(
        &self,
        s: S,
        job: Job,
        later: Rows,
        edge: Rows,
        ahead: Ahead,
        mut finish: impl FnMut(usize, usize, Vector<S>),
    ) {
        let (width, upstream_ahead) = (job.width(), self.upstream.prefetcher());
        let token = |row| job.token(self.rows.start + row);
        multiply(
            s,
            Left::new(s, later, 0),
            towards_state(s, job).on_turn(self.index),
            #[inline(always)]
            |row, block| {
                ahead.gates.fetch_gates::<4>(row, block, width);
                ahead.states.iter().for_each(|state| state.fetch(row, block));
                upstream_ahead.fetch(token(row), block);
            },
            #[inline(always)]
            |row, block, [sum]| finish(row, block, (sum + self.upstream.load(s, token(row), block)).flush()),
        );
        for row in later.height()..self.rows.len() {
            for block in 0..width {
                finish(row, block, (edge.load(s, row, block) + self.upstream.load(s, token(row), block)).flush());
            }
        }
    }
}

/// The recurrent weights of the gates that read `h` itself.
#[inline(always)]
fn towards_state<'a, S: Simd>(s: S, job: Job<'a>) -> Right<'a> {
    let gates = if job.config.cell == Cell::GruResetBefore { 2 } else { job.config.cell.gates() };
    job.packed.hidden.backward.part(s, 0..gates * job.width() * LANES, 0..job.width())
}

/// Differentiates `h' = (1 - z) n + z h`: the gradients before `z`'s sigmoid and `n`'s tanh, and that of `h`.
#[inline(always)]
fn update_gate_back<S: Simd>(dh: Vector<S>, z: Vector<S>, n: Vector<S>, h: Vector<S>) -> [Vector<S>; 3] {
    [dh * (h - n) * sigmoid_slope(z), dh * (1.0 - z) * tanh_slope(n), (dh * z).flush()]
}

#[inline(always)]
fn sigmoid_slope<S: Simd>(value: Vector<S>) -> Vector<S> {
    value * (1.0 - value)
}

#[inline(always)]
fn tanh_slope<S: Simd>(value: Vector<S>) -> Vector<S> {
    1.0 - value * value
}
