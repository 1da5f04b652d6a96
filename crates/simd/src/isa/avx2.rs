use std::arch::x86_64::*;

use bytemuck::cast;
use nuggets_core::Precision;

use super::{Instructions, intrinsics, line_moves, token};

/// AVX2 with FMA. A vector is two registers.
#[derive(Clone, Copy, Debug)]
pub struct Avx2(Precision);

type Halves = [__m256; 2];

impl Avx2 {
    pub(super) fn detect(precision: Precision) -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(precision))
    }
}

/// Evaluates an expression on the low halves of the named vectors, then on the high halves.
macro_rules! both {
    ($($vector:ident),+ => $body:expr) => {
        [{ $(let $vector = $vector[0];)+ $body }, { $(let $vector = $vector[1];)+ $body }]
    };
}

impl Instructions for Avx2 {
    type Raw = Halves;
    const TILE_VECTORS: usize = 1;

    token!("avx2,fma");
    line_moves!("avx", ymm_reg, [__m256; 2]);

    intrinsics! {
        fn broadcast(value: f32) -> Halves = [_mm256_set1_ps(value); 2];
        fn add(a: Halves, b: Halves) -> Halves = both!(a, b => _mm256_add_ps(a, b));
        fn sub(a: Halves, b: Halves) -> Halves = both!(a, b => _mm256_sub_ps(a, b));
        fn mul(a: Halves, b: Halves) -> Halves = both!(a, b => _mm256_mul_ps(a, b));
        fn div(a: Halves, b: Halves) -> Halves = both!(a, b => _mm256_div_ps(a, b));
        fn mul_add(a: Halves, b: Halves, c: Halves) -> Halves = both!(a, b, c => _mm256_fmadd_ps(a, b, c));
        fn sqrt(a: Halves) -> Halves = both!(a => _mm256_sqrt_ps(a));
        fn min(a: Halves, b: Halves) -> Halves = both!(a, b => _mm256_min_ps(a, b));
        fn max(a: Halves, b: Halves) -> Halves = both!(a, b => _mm256_max_ps(a, b));
        fn and(a: Halves, b: Halves) -> Halves = both!(a, b => _mm256_and_ps(a, b));
        fn zero_where_less(a: Halves, b: Halves, value: Halves) -> Halves =
            both!(a, b, value => _mm256_andnot_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(a, b), value));
        fn shift_to_exponent(a: Halves) -> Halves = both!(a => cast(_mm256_slli_epi32::<23>(cast(a))));
        fn sum(a: Halves) -> f32 = {
            let eight = _mm256_add_ps(a[0], a[1]);
            let four = _mm_add_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps::<1>(eight));
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        };
        fn interleave(a: Halves, b: Halves) -> [Halves; 2] = both!(a, b => {
            let (low, high) = (_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
            [_mm256_permute2f128_ps::<0x20>(low, high), _mm256_permute2f128_ps::<0x31>(low, high)]
        });
    }
}
