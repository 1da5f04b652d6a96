use std::ops::Range;

use ndarray::Array2;
use nuggets_core::{HostBuffer, Result};
use nuggets_simd::{Cpu, LANES, SharedRows, blocks, dispatch};

use crate::Tables;

/// How many lines a thread fills at a time: two huge pages, so that threads seldom wait for the same one.
const BAND_LINES: usize = 1 << 16;

/// An embedding table on the CPU. Every slot of a row starts on a cache line, and steps keep its padding zero.
pub struct Table {
    pub(super) lines: HostBuffer<[f32; LANES]>,
    /// Room for the threads' copies of frequent rows.
    pub(super) copies: HostBuffer<[f32; LANES]>,
    slots: usize,
    dim: usize,
}

impl Table {
    /// The number of lines in a row.
    pub fn width(&self) -> usize {
        self.slots * blocks(self.dim)
    }

    /// All rows, one after another.
    pub fn lines(&self) -> &[[f32; LANES]] {
        &self.lines
    }

    /// All rows, to write them.
    pub fn lines_mut(&mut self) -> &mut [[f32; LANES]] {
        &mut self.lines
    }

    /// The rows, for several threads to write.
    pub fn share(&mut self) -> SharedRows<'_> {
        let width = self.width();
        SharedRows::new(&mut self.lines, width)
    }
}

/// The columns that each line of a row holds.
fn columns(slots: usize, dim: usize) -> Vec<Range<usize>> {
    let slot = |end: usize| (end - dim..end).step_by(LANES).map(move |start| start..end.min(start + LANES));
    (1..=slots).flat_map(|count| slot(count * dim)).collect()
}

impl Tables for Cpu {
    type Table = Table;

    fn table(&self, [rows, slots, dim]: [usize; 3], value: impl Fn(usize, usize) -> f32 + Sync) -> Result<Table> {
        let columns = columns(slots, dim);
        let (width, mut lines) =
            (columns.len(), HostBuffer::<[f32; LANES]>::zeros(rows.saturating_mul(columns.len()))?);
        let band = BAND_LINES.div_ceil(width);
        let bands = lines.chunks_mut(band * width).enumerate();
        dispatch!(self, s => self.for_each(s, bands, #[inline(always)] |(index, lines)| {
            for (row, lines) in (index * band..).zip(lines.chunks_mut(width)) {
                for (line, columns) in lines.iter_mut().zip(&columns) {
                    for (lane, column) in line.iter_mut().zip(columns.clone()) {
                        *lane = value(row, column);
                    }
                }
            }
        }));
        Ok(Table { lines, copies: HostBuffer::default(), slots, dim })
    }

    fn read_table(&self, table: &Table) -> Result<Array2<f32>> {
        let slots = table.lines.chunks(blocks(table.dim)).map(|slot| &slot.as_flattened()[..table.dim]);
        let shape = [slots.len() / table.slots, table.slots * table.dim];
        let mut values = Vec::with_capacity(shape[0] * shape[1]);
        slots.for_each(|slot| values.extend_from_slice(slot));
        Ok(Array2::from_shape_vec(shape, values).expect("the slots cover every column"))
    }
}
