use nuggets_core::Precision;

use super::Instructions;
use crate::LANES;

/// Loops over lanes, for any CPU.
#[derive(Clone, Copy, Debug)]
pub struct Portable(pub(super) Precision);

type Lanes = [f32; LANES];

/// Defines each method by what it does to one lane.
macro_rules! lanewise {
    ($(fn $name:ident($($argument:ident),+) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Lanes),+) -> Lanes {
            let mut result = [0.0; LANES];
            for lane in 0..LANES {
                $(let $argument = $argument[lane];)+
                result[lane] = $body;
            }
            result
        }
    )*};
}

impl Instructions for Portable {
    type Raw = Lanes;
    const TILE_VECTORS: usize = 1;

    #[inline(always)]
    unsafe fn assume() -> Self {
        Self(Precision::F32)
    }

    #[inline(always)]
    fn precision(self) -> Precision {
        self.0
    }

    #[inline(never)]
    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn broadcast(self, value: f32) -> Lanes {
        [value; LANES]
    }

    lanewise! {
        fn add(a, b) = a + b;
        fn sub(a, b) = a - b;
        fn mul(a, b) = a * b;
        fn div(a, b) = a / b;
        // Where the baseline has no fused instruction, `mul_add` is a slow library call.
        fn mul_add(a, b, c) = a * b + c;
        fn sqrt(a) = a.sqrt();
        fn min(a, b) = if a < b { a } else { b };
        fn max(a, b) = if a > b { a } else { b };
        fn and(a, b) = f32::from_bits(a.to_bits() & b.to_bits());
        fn zero_where_less(a, b, value) = if a < b { 0.0 } else { value };
        fn shift_to_exponent(a) = f32::from_bits(a.to_bits() << 23);
    }

    #[inline(always)]
    fn sum(self, mut a: Lanes) -> f32 {
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                a[lane] += a[lane + half];
            }
        }
        a[0]
    }

    #[inline(always)]
    fn interleave(self, a: Lanes, b: Lanes) -> [Lanes; 2] {
        bytemuck::cast::<[[f32; 2]; LANES], _>(std::array::from_fn(|lane| [a[lane], b[lane]]))
    }
}
