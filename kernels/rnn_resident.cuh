// What both passes of the resident kernels share: a whole sequence in one launch, with U in registers.
//
// A cluster of BLOCKS takes SEQUENCES of one direction, and each block owns UNITS of the hidden units. A step has three
// stages: a product on the tensor cores, an exchange across the cluster, and the gate maths. Clusters never wait for
// one another. kernels/resident.rs mirrors the sizes, and docs/hopper.md has the design.
#pragma once

#include "cluster.cuh"
#include "rnn_cells.cuh"

constexpr int UNITS = PADDED / BLOCKS, BLOCK_THREADS = BLOCK_WARPS * WARP;
// The threads that do gate maths.
constexpr int WORKERS = SEQUENCES * UNITS / SPAN;
static_assert(BF16 && BLOCKS >= 2 && PADDED % (8 * BLOCKS) == 0 && SEQUENCES % 8 == 0 && WORKERS <= BLOCK_THREADS);

DEVICE constexpr int chunks(int depth) { return (depth + CHUNK - 1) / CHUNK; }

// The input of a product, in shared memory. An odd number of chunks in a row spreads a warp's loads over all banks.
template <int DEPTH> struct alignas(16) Vectors {
    Operand of[SEQUENCES][(chunks(DEPTH) | 1) * CHUNK];
};

// Its output, in patches of two sequences by two rows, which is what a lane has. Two spare ones spread the stores.
template <int ROWS> struct alignas(16) Sums {
    float patches[SEQUENCES / 2][ROWS / 2 + 2][2][2];

    DEVICE void* patch(unsigned sequence, unsigned row) { return patches[sequence / 2][row / 2]; }

    DEVICE Value at(unsigned sequence, unsigned row) const {
        return each([&](int i) { return patches[sequence / 2][row / 2 + i / 2][sequence % 2][i % 2]; });
    }
};

// Whether the reset gate multiplies this gate's u, which so cannot be merged with its a.
DEVICE bool is_reset(int gate) { return CELL == 1 && gate == GATES - 1; }
// A value for each thread, in shared memory for want of registers; one for each gate, and one more for that u.
using PerThread = Value[BLOCK_THREADS];
using PerGate = PerThread[GATES + (CELL == 1)];

// A matrix that a block keeps in its registers, as A operands of `mma`. A warp has TILES of 16 rows, at full depth.
template <int ROWS, int DEPTH> struct Slice {
    static constexpr int TILES = (ROWS - 1) / (16 * BLOCK_WARPS) + 1, CHUNKS = chunks(DEPTH);
    Fragments a[TILES][CHUNKS];

    DEVICE static unsigned top(int tile) { return (threadIdx.x / WARP * TILES + tile) * 16; }

    // `row_start(row) + k_offset(k)` is a weight's address. Past the edges it repeats weights, whose results are dropped
    // or which meet zeros.
    template <class RowStart, class KOffset> DEVICE void load(RowStart row_start, KOffset k_offset) {
        const unsigned g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
#pragma unroll
        for (int tile = 0; tile < TILES; ++tile) {
            const unsigned row = top(tile) + 2 * g;
            const Operand* start = row_start(row < ROWS ? row : 0);
#pragma unroll
            for (int chunk = 0; chunk < CHUNKS; ++chunk) {
                const unsigned k = chunk * CHUNK + 8 * t;
                a[tile][chunk] = start + k_offset(k < DEPTH ? k : 0);
            }
        }
    }

    // Multiplies the vectors from column `k` on, and calls `emit(sequence, row, bits)` for each patch of the result.
    // The patches of eight sequences leave while the next are summed.
    template <int COLUMNS, class Emit> DEVICE void multiply(const Vectors<COLUMNS>& vectors, int k, Emit emit) const {
        // An `mma` takes four times as long to finish as to start, so a warp with few tiles splits their sums.
        constexpr int CHAINS = TILES <= 2 ? 2 : 1;
        const unsigned g = threadIdx.x % WARP / 4, t = threadIdx.x % 4;
        if (top(0) >= ROWS) return;
#pragma unroll 1
        for (unsigned first = 0; first < SEQUENCES; first += 8) {
            float c[TILES][CHAINS][4] = {};
#pragma unroll
            for (int chunk = 0; chunk < CHUNKS; ++chunk) {
                const uint4 b = *reinterpret_cast<const uint4*>(&vectors.of[first + g][k + chunk * CHUNK + 8 * t]);
#pragma unroll
                for (int tile = 0; tile < TILES; ++tile) a[tile][chunk].multiply(c[tile][0], c[tile][CHAINS - 1], b);
            }
#pragma unroll
            for (int tile = 0; tile < TILES; ++tile) {
                const auto sum = [&](int i) {
                    return __float_as_uint(CHAINS == 1 ? c[tile][0][i] : c[tile][0][i] + c[tile][CHAINS - 1][i]);
                };
                const uint4 patch = {sum(0), sum(2), sum(1), sum(3)};
                const unsigned row = top(tile) + 2 * g;
                if (ROWS % (16 * TILES) == 0 || row < ROWS) emit(first + 2 * t, row, patch);
            }
        }
    }
};

// A thread of a resident kernel. The grid's clusters alternate directions, and start with the longest sequences.
struct Resident : Place {
    // The length of the cluster's longest sequence.
    const int steps;

    DEVICE Resident(const Layer& layer, const Signals& signals)
        : Place{layer, signals, int(blockIdx.x / BLOCKS % layer.directions), rank() * UNITS + column(),
                is_worker() ? slots(layer)[sequence()] : Slot{0, 0, -1}, -1},
          steps(slots(layer)[0].length) {}

    DEVICE static int rank() { return blockIdx.x % BLOCKS; }
    DEVICE static bool is_worker() { return WORKERS == BLOCK_THREADS || threadIdx.x < WORKERS; }
    // The thread's part of the block's [SEQUENCES, UNITS]. Neighbouring lanes share a patch of `Sums`.
    DEVICE static int sequence() { return threadIdx.x / 2 * SPAN / UNITS * 2 + threadIdx.x % 2; }
    DEVICE static int column() { return threadIdx.x / 2 * SPAN % UNITS; }

    DEVICE static const Slot* slots(const Layer& layer) {
        return layer.slots + blockIdx.x / BLOCKS / layer.directions * SEQUENCES;
    }
};
