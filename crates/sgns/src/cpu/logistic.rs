//! The logistic loss and its slope, for 16 scores at once.

use nuggets_simd::{LANES, Simd, Vector};

use crate::Loss;

/// Each factor is at most 2, so the product of this many in all 16 lanes still fits an f64.
const MAX_FACTORS: usize = 60;

/// From the dot product of each hidden vector `h` and target `v` to their slope `g`, as derived at
/// [`reference::predict`](crate::reference::predict). A step then adds `g v` to `h`, and `g h` to `v`.
///
/// It keeps a running sum of `-ln σ(z) = max(-z, 0) + ln(1 + e^-|z|)`. The arguments of the logarithms are multiplied
/// up, so one logarithm serves about a thousand scores.
pub struct Logistic<S: Simd> {
    s: S,
    linear: Vector<S>,
    product: Vector<S>,
    factors: usize,
    settled: Loss,
}

impl<S: Simd> Logistic<S> {
    /// Starts with no loss.
    #[inline(always)]
    pub fn new(s: S) -> Self {
        Self { s, linear: s.splat(0.0), product: s.splat(1.0), factors: 0, settled: Loss::default() }
    }

    /// Counts predictions, whose scores are yet to come.
    #[inline(always)]
    pub fn count(&mut self, predictions: usize) {
        self.settled.predictions += predictions as u64;
    }

    /// The loss so far.
    #[inline(always)]
    pub fn loss(&self) -> Loss {
        let product: f64 = self.product.to_array().into_iter().map(f64::from).product();
        Loss { total: self.settled.total + f64::from(self.linear.sum()) + product.ln(), ..self.settled }
    }

    /// Sums the lanes of each product to a score, adds the loss at `z = y score`, and returns `y σ(-z)`, its slope
    /// downhill. The label `y` is 1 for the word and -1 for noise; 0 leaves a product out.
    #[inline(always)]
    pub fn descent(&mut self, products: &[[f32; LANES]; LANES], y: Vector<S>) -> Vector<S> {
        let scores = Vector::sums(self.s, products);
        let minus_z = (0.0 - y) * scores;
        let small = (0.0 - scores.abs()).exp();
        self.linear += minus_z.zero_where_less(minus_z, 0.0);
        self.product = self.product * small.mul_add(y.abs(), self.s.splat(1.0));
        self.factors += 1;
        if self.factors == MAX_FACTORS {
            *self = Self { settled: self.loss(), ..Self::new(self.s) };
        }
        // σ(-z) is `small / (1 + small)` where z > 0, and `1 / (1 + small)` elsewhere.
        let numerator = small + (1.0 - small).zero_where_less(minus_z, 0.0);
        y * numerator.flush() / (1.0 + small)
    }
}
