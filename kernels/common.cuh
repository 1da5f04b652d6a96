// The vocabulary that all kernels share.
#pragma once

#include "ptx.cuh"

constexpr int WARP = 32;
// The block size of `Grid::each`, and of most other launches.
constexpr int THREADS = 256;
constexpr int WARPS = THREADS / WARP;

// An element of a matrix product's input, in the device's precision.
#if BF16
struct Operand {
    unsigned short bits;
    DEVICE void operator=(float value) { bits = round_to_bf16(value); }
    DEVICE operator float() const { return __uint_as_float(unsigned(bits) << 16); }
};
#else
using Operand = float;
#endif

// A thread's place in a row-major matrix, under `Grid::each`.
struct Element {
    size_t index, row, column;
    bool exists;

    DEVICE Element(size_t rows, size_t columns)
        : index(size_t(blockIdx.x) * THREADS + threadIdx.x), row(index / columns), column(index % columns),
          exists(row < rows) {}
};

DEVICE float sigmoid(float x) { return fast_reciprocal(1.0f + fast_exp2(-1.44269504f * x)); }

// Every lane gets the same bits.
template <class Combine> DEVICE float warp_reduce(float value, Combine combine) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = combine(value, __shfl_xor_sync(~0u, value, distance));
    return value;
}

DEVICE float warp_sum(float value) {
    return warp_reduce(value, [](float a, float b) { return a + b; });
}

// The sum over a block of THREADS, in a fixed order. A second call needs a barrier before it.
DEVICE float block_sum(float value) {
    struct Sums { float of_warp[WARPS]; };
    auto& sums = shared<Sums>().of_warp;
    value = warp_sum(value);
    if (threadIdx.x % WARP == 0) sums[threadIdx.x / WARP] = value;
    __syncthreads();
    float total = 0.0f;
    for (float sum : sums) total += sum;
    return total;
}

// The twin of `nuggets_core::scramble`.
DEVICE unsigned scramble(unsigned key, unsigned position) {
    unsigned bits = key + position * 0x9e3779b9u;
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
    return bits ^ (bits >> 16);
}
