// What the embedding kernels take, and how their warps divide it.
//
// A block is one warp. The host chooses how many there are, and each takes the next piece whenever it is free.
#pragma once

#include "embed_step.cuh"

struct Job {
    const unsigned* text;
    const Piece* pieces;
    u64 piece_count;
    Tally* tally;
    // Room for a workspace for each warp, if that does not fit in shared memory.
    void* overflow;
    float4 *inputs, *outputs;
    Sampler sampler;
    float input_pressure, output_pressure;

    template <class Visit> DEVICE void for_my_pieces(Visit visit) const {
        while (true) {
            const u64 index = __shfl_sync(~0u, lane() == 0 ? atomicAdd(&tally->taken, 1ull) : 0, 0);
            if (index >= piece_count) return;
            visit(pieces[index]);
        }
    }
};

// Lets a kernel have all the registers that it can use: shared memory is what limits the number of warps.
constexpr int FEWEST_BLOCKS = 8;
// The most that a kernel may declare.
constexpr size_t SHARED_BYTES = 48 << 10;

template <class Workspace> constexpr size_t overflow_bytes = sizeof(Workspace) > SHARED_BYTES ? sizeof(Workspace) : 0;

// The same code serves every size, since only this knows where a warp's memory lies.
template <class Workspace> DEVICE Workspace& workspace(const Job& job) {
    if constexpr (overflow_bytes<Workspace> > 0) return static_cast<Workspace*>(job.overflow)[blockIdx.x];
    else return shared<Workspace>();
}

// Tells the host how much memory a warp needs: shared, and in `Job::overflow`.
template <class Workspace> DEVICE void measure(u64* bytes) {
    bytes[0] = sizeof(Workspace) - overflow_bytes<Workspace>, bytes[1] = overflow_bytes<Workspace>;
}
