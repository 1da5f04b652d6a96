use std::sync::Mutex;

use ndarray::{Array2, s};
use nuggets_core::{Error, Matrix, Result};
use nuggets_cuda::{Address, Argument, Cuda};
use nuggets_kernels::embed::QUAD;

use super::Room;
use crate::Tables;

/// An embedding table on a GPU. Every slot of a row is padded with zeros to whole `float4`s.
pub struct Table {
    /// A row for each slot.
    values: Matrix<Cuda>,
    shape: [usize; 3],
    /// An input table keeps the memory of its launches, so that a chunk allocates nothing.
    pub(super) room: Mutex<Room>,
}

impl Table {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    /// The address of a row. Fails, naming `what`, unless the table has this shape.
    pub fn address(&self, what: &str, shape: [usize; 3], row: usize) -> Result<Address> {
        if shape != self.shape {
            let [expected, found] = [shape, self.shape].map(|[rows, slots, dim]| [rows, slots * dim]);
            return Err(Error::Shape { what: what.into(), expected, found });
        }
        Ok(self.values.buffer().raw().offset::<f32>(row * shape[1] * self.values.columns()))
    }
}

impl Tables for Cuda {
    type Table = Table;

    fn table(&self, shape @ [rows, slots, dim]: [usize; 3], value: impl Fn(usize, usize) -> f32) -> Result<Table> {
        // The GPU's memory is claimed first, since its lack is an error and the host's is fatal.
        let mut values = Matrix::zeros(self, [rows.saturating_mul(slots), dim.next_multiple_of(QUAD)])?;
        let padded = |(slot, column)| if column < dim { value(slot / slots, slot % slots * dim + column) } else { 0.0 };
        values.assign(self, Array2::from_shape_fn(values.shape(), padded).view())?;
        Ok(Table { values, shape, room: Mutex::default() })
    }

    fn read_table(&self, table: &Table) -> Result<Array2<f32>> {
        let ([rows, slots, dim], padded) = (table.shape, table.values.to_array(self)?);
        Ok(padded.slice(s![.., ..dim]).to_shape([rows, slots * dim]).expect("the sizes agree").into_owned())
    }
}
