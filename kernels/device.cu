// What the device launches for itself.
#include "common.cuh"

// Rounds a matrix to operands, and pads its rows with zeros.
KERNEL(THREADS) to_operands(const float* source, size_t rows, size_t columns, size_t padded, Operand* target) {
    const Element e(rows, padded);
    if (e.exists) target[e.index] = e.column < columns ? source[e.row * columns + e.column] : 0.0f;
}

// C[16, 8] = A[16, 16] B[8, 16]ᵀ through the rounding and tensor-core primitives, for the host to check.
KERNEL(WARP) known_answer(const float* a, const float* b, float* c) {
    const int g = threadIdx.x / 4, t = threadIdx.x % 4 * 2;
    const auto pair = [](const float* matrix, int row, int k) {
        return round_to_bf16(matrix[16 * row + k]) | unsigned(round_to_bf16(matrix[16 * row + k + 1])) << 16;
    };
    float sums[4] = {};
    mma(sums, {pair(a, g, t), pair(a, g + 8, t), pair(a, g, t + 8), pair(a, g + 8, t + 8)},
        {pair(b, g, t), pair(b, g, t + 8)});
#pragma unroll
    for (int i = 0; i < 4; ++i) c[8 * (g + i / 2 * 8) + t + i % 2] = sums[i];
}
