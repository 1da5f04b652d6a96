//! PV-DM document vectors on SIMD kernels.
