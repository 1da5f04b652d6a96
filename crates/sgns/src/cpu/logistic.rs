//! The logistic loss and its slope, for 16 scores at once.

use nuggets_simd::{Simd, Vector};

/// Each factor is at most 2, so the product of this many in all 16 lanes still fits an f64.
const MAX_FACTORS: usize = 60;

/// A running sum of `-ln σ(z) = max(-z, 0) + ln(1 + e^-|z|)`.
///
/// The arguments of the logarithms are multiplied up, so one logarithm serves about a thousand scores.
pub struct Logistic<S: Simd> {
    s: S,
    linear: Vector<S>,
    product: Vector<S>,
    factors: usize,
    settled: f64,
}

impl<S: Simd> Logistic<S> {
    #[inline(always)]
    pub fn new(s: S) -> Self {
        Self { s, linear: s.splat(0.0), product: s.splat(1.0), factors: 0, settled: 0.0 }
    }

    /// Adds the loss at `z = y score`, and returns `y σ(-z)`, its slope downhill. Lanes with `y = 0` are left out.
    #[inline(always)]
    pub fn descent(&mut self, scores: Vector<S>, y: Vector<S>) -> Vector<S> {
        let minus_z = (0.0 - y) * scores;
        let small = (0.0 - minus_z.abs()).exp();
        self.linear += minus_z.zero_where_less(minus_z, 0.0);
        self.product = self.product * small.mul_add(y.abs(), self.s.splat(1.0));
        self.factors += 1;
        if self.factors == MAX_FACTORS {
            *self = Self { settled: self.total(), ..Self::new(self.s) };
        }
        // σ(-z) is `small / (1 + small)` where z > 0, and `1 / (1 + small)` elsewhere.
        let numerator = small + (1.0 - small).zero_where_less(minus_z, 0.0);
        (y * numerator / (1.0 + small)).flush()
    }

    /// The sum so far.
    #[inline(always)]
    pub fn total(&self) -> f64 {
        let product: f64 = self.product.to_array().into_iter().map(f64::from).product();
        self.settled + f64::from(self.linear.sum()) + product.ln()
    }
}
