//! A shard's backward pass, which turns the slopes on its tape into the gates' gradients.

use std::ops::Range;

use nuggets_simd::gemm::{Right, multiply};
use nuggets_simd::{Cpu, LANES, Rows, RowsMut, Sections, Simd, Vector, trace};

use super::shard::{Job, Shard};
use crate::{Cell, OutputGradient};

const PHASE: &str = "backward steps";

impl Shard {
    #[inline(always)]
    pub fn backward<S: Simd>(&mut self, s: S, job: Job, upstream: &OutputGradient<Cpu>, wants_initial: bool) {
        let (group, cell, words) = (job.group, job.config.cell, s.words(0..job.width).end);
        let last = upstream.last.map(|states| &states[0]);
        job.read_state(last.map(|state| &state.hidden), self.hidden.all_mut());
        job.read_state(last.filter(|_| cell == Cell::Lstm).map(|state| &state.cell), self.cell.all_mut());
        self.gate_sums.all_mut().clear();

        let upstream = Rows::from(upstream.tokens).columns(job.columns());
        let mut later = job.tokens.len()..job.tokens.len();
        for index in (0..group.steps.sequences()).rev() {
            let rows = group.steps.range(index);
            let (factors, edge) = (self.factors.rows(rows.clone()), self.hidden.all());
            let step = Step { job, index, tokens: &job.tokens[rows.clone()], factors, upstream, edge };
            let (later_gradients, mut slopes) = self.slopes.split(later, rows.clone());
            let mut carry = self.cell.all_mut();
            let units = Units::new(Sections::new(slopes.reborrow(), job.order.sections, words), carry.reborrow());
            match cell {
                Cell::Lstm => step.lstm(s, later_gradients, units),
                Cell::Gru => step.gru::<S, 4>(s, later_gradients, units),
                Cell::GruResetBefore => {
                    step.gru::<S, 2>(s, later_gradients, units);
                    let reset = Sections::new(slopes.take_columns(2 * words), 1, words);
                    step.reset(s, slopes.shared(), Units::new(reset, carry));
                }
            }
            self.add_to_gate_sums(s, rows.clone());
            later = rows;
        }
        self.total_gate_sums();
        if wants_initial {
            self.finish_initial(s, job, later);
        }
    }

    #[inline(always)]
    fn add_to_gate_sums<S: Simd>(&mut self, s: S, rows: Range<usize>) {
        let _phase = trace::mark("bias gradients");
        let (gradients, mut sums) = (self.slopes.rows(rows), self.gate_sums.all_mut());
        for slot in 0..gradients.height() {
            for (block, sum) in sums.row_mut(slot).as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                (s.load(sum) + gradients.load_operands(s, slot, block)).store(sum);
            }
        }
    }

    #[inline(always)]
    fn total_gate_sums(&mut self) {
        let slots = self.gate_sums.all().height() - 1;
        let (sums, mut total) = self.gate_sums.split(0..slots, slots..slots + 1);
        for slot in 0..slots {
            total.row_mut(0).iter_mut().zip(sums.row(slot)).for_each(|(total, part)| *total += part);
        }
    }

    /// The gradient of the initial `h`, from the first step's rows. An empty sequence keeps that of its last `h`.
    #[inline(always)]
    fn finish_initial<S: Simd>(&mut self, s: S, job: Job, first: Range<usize>) {
        let _phase = trace::mark("initial states");
        let (mut edge, carry) = (self.hidden.all_mut(), self.cell.all());
        multiply(
            s,
            &self.slopes.rows(first),
            towards_state(s, job),
            |_, _| {},
            #[inline(always)]
            |mut sums| {
                if job.config.cell != Cell::Lstm {
                    sums.map(
                        #[inline(always)]
                        |slot, block, [sum]| [sum + carry.load(s, slot, block)],
                    );
                }
                sums.write(&mut edge, false);
            },
        );
    }
}

/// What a step reads, by slot but for `upstream`.
struct Step<'a> {
    job: Job<'a>,
    index: usize,
    tokens: &'a [usize],
    factors: Rows<'a>,
    upstream: Rows<'a>,
    /// The gradient of each sequence's last `h`.
    edge: Rows<'a>,
}

/// What a step writes, by slot, for the units from block `first` on.
struct Units<'a> {
    first: usize,
    slopes: Sections<'a>,
    /// The gradient that reaches the step before without a product.
    carry: RowsMut<'a>,
}

impl<'a> Units<'a> {
    #[inline(always)]
    fn new(slopes: Sections<'a>, carry: RowsMut<'a>) -> Self {
        Self { first: 0, slopes, carry }
    }

    /// Multiplies the slopes from section `first` on by the gradients that they pass on.
    #[inline(always)]
    fn chain<S: Simd, const N: usize>(&mut self, s: S, slot: usize, block: usize, first: usize, by: [Vector<S>; N]) {
        for (index, gradient) in by.into_iter().enumerate() {
            let mut slopes = self.slopes.section(first + index);
            slopes.store_operands(s, slot, block, (slopes.load_operands(s, slot, block) * gradient).flush());
        }
    }
}

impl Step<'_> {
    #[inline(always)]
    fn lstm<S: Simd>(&self, s: S, later: Rows, units: Units) {
        self.with_state_gradient(
            s,
            later,
            units,
            #[inline(always)]
            |units, slot, block, dh| {
                let [h_by_c, f] = self.factors.load_gates(s, slot, units.first + block, self.job.width);
                let dc = dh.mul_add(h_by_c, units.carry.load(s, slot, block)).flush();
                units.carry.store(slot, block, dc * f);
                units.chain(s, slot, block, 0, [dc, dc, dc, dh]);
            },
        );
    }

    /// Finishes the last `N` sections.
    #[inline(always)]
    fn gru<S: Simd, const N: usize>(&self, s: S, later: Rows, units: Units) {
        self.with_state_gradient(
            s,
            later,
            units,
            #[inline(always)]
            |units, slot, block, dh| {
                let dh = (dh + units.carry.load(s, slot, block)).flush();
                units.carry.store(slot, block, dh * self.factors.load(s, slot, units.first + block));
                units.chain(s, slot, block, self.job.order.sections - N, [dh; N]);
            },
        );
    }

    /// Finishes a reset gate that comes before the product, from the gradient of the `n` gate.
    #[inline(always)]
    fn reset<S: Simd>(&self, s: S, dn: Rows, units: Units) {
        let (width, padded) = (self.job.width, self.job.width * LANES);
        let weights = self.job.weights().hidden.backward.all().rows(s, 2 * padded..3 * padded);
        self.share(
            s,
            units,
            #[inline(always)]
            |blocks, mut units| {
                multiply(
                    s,
                    &dn,
                    weights.strips(blocks),
                    |_, _| {},
                    #[inline(always)]
                    |sums| {
                        sums.for_each(
                            #[inline(always)]
                            |slot, block, [sum]| {
                                let (d_reset, r) =
                                    (sum.flush(), self.factors.load(s, slot, width + units.first + block));
                                units.carry.add(slot, block, d_reset * r);
                                units.chain(s, slot, block, 0, [d_reset]);
                            },
                        )
                    },
                );
            },
        );
    }

    /// Calls `finish(units, slot, block, dh)` with the gradient that reaches `h` from the output and from what follows:
    /// the `later` step's gates, or for a sequence that ends here the `edge`.
    #[inline(always)]
    fn with_state_gradient<S: Simd>(
        &self,
        s: S,
        later: Rows,
        units: Units,
        finish: impl Fn(&mut Units, usize, usize, Vector<S>) + Sync,
    ) {
        let Self { job, index, tokens, factors, upstream, edge } = *self;
        self.share(
            s,
            units,
            #[inline(always)]
            |blocks, mut units| {
                let (first, slopes) = (blocks.start, units.slopes.prefetcher());
                multiply(
                    s,
                    &later,
                    towards_state(s, job).strips(blocks.clone()).on_turn(index),
                    // The tape has long left the cache.
                    #[inline(always)]
                    |slots, panel| {
                        for &token in &tokens[slots.clone()] {
                            upstream.prefetcher().fetch_blocks(token, first + panel.start..first + panel.end);
                        }
                        for block in panel {
                            let (column, words) = ((first + block) * LANES, s.words(block..job.width));
                            for slot in slots.clone() {
                                slopes.fetch_sections::<4>(slot, words.start, words.end);
                                factors.prefetcher().fetch_sections::<2>(slot, column, job.width * LANES);
                            }
                        }
                    },
                    #[inline(always)]
                    |sums| {
                        sums.for_each(
                            #[inline(always)]
                            |slot, block, [sum]| {
                                finish(&mut units, slot, block, self.plus_upstream(s, slot, first + block, sum))
                            },
                        )
                    },
                );
                for slot in later.height()..factors.height() {
                    for block in 0..blocks.len() {
                        let dh = self.plus_upstream(s, slot, first + block, edge.load(s, slot, first + block));
                        finish(&mut units, slot, block, dh);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn plus_upstream<S: Simd>(&self, s: S, slot: usize, block: usize, from_later: Vector<S>) -> Vector<S> {
        (from_later + self.upstream.load(s, self.tokens[slot], block)).flush()
    }

    /// Gives each thread of the team its blocks of units.
    #[inline(always)]
    fn share<S: Simd>(&self, s: S, mut rest: Units, work: impl Fn(Range<usize>, Units) + Sync) {
        let shares = self.job.shares(self.factors.height()).map(|blocks| {
            let slopes = rest.slopes.take_columns(s.words(blocks.clone()).len());
            (Units { first: blocks.start, slopes, carry: rest.carry.take_columns(blocks.len() * LANES) }, blocks)
        });
        self.job.team.for_each(
            s,
            shares,
            #[inline(always)]
            |(units, blocks)| {
                let _phase = trace::mark(PHASE);
                let (rows, words) = (self.factors.height(), s.words(blocks.clone()).len());
                let (slopes, carry) =
                    (units.slopes.corner(rows, words), units.carry.corner(rows, blocks.len() * LANES));
                work(blocks, Units { first: units.first, slopes, carry });
            },
        );
    }
}

/// The recurrent weights of the gates that read `h` itself.
#[inline(always)]
fn towards_state<'a, S: Simd>(s: S, job: Job<'a>) -> Right<'a> {
    let gates = if job.config.cell == Cell::GruResetBefore { 2 } else { job.config.cell.gates() };
    job.weights().hidden.backward.all().rows(s, 0..gates * job.width * LANES)
}
