//! The inputs of matrix products, in the device's precision.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use nuggets_core::{Matrix, Precision, Result};
use nuggets_kernels::DEVICE;

use crate::{Address, Argument, Buffer, ByValue, Cuda, Grid};

/// A row-major matrix of the kernels' `Operand`: bf16 or f32. It keeps its memory when it shrinks.
#[derive(Default)]
pub struct Operands {
    pub(crate) bytes: Buffer<u8>,
    shape: [usize; 2],
}

/// `Conversion` in `device.cu`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Conversion {
    source: Address,
    target: Address,
    rows: usize,
    columns: usize,
    padded: usize,
}

impl Operands {
    /// The width that [`assign`](Self::assign) gives a matrix. cuBLAS's fastest kernels need rows of whole 16 bytes.
    pub fn padded(columns: usize) -> usize {
        columns.next_multiple_of(8)
    }

    /// Takes a new shape. The contents are unspecified until they are written.
    pub fn resize(&mut self, cuda: &Cuda, shape: [usize; 2]) -> Result<()> {
        // A failed allocation leaves no memory behind.
        self.shape = [0, 0];
        self.bytes.reserve(cuda, shape[0].saturating_mul(shape[1]).saturating_mul(operand_size(cuda)))?;
        self.shape = shape;
        Ok(())
    }

    /// Becomes `matrix`, rounded, with columns of zeros up to the [`padded`](Self::padded) width.
    pub fn assign(&mut self, cuda: &Cuda, matrix: &Matrix<Cuda>) -> Result<()> {
        Self::assign_all(cuda, [Some((self, matrix)), None, None])
    }

    /// Up to three [`assign`](Self::assign)s in one launch.
    pub fn assign_all(cuda: &Cuda, pairs: [Option<(&mut Self, &Matrix<Cuda>)>; 3]) -> Result<()> {
        let (mut conversions, mut count, mut largest) = ([Conversion::zeroed(); 3], 0, 0);
        for (operands, matrix) in pairs.into_iter().flatten() {
            let ([rows, columns], padded) = (matrix.shape(), Self::padded(matrix.columns()));
            operands.resize(cuda, [rows, padded])?;
            if rows * padded > 0 {
                conversions[count] = Conversion { source: matrix.raw(), target: operands.raw(), rows, columns, padded };
                (count, largest) = (count + 1, largest.max(rows * padded));
            }
        }
        let grid = Grid::blocks([largest.div_ceil(Grid::THREADS), count, 1]);
        // SAFETY: the matrices have the shapes that the kernel is told.
        unsafe { cuda.launch(DEVICE, "to_operands", grid, (ByValue(conversions),)) }
    }

    /// The whole matrix.
    pub fn view(&self) -> View<'_> {
        View { operands: self, first_column: 0, width: self.shape[1], transposed: false }
    }

    /// Some of its columns, which must exist.
    pub fn columns(&self, columns: Range<usize>) -> View<'_> {
        assert!(columns.end <= self.shape[1], "columns {columns:?} of a matrix of shape {:?}", self.shape);
        View { first_column: columns.start, width: columns.len(), ..self.view() }
    }
}

/// One side of [`Cuda::multiply`].
#[derive(Clone, Copy)]
pub struct View<'a> {
    operands: &'a Operands,
    first_column: usize,
    width: usize,
    pub(crate) transposed: bool,
}

impl View<'_> {
    /// The transpose.
    #[must_use]
    pub fn t(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    pub(crate) fn shape(&self) -> [usize; 2] {
        let rows = self.operands.shape[0];
        if self.transposed { [self.width, rows] } else { [rows, self.width] }
    }

    /// The first element, and the elements from one stored row to the next.
    pub(crate) fn memory(&self, cuda: &Cuda) -> Result<(Address, usize)> {
        let ([rows, stride], size) = (self.operands.shape, operand_size(cuda));
        Ok((self.operands.bytes.span(cuda, 0, rows * stride * size)?.offset::<u8>(self.first_column * size), stride))
    }
}

fn operand_size(cuda: &Cuda) -> usize {
    match cuda.precision() {
        Precision::F32 => 4,
        Precision::Bf16 => 2,
    }
}
