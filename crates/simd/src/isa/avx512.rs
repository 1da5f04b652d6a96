use std::arch::x86_64::*;

use bytemuck::cast;
use nuggets_core::Precision;

use super::{Instructions, intrinsics, line_moves, token};
use crate::LANES;

/// AVX-512. With `PAIRS`, matrix products use `vdpbf16ps` on two bf16 operands a word.
#[derive(Clone, Copy, Debug)]
pub struct Avx512<const PAIRS: bool>(Precision);

impl<const PAIRS: bool> Avx512<PAIRS> {
    pub(super) fn detect(precision: Precision) -> Option<Self> {
        let present = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && (!PAIRS || is_x86_feature_detected!("avx512bf16"));
        present.then_some(Self(precision))
    }
}

/// The mask of the first `len` lanes.
#[inline(always)]
fn first_lanes(len: usize) -> __mmask16 {
    ((1u32 << len.min(LANES)) - 1) as __mmask16
}

/// Indices that interleave two vectors of 16 elements, the second of which starts at index 16.
const ZIPPED: [u16; 32] = [
    0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
    31,
];

/// The part of [`Instructions`] that the two tokens share.
macro_rules! common {
    ($features:literal) => {
        type Raw = __m512;
        const TILE_VECTORS: usize = 4;

        token!($features);
        line_moves!("avx512f", zmm_reg, [__m512; 1]);

        intrinsics! {
            fn broadcast(value: f32) -> __m512 = _mm512_set1_ps(value);
            fn add(a: __m512, b: __m512) -> __m512 = _mm512_add_ps(a, b);
            fn sub(a: __m512, b: __m512) -> __m512 = _mm512_sub_ps(a, b);
            fn mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
            fn div(a: __m512, b: __m512) -> __m512 = _mm512_div_ps(a, b);
            fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
            fn sqrt(a: __m512) -> __m512 = _mm512_sqrt_ps(a);
            fn min(a: __m512, b: __m512) -> __m512 = _mm512_min_ps(a, b);
            fn max(a: __m512, b: __m512) -> __m512 = _mm512_max_ps(a, b);
            fn and(a: __m512, b: __m512) -> __m512 = _mm512_and_ps(a, b);
            fn zero_where_less(a: __m512, b: __m512, value: __m512) -> __m512 =
                _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_NLT_UQ>(a, b), value);
            fn shift_to_exponent(a: __m512) -> __m512 = cast(_mm512_slli_epi32::<23>(cast(a)));
            fn sum(a: __m512) -> f32 = _mm512_reduce_add_ps(a);
            fn interleave(a: __m512, b: __m512) -> [__m512; 2] = {
                let [low, high]: [__m256i; 2] = cast(ZIPPED);
                [
                    _mm512_permutex2var_ps(a, _mm512_cvtepu16_epi32(low), b),
                    _mm512_permutex2var_ps(a, _mm512_cvtepu16_epi32(high), b),
                ]
            };
        }

        #[inline(always)]
        fn load_part(self, values: &[f32]) -> __m512 {
            // SAFETY: the token proves the instruction, and the mask keeps it inside the slice.
            unsafe { _mm512_maskz_loadu_ps(first_lanes(values.len()), values.as_ptr()) }
        }

        #[inline(always)]
        fn store_part(self, a: __m512, values: &mut [f32]) {
            // SAFETY: the token proves the instruction, and the mask keeps it inside the slice.
            unsafe { _mm512_mask_storeu_ps(values.as_mut_ptr(), first_lanes(values.len()), a) }
        }
    };
}

impl Instructions for Avx512<false> {
    common!("avx512f,avx512bw,avx512dq,avx512vl");
}

impl Instructions for Avx512<true> {
    common!("avx512f,avx512bw,avx512dq,avx512vl,avx512bf16");

    const PER_WORD: usize = 2;

    intrinsics! {
        fn dot(a: __m512, b: __m512, sums: __m512) -> __m512 = _mm512_dpbf16_ps(sums, cast(b), cast(a));
        fn to_operands(first: __m512, second: __m512) -> __m512 = cast(_mm512_cvtne2ps_pbh(second, first));
        fn to_words(first: __m512, second: __m512) -> __m512 =
            cast(_mm512_permutexvar_epi16(cast(ZIPPED), cast(_mm512_cvtne2ps_pbh(second, first))));
    }

    #[inline(always)]
    fn store_operands(self, a: __m512, words: &mut [f32]) {
        // SAFETY: the token proves the instruction.
        let narrow: [f32; LANES / 2] = cast(unsafe { _mm512_cvtneps_pbh(a) });
        words[..LANES / 2].copy_from_slice(&narrow);
    }

    #[inline(always)]
    fn load_operands(self, words: &[f32]) -> __m512 {
        let narrow = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..LANES / 2]));
        // SAFETY: the token proves the instructions.
        cast(unsafe { _mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(narrow)) })
    }
}
