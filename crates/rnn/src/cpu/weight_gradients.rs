//! The parameters' gradients, from what the shards left. Threads split the rows of the result, not the tokens, so there
//! are no partial sums to merge, and shards are always added in the same order.

use nuggets_core::Result;
use nuggets_simd::gemm::OuterProduct;
use nuggets_simd::{Cpu, LANES, RowsMut, Simd, blocks, trace};

use super::shard::{Job, Shard};
use crate::layer::Weights;
use crate::{Cell, Config};

/// Rows are read in short pieces far apart, which the CPU does not prefetch by itself.
const AHEAD_ROWS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Hidden,
    Input,
}

pub fn matrices<'a, S: Simd>(
    s: S,
    cpu: &Cpu,
    config: Config,
    weights: &mut [Weights<Cpu>],
    shards: impl Iterator<Item = (Job<'a>, &'a Shard)> + Clone + Sync,
    products: &mut Vec<OuterProduct>,
) -> Result<()> {
    let whole_gates = 2 * weights.len() * config.cell.gates();
    let height = blocks(config.hidden).div_ceil((2 * cpu.threads()).div_ceil(whole_gates)) * LANES;
    products.resize_with(cpu.threads(), OuterProduct::default);
    products.iter_mut().try_for_each(|product| product.reserve(s, [height, config.input.max(config.hidden)]))?;

    let matrices = weights.iter_mut().enumerate().flat_map(|(direction, weights)| {
        [(direction, Side::Hidden, &mut weights.hidden), (direction, Side::Input, &mut weights.input)]
    });
    let bands = matrices.flat_map(|(direction, side, parameter)| {
        RowsMut::from(&mut parameter.gradient).bands(config.hidden).enumerate().flat_map(move |(gate, (_, rows))| {
            rows.bands(height).map(move |(top, band)| (direction, side, gate, top / LANES, band))
        })
    });
    cpu.for_each_with(
        s,
        products,
        bands,
        #[inline(always)]
        |product, (direction, side, gate, first_block, mut band)| {
            let _phase = trace::mark("weight gradients");
            band.clear();
            for (job, shard) in shards.clone().filter(|(job, _)| job.direction == direction) {
                let (sections, rows) = (job.sections(), &job.group.rows);
                let section = if side == Side::Input { sections.first_input + gate } else { sections.hidden[gate] };
                let (gradients, first_block) = (shard.gate_gradients.all(), section * job.width() + first_block);
                let reads_state = side == Side::Hidden && !(config.cell == Cell::GruResetBefore && gate == 2);
                let operands = match side {
                    Side::Input => shard.input.all(),
                    Side::Hidden if reads_state => shard.hidden_operands.all(),
                    Side::Hidden => shard.reset_hidden.all(),
                };
                let from_zeros = side == Side::Hidden && !job.has_initial;
                let first =
                    job.group.steps.ranges().next().filter(|_| from_zeros).map_or(0, |first_step| first_step.end);
                let operand_row = |row: usize| if reads_state { rows[row].state_before } else { row };
                let (gradients_ahead, operands_ahead) = (gradients.prefetcher(), operands.prefetcher());
                product.add_to(
                    s,
                    &mut band,
                    rows.len() - first,
                    #[inline(always)]
                    |row, block| {
                        gradients_ahead.fetch(first + row + AHEAD_ROWS, (first_block + block) / S::PER_WORD);
                        gradients.load_operands(s, first + row, first_block + block)
                    },
                    #[inline(always)]
                    |row, block| {
                        operands_ahead.fetch(operand_row(first + row) + AHEAD_ROWS, block / S::PER_WORD);
                        operands.load_operands(s, operand_row(first + row), block)
                    },
                );
            }
        },
    );
    Ok(())
}

pub fn biases<'a, S: Simd>(s: S, weights: &mut [Weights<Cpu>], shards: impl Iterator<Item = (Job<'a>, &'a Shard)>) {
    let _phase = trace::mark("bias gradients");
    for weights in &mut *weights {
        weights.input_bias.gradient.as_mut_slice().fill(0.0);
        weights.hidden_bias.gradient.as_mut_slice().fill(0.0);
    }
    s.vectorized(
        #[inline(always)]
        || {
            for (job, shard) in shards {
                let (sections, sums, hidden) = (job.sections(), shard.gate_sums.all(), job.config.hidden);
                let Weights { input_bias, hidden_bias, .. } = &mut weights[job.direction];
                let input_sections = [0, 1, 2, 3].map(|gate| sections.first_input + gate);
                for (bias, places) in [(input_bias, input_sections), (hidden_bias, sections.hidden)] {
                    for (gate, place) in bias.gradient.as_mut_slice().chunks_mut(hidden).zip(places) {
                        for slot in 0..sums.height() {
                            let section = &sums.row(slot)[place * job.width() * LANES..];
                            gate.iter_mut().zip(section).for_each(|(total, part)| *total += part);
                        }
                    }
                }
            }
        },
    );
}
