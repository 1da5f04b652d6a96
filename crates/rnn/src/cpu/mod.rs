//! LSTM and GRU on SIMD.
//!
//! Sequences are independent, so a batch is dealt into groups, and a thread takes one direction of one group, a
//! *shard*, from its first step to its last: no step waits for another thread. Within a group the sequences are sorted
//! by length and the rows are stored step by step, so each step is one matrix product on a shrinking block of rows,
//! with the gate maths as its epilogue. Everything that is not recurrent (input projections, input and weight
//! gradients) is a large product outside the step loop.

mod backward;
mod forward;
mod packed;
mod shard;
mod weight_gradients;

use nuggets_core::{Matrix, Result};
use nuggets_simd::gemm::OuterProduct;
use nuggets_simd::{Cpu, RowsMut, Simd, blocks, dispatch, trace};

use crate::plan::Plan;
use crate::{Cell, Input, InputGradient, Layer, Output, OutputGradient, Pass, Recurrent, State};
use packed::Packed;
use shard::{Job, Shard};

#[derive(Default)]
pub struct Workspace {
    plan: Plan,
    /// Every direction of the first group, then of the next.
    shards: Vec<Shard>,
    products: Vec<OuterProduct>,
}

impl Recurrent for Cpu {
    type Packed = [Packed; 2];
    type Workspace = Workspace;

    fn pack(&self, layer: &mut Layer<Self>, pass: Pass) -> Result<()> {
        dispatch!(self, s => packed::pack(s, self, layer, pass))
    }

    fn forward(&self, layer: &mut Layer<Self>, input: Input<Self>, output: Output<Self>, pass: Pass) -> Result<()> {
        dispatch!(self, s => forward(s, self, layer, input, output, pass))
    }

    fn backward(
        &self,
        layer: &mut Layer<Self>,
        input: Input<Self>,
        upstream: OutputGradient<Self>,
        gradient: InputGradient<Self>,
    ) -> Result<()> {
        dispatch!(self, s => backward(s, self, layer, input, upstream, gradient))
    }
}

fn forward<S: Simd>(
    s: S,
    cpu: &Cpu,
    layer: &mut Layer<Cpu>,
    input: Input<Cpu>,
    output: Output<Cpu>,
    pass: Pass,
) -> Result<()> {
    let Layer { config, packed, workspace: Workspace { plan, shards, .. }, .. } = layer;
    plan.draw(input.batch, config.directions.count(), cpu.threads());
    let jobs = Job::all(config, plan, packed, input.initial.is_some());
    shards.resize_with(shards.len().max(jobs.len()), Shard::default);
    jobs.clone().zip(&mut *shards).try_for_each(|(job, shard)| shard.reserve(s, job, pass))?;
    cpu.for_each(
        s,
        jobs.clone().zip(&mut *shards),
        #[inline(always)]
        |(job, shard)| shard.forward(s, job, input, pass),
    );

    let _phase = trace::mark("gathering results");
    cpu.for_each_row(
        s,
        output.tokens.into(),
        #[inline(always)]
        |token, row| {
            for (part, (shard, row)) in row.chunks_mut(config.hidden).zip(plan.homes(token, config.directions)) {
                let first = plan.groups()[shard / config.directions.count()].sequences.len();
                part.copy_from_slice(&shards[shard].hidden.all().row(first + row)[..config.hidden]);
            }
        },
    );
    if let Some([last]) = output.last {
        for (job, shard) in jobs.zip(&*shards) {
            write_state(job, last, [&shard.hidden, &shard.cell], |slot| job.group.last_state(slot));
        }
    }
    Ok(())
}

fn backward<S: Simd>(
    s: S,
    cpu: &Cpu,
    layer: &mut Layer<Cpu>,
    input: Input<Cpu>,
    upstream: OutputGradient<Cpu>,
    gradient: InputGradient<Cpu>,
) -> Result<()> {
    let Layer { config, weights, packed, workspace: Workspace { plan, shards, products } } = layer;
    let jobs = Job::all(config, plan, packed, input.initial.is_some());
    let wants_initial = gradient.initial.is_some();
    cpu.for_each(
        s,
        jobs.clone().zip(&mut *shards),
        #[inline(always)]
        |(job, shard)| {
            shard.backward(s, job, &upstream, wants_initial);
        },
    );

    let done = jobs.zip(&*shards);
    weight_gradients::matrices(s, cpu, *config, weights, done.clone(), products)?;
    weight_gradients::biases(s, weights, done.clone());
    let _phase = trace::mark("gathering results");
    cpu.for_each_row(
        s,
        gradient.tokens.into(),
        #[inline(always)]
        |token, total| {
            total.fill(0.0);
            for (shard, row) in plan.homes(token, config.directions) {
                total
                    .iter_mut()
                    .zip(shards[shard].input_gradient.all().row(row))
                    .for_each(|(total, part)| *total += part);
            }
        },
    );
    if let Some(bias) = gradient.sequence_bias {
        done.clone().for_each(|(job, shard)| write_sequence_bias(job, shard, bias));
    }
    if let Some([initial]) = gradient.initial {
        done.for_each(|(job, shard)| write_state(job, initial, [&shard.edge, &shard.carry], |slot| slot));
    }
    Ok(())
}

/// Copies a shard's part of a state out of its grids for `h` and `c`.
fn write_state(job: Job, state: &mut State<Cpu>, grids: [&nuggets_simd::Grid; 2], row_of: impl Fn(usize) -> usize) {
    let parts = if job.config.cell == Cell::Lstm { 2 } else { 1 };
    for (matrix, grid) in [&mut state.hidden, &mut state.cell].into_iter().zip(grids).take(parts) {
        let mut target = RowsMut::from(matrix).columns(job.columns());
        for (slot, sequence) in job.group.sequences.iter().enumerate() {
            target.row_mut(sequence.index).copy_from_slice(&grid.all().row(row_of(slot))[..job.config.hidden]);
        }
    }
}

fn write_sequence_bias(job: Job, shard: &Shard, gradient: &mut Matrix<Cpu>) {
    let (hidden, sums) = (job.config.hidden, shard.gate_sums.all());
    let mut target = RowsMut::from(gradient).columns(job.gate_columns());
    for (slot, sequence) in job.group.sequences.iter().enumerate() {
        let sections = sums.row(slot).chunks(blocks(hidden) * nuggets_simd::LANES).skip(job.sections().first_input);
        for (gate, section) in target.row_mut(sequence.index).chunks_mut(hidden).zip(sections) {
            gate.copy_from_slice(&section[..hidden]);
        }
    }
}
