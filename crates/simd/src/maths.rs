//! Elementary functions on vectors. Each states its error bound, and the tests sweep it. NaN gives NaN.

use std::f32::consts::LOG2_E;

use crate::{Simd, Vector};

impl<S: Simd> Vector<S> {
    /// `e^x`, with a relative error under 4e-7. The argument is first limited to ±80, so the result is never denormal.
    #[inline(always)]
    pub fn exp(self) -> Self {
        self.clamp(-80.0, 80.0).exp_in_range()
    }

    /// `1 / (1 + e^-x)`, with an absolute error under 1.5e-7.
    #[inline(always)]
    pub fn sigmoid(self) -> Self {
        // Stopping at e^-20 keeps the product of several saturated gates far from the denormals.
        1.0 / (1.0 + (0.0 - self).clamp(-20.0, 20.0).exp_in_range())
    }

    /// The hyperbolic tangent, with an absolute error under 3e-7.
    #[inline(always)]
    pub fn tanh(self) -> Self {
        1.0 - 2.0 / (1.0 + (self + self).clamp(-20.0, 20.0).exp_in_range())
    }

    /// Zeroes lanes smaller than 1e-18, whose products would be denormal and take a slow path in the CPU.
    #[inline(always)]
    pub fn flush(self) -> Self {
        self.zero_where_less(self.abs(), 1e-18)
    }

    /// `e^x = 2^n e^r`, with `n` the integer nearest to `x / ln 2`, and a Taylor polynomial for the small rest `r`.
    #[inline(always)]
    fn exp_in_range(self) -> Self {
        // Adding 1.5 * 2^23 rounds to an integer in the low bits, and 127 more biases it as an exponent.
        const ROUNDER: f32 = 12_582_912.0 + 127.0;
        // ln 2 in two parts, the first so short that its product with `n` is exact.
        const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
        let s = self.s;
        let biased = self.mul_add(s.splat(LOG2_E), s.splat(ROUNDER));
        let n = biased - ROUNDER;
        let rest = n.mul_add(s.splat(-LN_2[1]), n.mul_add(s.splat(-LN_2[0]), self));
        let mut series = s.splat(1.0 / 720.0);
        for factorial in [120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
            series = series.mul_add(rest, s.splat(1.0 / factorial));
        }
        series * Self::new(s, s.shift_to_exponent(biased.raw))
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
