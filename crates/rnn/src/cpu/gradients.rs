//! The gradients of the input and the parameters, from those of the gates. Threads split each result, never a sum, so
//! there is nothing to merge and the work does not depend on how many shards there were.

use nuggets_core::Result;
use nuggets_simd::gemm::{Form, OuterProduct, Piece, Strips, TILE_ROWS, gathered, multiply};
use nuggets_simd::{Cpu, LANES, Rows, RowsMut, Simd, blocks, trace};

use super::shard::{Schedule, Shard};
use crate::Cell;
use crate::layer::Weights;

/// What a weight matrix, or one gate of it, was multiplied by.
#[derive(Clone, Copy, PartialEq)]
enum Operand {
    Token,
    State,
    ResetState,
}

/// One row of one group: a term of every weight gradient.
struct Term {
    group: usize,
    row: usize,
    state_before: usize,
}

#[derive(Default)]
pub struct Scratch {
    terms: Vec<Term>,
    /// For each direction, each [`Operand`] of every term.
    operands: [[Strips; 3]; 2],
    products: Vec<OuterProduct>,
}

pub fn tokens<S: Simd>(s: S, cpu: &Cpu, schedule: &Schedule, shards: &[Shard], gradient: RowsMut) {
    let first_word = s.words(0..schedule.order.first_input * schedule.width).end;
    cpu.for_each(
        s,
        Piece::cut(gradient, cpu.threads(), TILE_ROWS),
        #[inline(always)]
        |Piece { rows, blocks, mut out }| {
            let (_phase, ahead) = (trace::mark("input gradient"), out.prefetcher());
            for (direction, packed) in schedule.packed.iter().enumerate() {
                let is_reversed = schedule.config.directions.is_reversed(direction);
                let gates = gathered(
                    rows.len(),
                    #[inline(always)]
                    |index| {
                        let (group, row) = schedule.plan.home(rows.start + index, is_reversed);
                        &shards[schedule.shard(group, direction)].slopes.all().row(row)[first_word..]
                    },
                );
                multiply(
                    s,
                    &gates,
                    packed.input.backward.all().strips(blocks.clone()),
                    #[inline(always)]
                    |rows, blocks| ahead.fetch_tile(rows, blocks),
                    #[inline(always)]
                    |sums| sums.write(&mut out, direction > 0),
                );
            }
        },
    );
}

impl Scratch {
    pub fn matrices<S: Simd>(
        &mut self,
        s: S,
        cpu: &Cpu,
        schedule: &Schedule,
        shards: &[Shard],
        tokens: Rows,
        weights: &mut [Weights<Cpu>],
    ) -> Result<()> {
        let with_state = self.list_terms(schedule);
        let depth = |operand| if operand == Operand::Token { tokens.height() } else { with_state };
        self.pack(s, cpu, schedule, shards, tokens, depth)?;
        self.products.resize_with(self.products.len().max(cpu.threads()), OuterProduct::default);
        self.products.iter_mut().take(cpu.threads()).try_for_each(|product| product.reserve(s, tokens.height()))?;

        let Schedule { config, width, order, .. } = *schedule;
        let threads_each = cpu.threads().div_ceil(weights.len() * config.cell.gates());
        let pieces = weights.iter_mut().enumerate().flat_map(|(direction, weights)| {
            let [input, hidden] = [&mut weights.input, &mut weights.hidden]
                .map(|parameter| RowsMut::from(&mut parameter.gradient).bands(config.hidden));
            let gates = input.zip(hidden).enumerate().flat_map(move |(gate, ((_, input), (_, hidden)))| {
                let is_reset = config.cell == Cell::GruResetBefore && gate == 2;
                let state = if is_reset { Operand::ResetState } else { Operand::State };
                [(Operand::Token, order.first_input + gate, input), (state, order.hidden[gate], hidden)]
            });
            gates.flat_map(move |(operand, section, out)| {
                Piece::cut(out, threads_each, LANES).map(move |piece| (direction, operand, section, piece))
            })
        });
        cpu.for_each_with(
            s,
            &mut self.products,
            pieces,
            #[inline(always)]
            |product, (direction, operand, section, Piece { rows, blocks: columns, out })| {
                let _phase = trace::mark("weight gradients");
                let words = s.words(section * width + rows.start / LANES..section * width + blocks(rows.end));
                let gates = gathered(
                    depth(operand),
                    #[inline(always)]
                    |index: usize| {
                        let Term { group, row, .. } = self.terms[index];
                        &shards[schedule.shard(group, direction)].slopes.all().row(row)[words.clone()]
                    },
                );
                let operands = self.operands[direction][operand as usize].all().strips(columns);
                product.write(s, out, &gates, Form::Operands, operands);
            },
        );
        Ok(())
    }

    /// Lists first steps last, and returns how many terms come before those that start from a state of zeros.
    fn list_terms(&mut self, schedule: &Schedule) -> usize {
        self.terms.clear();
        let mut list = |wanted: std::ops::Range<usize>| {
            for (index, group) in schedule.plan.groups().iter().enumerate() {
                for step in wanted.start..wanted.end.min(group.steps.sequences()) {
                    let rows = group.steps.range(step).zip(group.states_before(step));
                    self.terms.extend(rows.map(|(row, state_before)| Term { group: index, row, state_before }));
                }
            }
            self.terms.len()
        };
        let (later, all) = (list(1..usize::MAX), list(0..1));
        if schedule.has_initial { all } else { later }
    }

    fn pack<S: Simd>(
        &mut self,
        s: S,
        cpu: &Cpu,
        schedule: &Schedule,
        shards: &[Shard],
        tokens: Rows,
        depth: impl Fn(Operand) -> usize + Sync,
    ) -> Result<()> {
        let Schedule { config, width, plan, .. } = *schedule;
        let kinds = [Operand::Token, Operand::State, Operand::ResetState];
        let kinds = &kinds[..if config.cell == Cell::GruResetBefore { 3 } else { 2 }];
        let operands = &mut self.operands[..config.directions.count()];
        for (strips, &operand) in operands.iter_mut().flat_map(|each| each.iter_mut().zip(kinds)) {
            strips.resize(s, depth(operand), if operand == Operand::Token { blocks(config.input) } else { width })?;
        }
        let parts = operands.iter_mut().enumerate().flat_map(|(direction, each)| {
            each.iter_mut().zip(kinds).flat_map(move |(strips, &operand)| {
                strips.all_mut().parts(s).map(move |(first, part)| (direction, operand, first, part))
            })
        });
        cpu.for_each(
            s,
            parts,
            #[inline(always)]
            |(direction, operand, first, part)| {
                let _phase = trace::mark("packing operands");
                let is_reversed = config.directions.is_reversed(direction);
                let rows = gathered(
                    depth(operand),
                    #[inline(always)]
                    |index: usize| {
                        let Term { group, row, state_before } = self.terms[index];
                        let shard = &shards[schedule.shard(group, direction)];
                        match operand {
                            Operand::Token => tokens.row(plan.groups()[group].tokens[usize::from(is_reversed)][row]),
                            Operand::State => shard.hidden_operands.all().row(state_before),
                            Operand::ResetState => shard.reset_hidden.all().row(row),
                        }
                    },
                );
                part.pack(s, &rows, first, if operand == Operand::Token { Form::Values } else { Form::Operands });
            },
        );
        Ok(())
    }
}

pub fn biases(schedule: &Schedule, shards: &[Shard], weights: &mut [Weights<Cpu>]) {
    let _phase = trace::mark("bias gradients");
    let Schedule { config, width, order, .. } = *schedule;
    for (direction, Weights { input_bias, hidden_bias, .. }) in weights.iter_mut().enumerate() {
        let input_sections = [0, 1, 2, 3].map(|gate| order.first_input + gate);
        for (bias, sections) in [(input_bias, input_sections), (hidden_bias, order.hidden)] {
            let gradient = bias.gradient.as_mut_slice();
            gradient.fill(0.0);
            for (index, group) in schedule.plan.groups().iter().enumerate() {
                let totals = shards[schedule.shard(index, direction)].gate_sums.all().row(group.sequences.len());
                for (gate, section) in gradient.chunks_mut(config.hidden).zip(sections) {
                    gate.iter_mut().zip(&totals[section * width * LANES..]).for_each(|(total, part)| *total += part);
                }
            }
        }
    }
}
