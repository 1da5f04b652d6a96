use bytemuck::Pod;
use ndarray::{Array2, ArrayView2, ArrayViewMut2};

use crate::host::grown;
use crate::{Device, Error, HostDevice, Result};

/// A row-major matrix of a device's scalars.
pub type Matrix<D> = Array<D, <D as Device>::Scalar>;

/// A row-major two-dimensional array on a device. It keeps its memory when it shrinks, so reusing it is free.
pub struct Array<D: Device, T: Pod + Send + Sync> {
    buffer: D::Buffer<T>,
    capacity: usize,
    shape: [usize; 2],
}

impl<D: Device, T: Pod + Send + Sync> Default for Array<D, T> {
    fn default() -> Self {
        Self { buffer: Default::default(), capacity: 0, shape: [0, 0] }
    }
}

impl<D: Device, T: Pod + Send + Sync> Array<D, T> {
    /// An array of zeros.
    pub fn zeros(device: &D, shape: [usize; 2]) -> Result<Self> {
        let mut array = Self::default();
        array.resize(device, shape)?;
        Ok(array)
    }

    /// A copy of a host array.
    pub fn from_view(device: &D, host: ArrayView2<T>) -> Result<Self> {
        let mut array = Self::default();
        array.assign(device, host)?;
        Ok(array)
    }

    /// Takes a new shape. The contents are unspecified until they are written.
    pub fn resize(&mut self, device: &D, shape: [usize; 2]) -> Result<()> {
        let len = shape[0].saturating_mul(shape[1]);
        if len > self.capacity {
            let capacity = grown(self.capacity, len);
            (self.buffer, self.capacity) = (device.zeros(capacity)?, capacity);
        }
        self.shape = shape;
        Ok(())
    }

    /// Takes the shape and contents of a host array.
    pub fn assign(&mut self, device: &D, host: ArrayView2<T>) -> Result<()> {
        self.resize(device, host.dim().into())?;
        device.write(host.as_standard_layout().as_slice().expect("standard layout"), &mut self.buffer)
    }

    /// Becomes a single column that holds `host`.
    pub fn assign_column(&mut self, device: &D, host: &[T]) -> Result<()> {
        self.resize(device, [host.len(), 1])?;
        device.write(host, &mut self.buffer)
    }

    /// A copy on the host.
    pub fn to_array(&self, device: &D) -> Result<Array2<T>> {
        let mut host = Array2::from_elem(self.shape, T::zeroed());
        device.read(&self.buffer, host.as_slice_mut().expect("standard layout"))?;
        Ok(host)
    }

    /// Rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.shape[1]
    }

    /// Fails, naming `what` and both shapes, unless the array has the `expected` shape.
    pub fn expect_shape(&self, what: &str, expected: [usize; 2]) -> Result<()> {
        if self.shape == expected {
            Ok(())
        } else {
            Err(Error::Shape { what: what.into(), expected, found: self.shape })
        }
    }

    /// The memory behind the array, for kernel launches. It may be longer than the array.
    pub fn buffer(&self) -> &D::Buffer<T> {
        &self.buffer
    }

    /// The memory behind the array, for kernel launches that write.
    pub fn buffer_mut(&mut self) -> &mut D::Buffer<T> {
        &mut self.buffer
    }
}

impl<D: HostDevice, T: Pod + Send + Sync> Array<D, T> {
    /// The elements, row after row.
    pub fn as_slice(&self) -> &[T] {
        &D::slice(&self.buffer)[..self.shape[0] * self.shape[1]]
    }

    /// The elements, row after row, for writing.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut D::slice_mut(&mut self.buffer)[..self.shape[0] * self.shape[1]]
    }

    /// The array in place.
    pub fn view(&self) -> ArrayView2<'_, T> {
        ArrayView2::from_shape(self.shape, self.as_slice()).expect("the slice has the array's size")
    }

    /// The array in place, for writing.
    pub fn view_mut(&mut self) -> ArrayViewMut2<'_, T> {
        ArrayViewMut2::from_shape(self.shape, self.as_mut_slice()).expect("the slice has the array's size")
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use crate::{Matrix, Reference};

    #[test]
    fn a_strided_view_keeps_its_meaning() {
        let host = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
        assert_eq!(Matrix::from_view(&Reference, host.t()).unwrap().to_array(&Reference).unwrap(), host.t());
    }

    #[test]
    fn a_wrong_shape_names_both_shapes() {
        let error = Matrix::zeros(&Reference, [2, 3]).unwrap().expect_shape("the input", [2, 4]).unwrap_err();
        assert_eq!(error.to_string(), "the input has shape [2, 3], but [2, 4] is needed");
    }
}
