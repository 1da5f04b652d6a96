// What the device launches for itself.
#include "common.cuh"

// Mirrored in crates/cuda/src/operands.rs.
struct Conversions {
    struct Conversion {
        const float* source;
        Operand* target;
        size_t rows, columns, padded;
    } of[3];
};

// Rounds matrices to operands, and pads their rows with zeros. The grid's y is the matrix.
KERNEL(THREADS) to_operands(const __grid_constant__ Conversions conversions) {
    const auto [source, target, rows, columns, padded] = conversions.of[blockIdx.y];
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

// Small uploads, which wait in page-locked memory. Mirrored in crates/cuda/src/parcels.rs.
struct Parcels {
    struct Parcel {
        const char* source;
        char* target;
        size_t bytes;
    } parcel[64];
};

// Makes many uploads one launch. The grid's y is the parcel, and a thread takes 16 bytes.
KERNEL(THREADS) deliver(const __grid_constant__ Parcels parcels) {
    const auto [source, target, bytes] = parcels.parcel[blockIdx.y];
    const size_t first = Element(bytes, 1).index * sizeof(uint4);
    if (first >= bytes) return;
    // A source is padded, but a target may not be.
    const uint4 piece = *reinterpret_cast<const uint4*>(source + first);
    if (first + sizeof(uint4) <= bytes) {
        *reinterpret_cast<uint4*>(target + first) = piece;
        return;
    }
    const unsigned words[] = {piece.x, piece.y, piece.z, piece.w};
#pragma unroll
    for (int i = 0; i < 15; ++i)
        if (first + i < bytes) target[first + i] = char(words[i / 4] >> i % 4 * 8);
}

// It is never launched. The driver is asked how many clusters of it fit, given most of a multiprocessor for each block.
KERNEL(THREADS) occupy(int) {}
