use ndarray::Array2;
use nuggets_core::Result;
use nuggets_simd::{Cpu, LANES, SharedRows, blocks};

use crate::Tables;

/// An embedding table on the CPU. Every slot of a row starts on a cache line.
pub struct Table {
    rows: SharedRows,
    slots: usize,
    dim: usize,
}

impl Table {
    /// The rows, as kernels see them.
    #[inline(always)]
    pub fn rows(&self) -> &SharedRows {
        &self.rows
    }

    /// The columns that each line of a row holds.
    fn columns(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        (0..self.slots).flat_map(|slot| {
            let end = (slot + 1) * self.dim;
            (slot * self.dim..end).step_by(LANES).map(move |start| start..end.min(start + LANES))
        })
    }
}

impl Tables for Cpu {
    type Table = Table;

    fn table(&self, [rows, slots, dim]: [usize; 3], value: impl Fn(usize, usize) -> f32) -> Result<Table> {
        let table = Table { rows: SharedRows::zeros(rows, slots.saturating_mul(blocks(dim)))?, slots, dim };
        for row in 0..rows {
            for (line, columns) in table.rows.row(row).iter().zip(table.columns()) {
                let mut lanes = [0.0; LANES];
                lanes.iter_mut().zip(columns).for_each(|(lane, column)| *lane = value(row, column));
                line.set(lanes);
            }
        }
        Ok(table)
    }

    fn read_table(&self, table: &Table) -> Result<Array2<f32>> {
        let shape = [table.rows.height(), table.slots * table.dim];
        let mut values = Vec::with_capacity(shape[0] * shape[1]);
        for row in 0..shape[0] {
            for (line, columns) in table.rows.row(row).iter().zip(table.columns()) {
                values.extend_from_slice(&line.get()[..columns.len()]);
            }
        }
        Ok(Array2::from_shape_vec(shape, values).expect("the lines cover every column"))
    }
}
