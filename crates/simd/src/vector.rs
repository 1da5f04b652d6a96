use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Div, Mul, Sub};

use crate::Simd;

/// Lanes in a vector on every instruction set: one cache line of f32. So no memory layout depends on the CPU.
pub const LANES: usize = 16;

/// How many vectors cover `len` values.
#[inline(always)]
pub const fn blocks(len: usize) -> usize {
    len.div_ceil(LANES)
}

/// Sixteen f32 lanes. Arithmetic operators take vectors and plain numbers alike.
#[derive(Clone, Copy)]
pub struct Vector<S: Simd> {
    pub(crate) raw: S::Raw,
    /// A token would double the size in memory, since it holds a precision.
    proof: PhantomData<S>,
}

impl<S: Simd> Vector<S> {
    #[inline(always)]
    pub(crate) fn new(_: S, raw: S::Raw) -> Self {
        Self { raw, proof: PhantomData }
    }

    /// A token for arithmetic, which does not depend on the precision of matrix products.
    #[inline(always)]
    pub(crate) fn s(self) -> S {
        // SAFETY: making this vector took a token.
        unsafe { S::assume() }
    }

    /// Writes the lanes to the start of `values`, or as many as fit.
    #[inline(always)]
    pub fn store(self, values: &mut [f32]) {
        match values.first_chunk_mut() {
            Some(lanes) => *lanes = self.to_array(),
            None => self.s().store_part(self.raw, values),
        }
    }

    /// The lanes.
    #[inline(always)]
    pub fn to_array(self) -> [f32; LANES] {
        bytemuck::cast(self.raw)
    }

    /// `self * factor + term`, fused where the CPU can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self::new(self.s(), self.s().mul_add(self.raw, factor.raw, term.raw))
    }

    /// The square root of each lane.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::new(self.s(), self.s().sqrt(self.raw))
    }

    /// The size of each lane.
    #[inline(always)]
    pub fn abs(self) -> Self {
        Self::new(self.s(), self.s().and(self.raw, self.s().broadcast(f32::from_bits(u32::MAX >> 1))))
    }

    /// Each lane limited to `low..=high`. NaN stays NaN.
    #[inline(always)]
    pub fn clamp(self, low: f32, high: f32) -> Self {
        let s = self.s();
        Self::new(s, s.min(s.broadcast(high), s.max(s.broadcast(low), self.raw)))
    }

    /// `self`, but zero in the lanes where `test < limit`.
    #[inline(always)]
    pub fn zero_where_less(self, test: Self, limit: f32) -> Self {
        Self::new(self.s(), self.s().zero_where_less(test.raw, self.s().broadcast(limit), self.raw))
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.s().sum(self.raw)
    }

    /// A vector whose lane `i` is the sum of `rows[i]`. It takes 15 additions, where 16 separate sums take 64.
    #[inline(always)]
    pub fn sums(s: S, rows: &[[f32; LANES]; LANES]) -> Self {
        let rows: [S::Raw; LANES] = bytemuck::cast(*rows);
        Self::new(s, halve::<S, 1>(s, &halve::<S, 2>(s, &halve::<S, 4>(s, &halve::<S, 8>(s, &rows))))[0])
    }
}

/// Packs `2 * N` vectors into `N`: each is folded to half its length, and interleaved with the one `N` further on.
#[inline(always)]
fn halve<S: Simd, const N: usize>(s: S, vectors: &[S::Raw]) -> [S::Raw; N] {
    let mut packed = [vectors[0]; N];
    for (index, packed) in packed.iter_mut().enumerate() {
        let [low, high] = s.interleave(vectors[index], vectors[index + N]);
        *packed = s.add(low, high);
    }
    packed
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<S: Simd> $operator for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::new(self.s(), self.s().$method(self.raw, other.raw))
            }
        }

        impl<S: Simd> $operator<f32> for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.$method(self.s().splat(other))
            }
        }

        impl<S: Simd> $operator<Vector<S>> for f32 {
            type Output = Vector<S>;

            #[inline(always)]
            fn $method(self, other: Vector<S>) -> Vector<S> {
                other.s().splat(self).$method(other)
            }
        }
    )*};
}

operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<S: Simd> AddAssign for Vector<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::Precision;

    use super::*;
    use crate::{Cpu, Isa, dispatch};

    #[test]
    fn sixteen_sums_come_out_in_order() {
        let rows = std::array::from_fn(|row| std::array::from_fn(|lane| (100 * row + lane * lane) as f32));
        for isa in Isa::available() {
            let found = dispatch!(Cpu::with(isa, Precision::F32, 1).unwrap(), s => Vector::sums(s, &rows).to_array());
            assert_eq!(found, rows.map(|row| row.iter().sum::<f32>()), "{isa}");
        }
    }
}
