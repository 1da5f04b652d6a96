use nuggets_core::{Array, Device, HostDevice, Matrix, Random, Result, Scalar, require, scramble};

use crate::Dense;

/// A dropout mask. It is never stored: each element is a hash of the stream, its row's key and its column.
///
/// Keys name what a row is, such as a sentence and a token, so a row's mask does not depend on its place in a batch.
pub struct Dropout<'a, D: Device> {
    /// The probability of dropping an element. The others grow by `1 / (1 - rate)`.
    pub rate: f64,
    /// The stream, which should differ between steps and between uses.
    pub random: Random,
    /// A column with a key for each row.
    pub keys: &'a Array<D, u32>,
}

impl<D: Device> Clone for Dropout<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Device> Copy for Dropout<'_, D> {}

impl<D: Dense> Dropout<'_, D> {
    /// Multiplies `values` by the mask. Applied to a gradient, this is also the backward pass.
    pub fn apply(self, device: &D, values: &mut Matrix<D>) -> Result<()> {
        self.checked(values.rows())?.map_or(Ok(()), |dropout| device.dropout(dropout, values))
    }

    /// Fails unless this is a mask for so many rows. It is `None` if it drops nothing.
    pub(crate) fn checked(self, rows: usize) -> Result<Option<Self>> {
        require!((0.0..1.0).contains(&self.rate), "the dropout rate must be at least 0 and below 1, not {}", self.rate);
        if self.rate == 0.0 {
            return Ok(None);
        }
        self.keys.expect_shape("the column of dropout keys", [rows, 1]).map(|()| Some(self))
    }

    /// The key of all draws, the draw below which an element is dropped, and the factor of the others.
    #[inline(always)]
    pub(crate) fn draws(&self) -> (u32, u32, f64) {
        (self.random.bits() as u32, (self.rate * 2f64.powi(32)) as u32, 1.0 / (1.0 - self.rate))
    }
}

/// The part of a [`Dropout`] that lies over some columns of a wider matrix.
pub struct Mask<'a, D: Device> {
    /// The whole mask.
    pub dropout: Dropout<'a, D>,
    /// Its column that lies over the first of them.
    pub first_column: usize,
}

impl<D: Device> Clone for Mask<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Device> Copy for Mask<'_, D> {}

impl<'a, D: Device> From<Dropout<'a, D>> for Mask<'a, D> {
    #[inline(always)]
    fn from(dropout: Dropout<'a, D>) -> Self {
        Self { dropout, first_column: 0 }
    }
}

impl<D: Dense + HostDevice> Mask<'_, D> {
    /// The factor of each column of a row, on the host.
    #[inline(always)]
    pub(crate) fn of_row<T: Scalar>(self, row: usize) -> impl Fn(usize) -> T {
        let (stream, threshold, scale) = self.dropout.draws();
        let (stream, scale) = (scramble(stream, self.dropout.keys.as_slice()[row]), T::of(scale));
        #[inline(always)]
        move |column| if scramble(stream, (self.first_column + column) as u32) < threshold { T::zero() } else { scale }
    }
}
