//! Instruction sets. Owning a token proves that the CPU has its instructions.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use std::ops::Range;

use bytemuck::Pod;
use nuggets_core::Precision;
use strum::VariantArray;

use crate::{LANES, Line, Vector};

/// An instruction set that the kernels are compiled for, from slowest to fastest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray, strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Isa {
    /// Plain loops, which the compiler vectorises for the baseline of any architecture.
    Portable,
    /// Arm's Advanced SIMD.
    Neon,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512 F, BW, DQ and VL.
    Avx512,
    /// AVX-512 with bf16 dot products.
    Avx512Bf16,
}

impl Isa {
    /// The instruction sets that this CPU has.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied().filter(|&isa| Token::new(isa, Precision::F32).is_some())
    }

    /// The fastest instruction set that this CPU has.
    pub fn best() -> Self {
        Self::available().last().unwrap_or(Self::Portable)
    }

    /// bf16 where the hardware multiplies it. Elsewhere bf16 gives the same results, but at f32's speed.
    pub fn fastest_precision(self) -> Precision {
        if self == Self::Avx512Bf16 { Precision::Bf16 } else { Precision::F32 }
    }
}

/// The token of whichever instruction set was chosen; [`dispatch!`](crate::dispatch) opens it.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Token {
    Portable(portable::Portable),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512<false>),
    #[cfg(target_arch = "x86_64")]
    Avx512Bf16(avx512::Avx512<true>),
}

impl Token {
    pub(crate) fn new(isa: Isa, precision: Precision) -> Option<Self> {
        match (isa, precision) {
            (Isa::Portable, _) => Some(Self::Portable(portable::Portable(precision))),
            #[cfg(target_arch = "aarch64")]
            (Isa::Neon, _) => neon::Neon::detect(precision).map(Self::Neon),
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx2, _) => avx2::Avx2::detect(precision).map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx512, _) => avx512::Avx512::detect(precision).map(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx512Bf16, Precision::Bf16) => avx512::Avx512::detect(precision).map(Self::Avx512Bf16),
            #[cfg(target_arch = "x86_64")]
            (Isa::Avx512Bf16, Precision::F32) => Self::new(isa, Precision::Bf16).and(Self::new(Isa::Avx512, precision)),
            _ => None,
        }
    }
}

/// Evaluates an expression with a name bound to the [`Simd`] token of a [`Cpu`](crate::Cpu).
#[macro_export]
macro_rules! dispatch {
    ($cpu:expr, $s:ident => $body:expr) => {
        match $cpu.token() {
            $crate::Token::Portable($s) => $body,
            #[cfg(target_arch = "aarch64")]
            $crate::Token::Neon($s) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::Token::Avx2($s) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::Token::Avx512($s) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::Token::Avx512Bf16($s) => $body,
        }
    };
}

/// A token for an instruction set: it makes [`Vector`]s and runs code with the instructions enabled.
pub trait Simd: Instructions {
    /// Runs `work`, which must be `#[inline(always)]`, with this instruction set enabled.
    #[inline(always)]
    fn vectorized<R>(self, work: impl FnOnce() -> R) -> R {
        self.enable(work)
    }

    /// `value` in every lane.
    #[inline(always)]
    fn splat(self, value: f32) -> Vector<Self> {
        Vector::new(self, self.broadcast(value))
    }

    /// The first 16 of `values`. Lanes past the end of a shorter slice are zero.
    #[inline(always)]
    fn load(self, values: &[f32]) -> Vector<Self> {
        match values.first_chunk::<LANES>() {
            Some(lanes) => Vector::new(self, bytemuck::cast(*lanes)),
            None => Vector::new(self, self.load_part(values)),
        }
    }

    /// Block number `block` of `values`, with zeros past their end.
    #[inline(always)]
    fn load_block(self, values: &[f32], block: usize) -> Vector<Self> {
        match values.as_chunks::<LANES>().0.get(block) {
            Some(lanes) => Vector::new(self, bytemuck::cast(*lanes)),
            None => Vector::new(self, self.load_part(&values[block * LANES..])),
        }
    }

    /// The columns that these blocks take in a row of operands.
    #[inline(always)]
    fn words(self, blocks: Range<usize>) -> Range<usize> {
        blocks.start * (LANES / Self::PER_WORD)..blocks.end * (LANES / Self::PER_WORD)
    }
}

impl<S: Instructions> Simd for S {}

/// What each instruction set supplies. It cannot be named outside this crate; kernels use [`Vector`].
pub trait Instructions: Copy + Send + Sync + 'static {
    /// 16 lanes of f32, in however many registers that takes.
    type Raw: Pod;
    /// How many vectors wide a six-row tile of sums can be and still stay in registers.
    const TILE_VECTORS: usize;
    /// Operands in a 32-bit word of a matrix product: one f32, or two bf16.
    const PER_WORD: usize = 1;

    /// A token for f32.
    ///
    /// # Safety
    /// The CPU must have the instructions.
    unsafe fn assume() -> Self;
    fn precision(self) -> Precision;
    fn enable<R>(self, work: impl FnOnce() -> R) -> R;

    fn broadcast(self, value: f32) -> Self::Raw;
    fn add(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn sub(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn mul(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn div(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn mul_add(self, a: Self::Raw, b: Self::Raw, c: Self::Raw) -> Self::Raw;
    fn sqrt(self, a: Self::Raw) -> Self::Raw;
    /// `a` where `a < b`, otherwise `b`: so a NaN in `b` survives.
    fn min(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    /// `a` where `a > b`, otherwise `b`.
    fn max(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    fn and(self, a: Self::Raw, b: Self::Raw) -> Self::Raw;
    /// `value`, but zero where `a < b`.
    fn zero_where_less(self, a: Self::Raw, b: Self::Raw, value: Self::Raw) -> Self::Raw;
    /// Each lane's bits, shifted left into the exponent field.
    fn shift_to_exponent(self, a: Self::Raw) -> Self::Raw;
    fn sum(self, a: Self::Raw) -> f32;
    /// `a0 b0 a1 b1 ..`, as two vectors.
    fn interleave(self, a: Self::Raw, b: Self::Raw) -> [Self::Raw; 2];

    /// Loads fewer than 16 values.
    #[inline(always)]
    fn load_part(self, values: &[f32]) -> Self::Raw {
        let mut lanes = [0.0; LANES];
        lanes[..values.len()].copy_from_slice(values);
        bytemuck::cast(lanes)
    }

    /// Stores fewer than 16 values.
    #[inline(always)]
    fn store_part(self, a: Self::Raw, values: &mut [f32]) {
        values.copy_from_slice(&bytemuck::cast::<_, [f32; LANES]>(a)[..values.len()]);
    }

    /// Reads a line as 16 relaxed atomic loads would.
    #[inline(always)]
    fn load_line(self, lines: &[Line], index: usize) -> Self::Raw {
        bytemuck::cast(lines[index].get())
    }

    /// Writes a line as 16 relaxed atomic stores would.
    #[inline(always)]
    fn store_line(self, a: Self::Raw, lines: &[Line], index: usize) {
        lines[index].set(bytemuck::cast(a));
    }

    #[inline(always)]
    fn prefetch_line(self, lines: &[Line], index: usize) {
        crate::prefetch::prefetch_address(lines.as_ptr().wrapping_add(index).cast());
    }

    /// `sums` plus the products of the operands in each word of `a` and `b`.
    #[inline(always)]
    fn dot(self, a: Self::Raw, b: Self::Raw, sums: Self::Raw) -> Self::Raw {
        self.mul_add(a, b, sums)
    }

    /// Sixteen words that each hold a lane of `first` and, if there is room, the same lane of `second`.
    #[inline(always)]
    fn to_words(self, first: Self::Raw, _second: Self::Raw) -> Self::Raw {
        match self.precision() {
            Precision::F32 => first,
            Precision::Bf16 => {
                let mut lanes: [f32; LANES] = bytemuck::cast(first);
                for lane in &mut lanes {
                    *lane = round_to_bf16(*lane);
                }
                bytemuck::cast(lanes)
            }
        }
    }

    /// The lanes of `first` and then, if there is room, those of `second`, as consecutive operands.
    #[inline(always)]
    fn to_operands(self, first: Self::Raw, second: Self::Raw) -> Self::Raw {
        self.to_words(first, second)
    }

    /// Stores the lanes as consecutive operands, in the first `16 / PER_WORD` of `words`.
    #[inline(always)]
    fn store_operands(self, a: Self::Raw, words: &mut [f32]) {
        words[..LANES].copy_from_slice(bytemuck::cast_slice(&[self.to_words(a, a)]));
    }

    /// The inverse of `store_operands`.
    #[inline(always)]
    fn load_operands(self, words: &[f32]) -> Self::Raw {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..LANES]))
    }
}

/// Rounds to the nearest bf16, ties to even, without a branch so that a loop over lanes vectorises.
#[inline(always)]
fn round_to_bf16(value: f32) -> f32 {
    let bits = value.to_bits();
    let rounded = f32::from_bits(bits.wrapping_add(0x7fff + (bits >> 16 & 1)) & 0xffff_0000);
    if value.is_nan() { value } else { rounded }
}

/// Defines the methods that make a type, which holds a precision, the token of these features.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! token {
    ($features:literal) => {
        #[inline(always)]
        unsafe fn assume() -> Self {
            Self(Precision::F32)
        }

        #[inline(always)]
        fn precision(self) -> Precision {
            self.0
        }

        #[inline(always)]
        fn enable<R>(self, work: impl FnOnce() -> R) -> R {
            #[inline(never)]
            #[target_feature(enable = $features)]
            fn enabled<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: `detect` found these features.
            unsafe { enabled(work) }
        }
    };
}

/// Defines each method as one intrinsic expression. The token, `self`, is what makes them safe.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $output {
            // SAFETY: `self` exists only if the CPU has these instructions, and none of them touches memory.
            unsafe { $body }
        }
    )*};
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use {intrinsics, token};

/// Defines the methods on [`Line`]s, which move them through `$count` registers of a class. The instruction adds the
/// offset itself, so a loop along several rows keeps one counter and computes no address.
#[cfg(target_arch = "x86_64")]
macro_rules! line_moves {
    ($feature:literal, $class:ident, [$register:ty; $count:literal]) => {
        #[inline(always)]
        fn load_line(self, lines: &[$crate::Line], index: usize) -> Self::Raw {
            #[inline]
            #[target_feature(enable = $feature)]
            unsafe fn load(lines: &[$crate::Line], index: usize) -> [$register; $count] {
                let mut parts: [$register; $count] = bytemuck::Zeroable::zeroed();
                for (place, part) in parts.iter_mut().enumerate() {
                    let offset = (index * $count + place) * size_of::<$register>();
                    // SAFETY: the address is aligned and inside the line, and the move acts as relaxed loads.
                    unsafe {
                        std::arch::asm!("vmovaps {}, [{} + {}]", out($class) *part, in(reg) lines.as_ptr(),
                            in(reg) offset, options(readonly, nostack, preserves_flags));
                    }
                }
                parts
            }
            assert!(index < lines.len());
            // SAFETY: the token proves the feature, and the line exists.
            bytemuck::cast(unsafe { load(lines, index) })
        }

        #[inline(always)]
        fn store_line(self, a: Self::Raw, lines: &[$crate::Line], index: usize) {
            #[inline]
            #[target_feature(enable = $feature)]
            unsafe fn store(parts: [$register; $count], lines: &[$crate::Line], index: usize) {
                for (place, part) in parts.into_iter().enumerate() {
                    let offset = (index * $count + place) * size_of::<$register>();
                    // SAFETY: the address is aligned and inside the line, and the move acts as relaxed stores.
                    unsafe {
                        std::arch::asm!("vmovaps [{} + {}], {}", in(reg) lines.as_ptr(), in(reg) offset,
                            in($class) part, options(nostack, preserves_flags));
                    }
                }
            }
            assert!(index < lines.len());
            // SAFETY: the token proves the feature, and the line exists.
            unsafe { store(bytemuck::cast(a), lines, index) }
        }

        #[inline(always)]
        fn prefetch_line(self, lines: &[$crate::Line], index: usize) {
            let offset = index * size_of::<$crate::Line>();
            // SAFETY: every CPU with AVX2 accepts the instruction. It changes no value, and cannot fault.
            unsafe {
                std::arch::asm!("prefetchw [{} + {}]", in(reg) lines.as_ptr(), in(reg) offset,
                    options(readonly, nostack, preserves_flags));
            }
        }
    };
}
#[cfg(target_arch = "x86_64")]
use line_moves;
