//! Weights as the right operands of the products. Each gate is padded with zeros to whole blocks of units.

use nuggets_core::Result;
use nuggets_simd::gemm::{Form, Strips, StripsMut};
use nuggets_simd::{Cpu, Grid, LANES, Rows, Simd, blocks, trace};

use super::shard::GateOrder;
use crate::layer::Weights;
use crate::{Cell, Config, Layer, Pass};

/// Blocks of units that a thread packs both ways while they are in its cache.
const PART_BLOCKS: usize = 4;

/// One direction's weights.
#[derive(Default)]
pub struct Packed {
    pub input: PackedMatrix,
    pub hidden: PackedMatrix,
    /// One row: both biases summed for each gate, then the one that a GRU's reset gate scales, kept apart.
    pub bias: Grid,
}

#[derive(Default)]
pub struct PackedMatrix {
    /// Transposed: turns inputs or states into gates.
    pub forward: Strips,
    /// Turns gate gradients, in their [`GateOrder`], into input or state gradients.
    pub backward: Strips,
}

pub fn pack<S: Simd>(s: S, cpu: &Cpu, layer: &mut Layer<Cpu>, pass: Pass) -> Result<()> {
    let Config { cell, input, hidden, .. } = layer.config;
    let (width, order) = (blocks(hidden), GateOrder::of(cell));
    for (packed, weights) in layer.packed.iter_mut().zip(&layer.weights) {
        for (matrix, depth) in [(&mut packed.input, input), (&mut packed.hidden, hidden)] {
            matrix.forward.resize(s, depth, cell.gates() * width)?;
            if pass == Pass::Train {
                matrix.backward.resize(s, cell.gates() * width * LANES, blocks(depth))?;
            }
        }
        pack_bias(layer.config, weights, &mut packed.bias)?;
    }

    let matrices = layer.packed.iter_mut().zip(&layer.weights).flat_map(|(packed, weights)| {
        [(&mut packed.input, &weights.input, [0, 1, 2, 3]), (&mut packed.hidden, &weights.hidden, order.hidden)]
    });
    let parts = matrices.flat_map(|(packed, parameter, places)| {
        let (mut rows, mut forward) = (Rows::from(&parameter.value), packed.forward.all_mut());
        let mut backward = if pass == Pass::Train { packed.backward.all_mut() } else { StripsMut::default() };
        let mut sections = [(); 4].map(|()| backward.take_rows(s, width * LANES));
        places.into_iter().take(cell.gates()).flat_map(move |place| {
            let (mut rows, mut forward) = (rows.take_rows(hidden), forward.take_strips(width));
            let (mut backward, units) = (std::mem::take(&mut sections[place]), PART_BLOCKS * LANES);
            (0..width.div_ceil(PART_BLOCKS))
                .map(move |_| (rows.take_rows(units), forward.take_strips(PART_BLOCKS), backward.take_rows(s, units)))
        })
    });
    // Packing a weight takes about as long as sixteen multiplies.
    let cpu = cpu.for_work(16 * layer.config.bias_width() * (input + hidden));
    cpu.for_each(
        s,
        parts,
        #[inline(always)]
        |(rows, forward, backward)| {
            let _phase = trace::mark("packing weights");
            backward.pack(s, &rows, 0, Form::Values);
            forward.pack_transposed(s, rows);
        },
    );
    Ok(())
}

fn pack_bias(Config { cell, hidden, .. }: Config, weights: &Weights<Cpu>, packed: &mut Grid) -> Result<()> {
    let padded = blocks(hidden) * LANES;
    packed.resize(1, 4 * blocks(hidden))?;
    let mut packed = packed.all_mut();
    let row = packed.row_mut(0);
    row.fill(0.0);
    let scaled_apart = if cell == Cell::Gru { 3 } else { 2 };
    for (bias, places) in [(&weights.input_bias, [0, 1, 2, 3]), (&weights.hidden_bias, [0, 1, scaled_apart, 3])] {
        for (gate, place) in bias.value.as_slice().chunks(hidden).zip(places) {
            row[place * padded..].iter_mut().zip(gate).for_each(|(sum, bias)| *sum += bias);
        }
    }
    Ok(())
}
