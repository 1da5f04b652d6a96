//! Operations on matrices of one shape. Only the checks here can make their operands, so a kernel may rely on that.

use nuggets_core::{Device, Matrix, Result};

use crate::Dense;

/// The operands of [`Dense::rectify`], whose shapes agree.
pub struct Rectify<'a, D: Device> {
    pub(crate) values: &'a mut Matrix<D>,
    pub(crate) gate: Option<&'a Matrix<D>>,
}

/// The operands of [`Dense::blend`], whose shapes agree.
pub struct Blend<'a, D: Device> {
    pub(crate) target: &'a mut Matrix<D>,
    pub(crate) source: &'a Matrix<D>,
    pub(crate) share: f64,
}

/// Zeroes `values` wherever `gate`, or with none the value itself, is not positive: ReLU, and its gradient.
pub fn rectify<D: Dense>(device: &D, values: &mut Matrix<D>, gate: Option<&Matrix<D>>) -> Result<()> {
    gate.unwrap_or(values).expect_shape("the rectifier's gate", values.shape())?;
    device.rectify(Rectify { values, gate })
}

/// `target += share * (source - target)`.
pub fn blend<D: Dense>(device: &D, target: &mut Matrix<D>, source: &Matrix<D>, share: f64) -> Result<()> {
    source.expect_shape("the blended matrix", target.shape())?;
    device.blend(Blend { target, source, share })
}

#[cfg(test)]
mod tests {
    use nuggets_core::{Error, Reference};

    use super::*;

    #[test]
    fn unlike_shapes_are_refused() {
        let [mut wide, tall] = [[1, 2], [2, 1]].map(|shape| Matrix::zeros(&Reference, shape).unwrap());
        assert!(matches!(rectify(&Reference, &mut wide, Some(&tall)), Err(Error::Shape { .. })));
        assert!(matches!(blend(&Reference, &mut wide, &tall, 0.5), Err(Error::Shape { .. })));
    }
}
