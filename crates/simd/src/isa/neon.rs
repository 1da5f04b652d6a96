use std::arch::aarch64::*;

use bytemuck::cast;
use nuggets_core::Precision;

use super::{Instructions, intrinsics, token};

/// Arm's Advanced SIMD. A vector is four registers, so a tile of six rows keeps 24 of the 32 for its sums.
#[derive(Clone, Copy, Debug)]
pub struct Neon(Precision);

type Quarters = [float32x4_t; 4];

impl Neon {
    pub(super) fn detect(precision: Precision) -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("neon").then_some(Self(precision))
    }
}

/// Evaluates an expression on each quarter of the named vectors.
macro_rules! each {
    ($($vector:ident),+ => $body:expr) => {
        [
            { $(let $vector = $vector[0];)+ $body },
            { $(let $vector = $vector[1];)+ $body },
            { $(let $vector = $vector[2];)+ $body },
            { $(let $vector = $vector[3];)+ $body },
        ]
    };
}

impl Instructions for Neon {
    type Raw = Quarters;
    const TILE_VECTORS: usize = 1;

    token!("neon");

    intrinsics! {
        fn broadcast(value: f32) -> Quarters = [vdupq_n_f32(value); 4];
        fn add(a: Quarters, b: Quarters) -> Quarters = each!(a, b => vaddq_f32(a, b));
        fn sub(a: Quarters, b: Quarters) -> Quarters = each!(a, b => vsubq_f32(a, b));
        fn mul(a: Quarters, b: Quarters) -> Quarters = each!(a, b => vmulq_f32(a, b));
        fn div(a: Quarters, b: Quarters) -> Quarters = each!(a, b => vdivq_f32(a, b));
        fn mul_add(a: Quarters, b: Quarters, c: Quarters) -> Quarters = each!(a, b, c => vfmaq_f32(c, a, b));
        fn sqrt(a: Quarters) -> Quarters = each!(a => vsqrtq_f32(a));
        fn min(a: Quarters, b: Quarters) -> Quarters = each!(a, b => vminq_f32(a, b));
        fn max(a: Quarters, b: Quarters) -> Quarters = each!(a, b => vmaxq_f32(a, b));
        fn and(a: Quarters, b: Quarters) -> Quarters = each!(a, b => cast(vandq_u32(cast(a), cast(b))));
        fn zero_where_less(a: Quarters, b: Quarters, value: Quarters) -> Quarters =
            each!(a, b, value => cast(vbicq_u32(cast(value), vcltq_f32(a, b))));
        fn shift_to_exponent(a: Quarters) -> Quarters = each!(a => cast(vshlq_n_u32::<23>(cast(a))));
        fn sum(a: Quarters) -> f32 = vaddvq_f32(vaddq_f32(vaddq_f32(a[0], a[2]), vaddq_f32(a[1], a[3])));
        fn interleave(a: Quarters, b: Quarters) -> [Quarters; 2] =
            cast(each!(a, b => [vzip1q_f32(a, b), vzip2q_f32(a, b)]));
    }
}
