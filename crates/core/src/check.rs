//! Measures for tests: how far a result lies from the reference, and a gradient from its numerical estimate.
//!
//! ```
//! use nuggets_core::check;
//!
//! let cube = |x: &[f64]| x[0].powi(3);
//! assert!(check::gradient_error(&[2.0], &[12.0], cube) < 1e-6);
//! assert!(check::gradient_error(&[2.0], &[12.1], cube) > 1e-3);
//! ```

/// Near the cube root of f64's precision, where the errors of truncation and of rounding balance.
const STEP: f64 = 1e-5;

/// The [`max_error`] of `analytic` against central differences of `loss` around `values`.
pub fn gradient_error(values: &[f64], analytic: &[f64], mut loss: impl FnMut(&[f64]) -> f64) -> f64 {
    let mut moved = values.to_vec();
    let numerical = values.iter().enumerate().map(|(index, &value)| {
        let [above, below] = [value + STEP, value - STEP].map(|shifted| {
            moved[index] = shifted;
            loss(&moved)
        });
        moved[index] = value;
        (above - below) / (2.0 * STEP)
    });
    max_error(numerical, analytic.iter().copied())
}

/// The largest difference, relative to the largest magnitude on either side.
///
/// It is infinite if the lengths differ or a value is not finite, so that `error < tolerance` fails then.
pub fn max_error(expected: impl IntoIterator<Item = f64>, found: impl IntoIterator<Item = f64>) -> f64 {
    let (mut expected, mut found) = (expected.into_iter(), found.into_iter());
    let (mut difference, mut magnitude) = (0.0, f64::MIN_POSITIVE);
    loop {
        match (expected.next(), found.next()) {
            (None, None) => return difference / magnitude,
            (Some(expected), Some(found)) if expected.is_finite() && found.is_finite() => {
                difference = (expected - found).abs().max(difference);
                magnitude = magnitude.max(expected.abs()).max(found.abs());
            }
            _ => return f64::INFINITY,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_is_relative_to_the_largest_value() {
        assert_eq!(max_error([1.0, -8.0], [2.0, -8.0]), 0.125);
        assert_eq!(max_error([0.0], [0.0]), 0.0);
        assert_eq!(max_error([], []), 0.0);
    }

    #[test]
    fn nan_and_a_missing_value_never_pass() {
        assert_eq!(max_error([1.0, 2.0], [f64::NAN, 2.0]), f64::INFINITY);
        assert_eq!(max_error([1.0, 2.0], [1.0]), f64::INFINITY);
        assert_eq!(gradient_error(&[1.0], &[0.0], |_| f64::NAN), f64::INFINITY);
    }
}
