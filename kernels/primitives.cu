// Each primitive of ptx.cuh on its own, for tests to hold against its stated meaning. `known_answer` covers `mma`.
#include "common.cuh"

KERNEL(THREADS) elementary(const float* inputs, size_t count, float4* results) {
    const Element e(count, 1);
    if (!e.exists) return;
    const float x = inputs[e.index];
    results[e.index] = {__uint_as_float(unsigned(round_to_bf16(x)) << 16), fast_exp2(x), fast_reciprocal(x),
                        fast_log2(fabsf(x))};
}

// Every thread adds to the one `total`. It also adds to its own float4, and copies what it then reads there.
KERNEL(THREADS) accumulate(float4* total, float4* own, float4* copies) {
    const size_t i = size_t(blockIdx.x) * THREADS + threadIdx.x;
    prefetch(own + i);
    add_relaxed(total, {1.0f, 2.0f, 3.0f, 4.0f});
    add_relaxed(own + i, {1.0f, 2.0f, 3.0f, 4.0f});
    copies[i] = load_relaxed(own + i);
}

// The two blocks of a cluster swap their values, and each adds 1 to what it gets, `rounds` times over.
KERNEL(WARP) exchange(uint4* values, int rounds) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
    struct Mailbox {
        uint4 letters[2][WARP];
        Mbarrier barriers[2];
    };
    auto& [letters, barriers] = dynamic_shared<Mailbox>();
    uint4& value = values[blockIdx.x * WARP + threadIdx.x];
    if (threadIdx.x < 2) initialise(barriers[threadIdx.x]);
    cluster_sync();
    for (int round = 0; round < rounds; ++round) {
        uint4& letter = letters[round % 2][threadIdx.x];
        if (threadIdx.x == 0) expect_bytes(barriers[round % 2], sizeof(letters[0]));
        store_async(1 - blockIdx.x % 2, &letter, value, barriers[round % 2]);
        wait_for_phase(barriers[round % 2], round / 2 % 2);
        value = {letter.x + 1, letter.y + 1, letter.z + 1, letter.w + 1};
    }
    cluster_sync();
#endif
}
