//! The CPU device of nuggets: instruction-set tokens, vector maths, packed GEMM and threads.
