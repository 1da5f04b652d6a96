//! Skip-gram with negative sampling on SIMD kernels.
