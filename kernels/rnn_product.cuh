// The product inside a recurrent step: 16 units of each gate by 16 sequences, for one block.
//
// A step is small, so it is bound by latency. The warps therefore split the depth, and all loads of a block are in
// flight at once. No operand is used by two warps, so none is staged in shared memory. The partial sums meet there
// once, which also hands each thread all gates of one unit of one sequence.
#pragma once

#include "rnn_layer.cuh"

constexpr int TILE = 16;
static_assert(TILE * TILE == THREADS, "a thread for each unit of each sequence");

// 16 rows of a tiled matrix, and as many again each `gate_stride` further on.
struct Band {
    const Operand* first;
    size_t columns, gate_stride;

    DEVICE const Operand* at(int gate, int row, int k) const {
        return first + gate * gate_stride + tiled<size_t>(row, k, columns);
    }
};

// 16 bytes from `row`, or zeros if there is none.
template <class Vector> DEVICE Vector load(const Operand* row, int k) {
    return row ? *reinterpret_cast<const Vector*>(row + k) : Vector{};
}

// One warp's share, for each gate and each 8 sequences, in the layout of `mma`'s C with rows 2g and 2g + 1.
template <int N, class RowOf> DEVICE void warp_product(float (&c)[N][2][4], Band weights, int depth, RowOf row_of) {
    const int warp = threadIdx.x / WARP, g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
    // Several gates already keep enough loads in flight, and unrolling them would spill.
    [[maybe_unused]] constexpr int UNROLL = N == 1 ? 2 : 1;
#if BF16
    const Operand* rows[2] = {row_of(g), row_of(g + 8)};
#pragma unroll UNROLL
    for (int k = warp * CHUNK + 8 * t; k < depth; k += WARPS * CHUNK) {
        const uint4 b[2] = {load<uint4>(rows[0], k), load<uint4>(rows[1], k)};
#pragma unroll
        for (int gate = 0; gate < N; ++gate) {
            const Fragments a = weights.at(gate, 2 * g, k);
#pragma unroll
            for (int half = 0; half < 2; ++half) a.multiply(c[gate][half], c[gate][half], b[half]);
        }
    }
#else
    const Operand* rows[4] = {row_of(2 * t), row_of(2 * t + 1), row_of(2 * t + 8), row_of(2 * t + 9)};
#pragma unroll UNROLL
    for (int k = warp * CHUNK; k < depth; k += WARPS * CHUNK) {
        float4 b[4];
#pragma unroll
        for (int j = 0; j < 4; ++j) b[j] = load<float4>(rows[j], k);
#pragma unroll
        for (int i = 0; i < 2 * N; ++i) {
            const float4 a = *reinterpret_cast<const float4*>(weights.at(i / 2, 2 * g + i % 2, k));
#pragma unroll
            for (int j = 0; j < 4; ++j) {
                float& sum = c[i / 2][j / 2][i % 2 * 2 + j % 2];
                sum = sum + a.x * b[j].x + a.y * b[j].y + a.z * b[j].z + a.w * b[j].w;
            }
        }
    }
#endif
}

// Adds `weights[gate, unit] · row_of(sequence)` to `sums[gate]`, in thread `TILE * sequence + unit`.
// `row_of` may give null for zeros. `depth` is a multiple of 32. The whole block calls this, once.
template <int N, class RowOf> DEVICE void add_product(Value (&sums)[N], Band weights, int depth, RowOf row_of) {
    float c[N][2][4] = {};
    warp_product(c, weights, depth, row_of);

    // The padding spreads a warp's stores over all banks.
    struct alignas(8) Parts { float of[WARPS][N][TILE][TILE + 4]; };
    auto& parts = shared<Parts>().of;
    const int g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
#pragma unroll
    for (int gate = 0; gate < N; ++gate)
#pragma unroll
        for (int i = 0; i < 8; ++i)
            parts[threadIdx.x / WARP][gate][i / 4 * 8 + 2 * t + i % 2][2 * g + i / 2 % 2] = c[gate][i / 4][i % 4];
    __syncthreads();
#pragma unroll
    for (int gate = 0; gate < N; ++gate)
#pragma unroll
        for (int warp = 0; warp < WARPS; ++warp)
            sums[gate] = sums[gate] + parts[warp][gate][threadIdx.x / TILE][threadIdx.x % TILE];
}
