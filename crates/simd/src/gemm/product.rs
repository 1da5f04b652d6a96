//! A whole product of plain values, spread over threads.

use nuggets_core::Result;

use super::source::rows_ahead;
use super::{Piece, Right, Source, TILE_ROWS, multiply};
use crate::{Cpu, Grid, Rows, RowsMut, Simd, blocks, trace};

/// Scratch space for `out = left · right + bias`: each thread turns its rows of `left` into operands here.
#[derive(Default)]
pub struct Product {
    operands: Vec<Grid>,
    phase: &'static str,
}

impl Product {
    /// Makes room for a left operand of up to this shape. Traces will show the product as `phase`.
    pub fn reserve<S: Simd>(&mut self, s: S, cpu: &Cpu, [rows, width]: [usize; 2], phase: &'static str) -> Result<()> {
        self.phase = phase;
        self.operands.resize_with(self.operands.len().max(cpu.threads()), Grid::default);
        let mut grids = self.operands.iter_mut().take(cpu.threads());
        grids.try_for_each(|grid| grid.resize_for_operands(s, rows.min(Piece::MAX_ROWS), blocks(width)))
    }

    /// Overwrites `out`. The bias is one row.
    pub fn write<S: Simd>(
        &mut self,
        s: S,
        cpu: &Cpu,
        left: &impl Source,
        right: Right,
        bias: Option<Rows>,
        out: RowsMut,
    ) {
        cpu.for_each_with(
            s,
            &mut self.operands,
            Piece::cut(out, cpu.threads(), TILE_ROWS),
            #[inline(always)]
            |operands, Piece { rows, blocks, mut out }| {
                let _phase = trace::mark(self.phase);
                let (mut operands, target) = (operands.rows_mut(0..rows.len()), out.prefetcher());
                let ahead = rows_ahead(operands.width() * S::PER_WORD);
                for (index, row) in rows.enumerate() {
                    left.fetch(row + ahead);
                    operands.store_operand_row(s, index, left.row(row));
                }
                multiply(
                    s,
                    &operands.shared(),
                    right.strips(blocks.clone()),
                    #[inline(always)]
                    |rows, blocks| target.fetch_tile(rows, blocks),
                    #[inline(always)]
                    |mut sums| {
                        if let Some(bias) = &bias {
                            sums.map(
                                #[inline(always)]
                                |_, block, [sum]| [sum + bias.load(s, 0, blocks.start + block)],
                            );
                        }
                        sums.write(&mut out, false);
                    },
                );
            },
        );
    }
}
