use nuggets_core::{Array, Device, Matrix, Random, Result, require, scramble};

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
        require!((0.0..1.0).contains(&self.rate), "the dropout rate must be at least 0 and below 1, not {}", self.rate);
        if self.rate == 0.0 {
            return Ok(());
        }
        self.keys.expect_shape("the column of dropout keys", [values.rows(), 1])?;
        device.dropout(self, values)
    }

    /// The key of all draws, the draw below which an element is dropped, and the factor of the others.
    #[inline(always)]
    pub(crate) fn draws(&self) -> (u32, u32, f64) {
        (self.random.bits() as u32, (self.rate * 2f64.powi(32)) as u32, 1.0 / (1.0 - self.rate))
    }

    /// Masks one row on the host.
    #[inline(always)]
    pub(crate) fn mask_row<T: nuggets_core::Scalar>(&self, key: u32, row: &mut [T]) {
        let (stream, threshold, scale) = self.draws();
        let (stream, scale) = (scramble(stream, key), T::of(scale));
        for (column, value) in row.iter_mut().enumerate() {
            *value *= if scramble(stream, column as u32) < threshold { T::zero() } else { scale };
        }
    }
}
