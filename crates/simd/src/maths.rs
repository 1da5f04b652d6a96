//! Elementary functions on vectors. Each states its error bound, and the tests sweep it. NaN gives NaN.

use std::f32::consts::LOG2_E;

use crate::{Simd, Vector};

/// Adding 1.5 * 2^23 rounds to an integer in the low bits, and 127 more biases it as an exponent.
const ROUNDER: f32 = 12_582_912.0 + 127.0;

impl<S: Simd> Vector<S> {
    /// `e^x`, with a relative error under 4e-7. The argument is first limited to ±80, so the result is never denormal.
    #[inline(always)]
    pub fn exp(self) -> Self {
        // ln 2 in two parts, the first so short that its product with `n` is exact.
        const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
        let (s, x) = (self.s(), self.clamp(-80.0, 80.0));
        let biased = x.mul_add(s.splat(LOG2_E), s.splat(ROUNDER));
        let n = biased - ROUNDER;
        let rest = n.mul_add(s.splat(-LN_2[1]), n.mul_add(s.splat(-LN_2[0]), x));
        (rest * LOG2_E).exp2_of_fraction() * biased.exp2_of_biased()
    }

    /// `1 / (1 + e^-x)`, with an absolute error under 1.5e-7.
    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        // Stopping at e^-20 keeps the product of several saturated gates far from the denormals.
        1.0 / self.clamp(-20.0, 20.0).one_plus_exp2(-LOG2_E)
    }

    /// The hyperbolic tangent, with an absolute error under 3e-7.
    #[inline(always)]
    pub fn tanh(self) -> Self {
        1.0 - 2.0 / self.clamp(-10.0, 10.0).one_plus_exp2(2.0 * LOG2_E)
    }

    /// Zeroes lanes smaller than 1e-18, whose products would be denormal and take a slow path in the CPU.
    #[inline(always)]
    pub fn flush(self) -> Self {
        self.zero_where_less(self.abs(), 1e-18)
    }

    /// `1 + 2^(x * factor)`. Its relative error grows with `x`, but only where a squashing function is flat.
    #[inline(always)]
    fn one_plus_exp2(self, factor: f32) -> Self {
        let (s, factor) = (self.s(), self.s().splat(factor));
        let biased = self.mul_add(factor, s.splat(ROUNDER));
        let fraction = self.mul_add(factor, ROUNDER - biased);
        fraction.exp2_of_fraction().mul_add(biased.exp2_of_biased(), s.splat(1.0))
    }

    /// `2^x` for `|x| <= 1/2`: the polynomial of degree five with the least relative error, 1e-7, that is exact at 0.
    #[inline(always)]
    fn exp2_of_fraction(self) -> Self {
        let mut series = self.s().splat(0.001_326_472_7);
        #[expect(clippy::approx_constant, reason = "fitted, so only near to ln 2")]
        for coefficient in [0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_147, 1.0] {
            series = series.mul_add(self, self.s().splat(coefficient));
        }
        series
    }

    /// `2^n`, from `n + ROUNDER`.
    #[inline(always)]
    fn exp2_of_biased(self) -> Self {
        Self::new(self.s(), self.s().shift_to_exponent(self.raw))
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::Precision;

    use crate::{Cpu, Isa, Simd, dispatch};

    fn sweep<S: Simd>(s: S) {
        for step in -80_000..=80_000 {
            let x = step as f32 * 1e-3;
            let (vector, exact) = (s.splat(x), f64::from(x));
            let [exp, sigmoid, tanh] =
                [vector.exp(), vector.sigmoid(), vector.tanh()].map(|y| f64::from(y.to_array()[0]));
            assert!((exp / exact.exp() - 1.0).abs() < 4e-7, "exp({x}) = {exp}");
            assert!((sigmoid - 1.0 / (1.0 + (-exact).exp())).abs() < 1.5e-7, "sigmoid({x}) = {sigmoid}");
            assert!((tanh - exact.tanh()).abs() < 3e-7, "tanh({x}) = {tanh}");
        }
        let nan = s.splat(f32::NAN);
        assert!([nan.exp(), nan.sigmoid(), nan.tanh(), nan.flush()].iter().all(|y| y.to_array()[0].is_nan()));
        let edges = s.load(&[f32::NEG_INFINITY, 0.0, f32::INFINITY]);
        assert_eq!(edges.tanh().to_array()[..3], [-1.0, 0.0, 1.0]);
        assert_eq!(s.load(&[1e-19, -1e-19, -1e-17]).flush().to_array()[..3], [0.0, 0.0, -1e-17]);
    }

    #[test]
    fn every_function_keeps_its_bound_on_every_instruction_set() {
        for isa in Isa::available() {
            dispatch!(Cpu::with(isa, Precision::F32, 1).unwrap(), s => sweep(s));
        }
    }
}
