//! Weights as the right operands of the products. Each gate is padded with zeros to whole blocks of units.

use nuggets_core::Result;
use nuggets_simd::gemm::Strips;
use nuggets_simd::{Cpu, Grid, LANES, Rows, Simd, blocks, trace};

use super::shard::Sections;
use crate::layer::Weights;
use crate::{Cell, Config, Layer, Pass};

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
    /// Turns gate gradients, in the order of their [`Sections`], into input or state gradients.
    pub backward: Strips,
}

pub fn pack<S: Simd>(s: S, cpu: &Cpu, layer: &mut Layer<Cpu>, pass: Pass) -> Result<()> {
    let Config { cell, input, hidden, .. } = layer.config;
    let (width, sections) = (blocks(hidden), Sections::of(cell));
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
        [(&mut packed.input, &weights.input, [0, 1, 2, 3]), (&mut packed.hidden, &weights.hidden, sections.hidden)]
    });
    cpu.for_each(
        s,
        matrices,
        #[inline(always)]
        |(packed, parameter, places)| {
            let _phase = trace::mark("packing");
            for (gate, place) in places.into_iter().enumerate().take(cell.gates()) {
                let rows = Rows::from(&parameter.value).rows(gate * hidden..(gate + 1) * hidden);
                packed.forward.pack_transposed(s, gate * width, rows);
                if pass == Pass::Train {
                    let depth = place * width * LANES..(place + 1) * width * LANES;
                    packed.backward.pack_part(
                        s,
                        depth,
                        blocks(rows.width()),
                        #[inline(always)]
                        |unit, block| {
                            if unit < hidden { rows.load(s, unit, block) } else { s.splat(0.0) }
                        },
                    );
                }
            }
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
