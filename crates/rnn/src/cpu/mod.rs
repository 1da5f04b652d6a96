//! LSTM and GRU on SIMD.
//!
//! Sequences are independent, so a thread takes one direction of one group of them, a *shard*, from its first step to
//! its last; [`Split`] says when it gets help. Within a group the sequences are sorted by length and the rows are
//! stored step by step, so each step is one matrix product on a shrinking block of rows, with the gate maths as its
//! epilogue. Everything that is not recurrent (input projections, input and weight gradients) is a large product
//! outside the step loop.
//!
//! The tape holds no gates and no states. Each gate's gradient is that of `h` or `c` times a *slope* which the forward
//! pass already knows, so that pass stores the slopes, and the backward pass multiplies them in place.

mod backward;
mod forward;
mod gradients;
mod packed;
mod plan;
mod projection;
mod shard;
mod split;

use nuggets_core::{Device, Matrix, Result};
use nuggets_dense::Gather;
use nuggets_simd::{Cpu, Grid, Hand, LANES, RowsMut, Simd, dispatch};

use crate::{Cell, Input, InputGradient, Layer, Output, OutputGradient, Pass, Recurrent, State};
use packed::Packed;
use plan::Plan;
use projection::Distinct;
use shard::{Job, Schedule, Shard};
pub use split::Split;

#[derive(Default)]
pub struct Workspace {
    plan: Plan,
    /// Every direction of the first group, then of the next.
    shards: Vec<Shard>,
    distinct: Distinct,
    gradients: gradients::Scratch,
}

impl Recurrent for Cpu {
    type Packed = [Packed; 2];
    type Workspace = Workspace;

    fn pack(&self, layer: &mut Layer<Self>, pass: Pass) -> Result<()> {
        dispatch!(self, s => packed::pack(s, self, layer, pass))
    }

    fn forward(&self, layer: &mut Layer<Self>, input: Input<Self>, output: Output<Self>, pass: Pass) -> Result<()> {
        let cpu = split::repaid(self, layer.config, input.batch);
        cpu.enter(|| dispatch!(cpu, s => forward(s, &cpu, layer, input, None, output, pass)))
    }

    fn infer_looked_up(
        &self,
        layer: &mut Layer<Self>,
        input: Input<Self>,
        lookup: &Gather<Self>,
        output: Output<Self>,
    ) -> Result<()> {
        let rows @ Some(_) = lookup.one_each(input.tokens.rows()) else {
            return layer.look_up_and_infer(self, input, lookup, output);
        };
        let cpu = split::repaid(self, layer.config, input.batch);
        cpu.enter(|| dispatch!(cpu, s => forward(s, &cpu, layer, input, rows, output, Pass::Infer)))
    }

    fn backward(
        &self,
        layer: &mut Layer<Self>,
        input: Input<Self>,
        upstream: OutputGradient<Self>,
        gradient: InputGradient<Self>,
    ) -> Result<()> {
        let cpu = split::repaid(self, layer.config, input.batch);
        cpu.enter(|| dispatch!(cpu, s => backward(s, &cpu, layer, input, upstream, gradient)))
    }
}

fn forward<S: Simd>(
    s: S,
    cpu: &Cpu,
    layer: &mut Layer<Cpu>,
    input: Input<Cpu>,
    looked_up: Option<&[u32]>,
    output: Output<Cpu>,
    pass: Pass,
) -> Result<()> {
    let Layer { config, packed, workspace: Workspace { plan, shards, distinct, .. }, .. } = layer;
    let (config, directions) = (*config, config.directions.count());
    let split = Split::new(cpu, config, input.batch.sequences());
    plan.draw(input.batch, split.groups);
    let schedule = Schedule::new(cpu, config, split, plan, &packed[..directions], &input, pass);
    let distinct = looked_up.map(|rows| distinct.project(s, cpu, &schedule, input.tokens.into(), rows)).transpose()?;
    shards.resize_with(shards.len().max(schedule.jobs().len()), Shard::default);
    schedule.jobs().zip(&mut *shards).try_for_each(|(job, shard)| shard.reserve(s, job))?;

    let hands = Hand::deal(output.tokens.into(), plan.owners(), split.groups as u32)
        .flat_map(|mut hand| (0..directions).map(move |_| hand.take_columns(config.hidden)));
    cpu.at_most(split.at_once).for_each(
        s,
        schedule.jobs().zip(&mut *shards).zip(hands),
        #[inline(always)]
        |((job, shard), output)| shard.forward(s, job, input, distinct, output),
    );
    if let Some([last]) = output.last {
        schedule.jobs().zip(&*shards).for_each(|(job, shard)| write_state(job, last, [&shard.hidden, &shard.cell]));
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
    let Layer { config, weights, packed, workspace: Workspace { plan, shards, gradients, .. }, .. } = layer;
    let split = Split::new(cpu, *config, input.batch.sequences());
    plan.find_homes();
    let schedule = Schedule::new(cpu, *config, split, plan, &packed[..weights.len()], &input, Pass::Train);
    let wants_initial = gradient.initial.is_some();
    cpu.at_most(split.at_once).for_each(
        s,
        schedule.jobs().zip(&mut *shards),
        #[inline(always)]
        |(job, shard)| shard.backward(s, job, &upstream, wants_initial),
    );

    gradients::tokens(s, cpu, &schedule, shards, gradient.tokens.into());
    gradients.matrices(s, cpu, &schedule, shards, input.tokens.into(), weights)?;
    gradients::biases(&schedule, shards, weights);
    if let Some(bias) = gradient.sequence_bias {
        schedule.jobs().zip(&*shards).for_each(|(job, shard)| write_sequence_bias(job, shard, bias));
    }
    if let Some([initial]) = gradient.initial {
        schedule.jobs().zip(&*shards).for_each(|(job, shard)| write_state(job, initial, [&shard.hidden, &shard.cell]));
    }
    Ok(())
}

/// Copies a shard's part of a state out of its grids for `h` and `c`.
fn write_state(job: Job, state: &mut State<Cpu>, grids: [&Grid; 2]) {
    let parts = if job.config.cell == Cell::Lstm { 2 } else { 1 };
    for (matrix, grid) in [&mut state.hidden, &mut state.cell].into_iter().zip(grids).take(parts) {
        let mut target = RowsMut::from(matrix).columns(job.columns());
        for (slot, sequence) in job.group.sequences.iter().enumerate() {
            target.row_mut(sequence.index).copy_from_slice(&grid.all().row(slot)[..job.config.hidden]);
        }
    }
}

fn write_sequence_bias(job: Job, shard: &Shard, gradient: &mut Matrix<Cpu>) {
    let (hidden, sums) = (job.config.hidden, shard.gate_sums.all());
    let mut target = RowsMut::from(gradient).columns(job.gate_columns());
    for (slot, sequence) in job.group.sequences.iter().enumerate() {
        let sections = sums.row(slot).chunks(job.width * LANES).skip(job.order.first_input);
        for (gate, section) in target.row_mut(sequence.index).chunks_mut(hidden).zip(sections) {
            gate.copy_from_slice(&section[..hidden]);
        }
    }
}
