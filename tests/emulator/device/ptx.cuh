// The CPU twins of kernels/ptx.cuh, which documents them.
#pragma once

#define DEVICE inline
#define KERNEL(...) static void

template <class T> T& shared() {
    static char key;
    return *static_cast<T*>(emulator::shared_memory(&key, sizeof(T)));
}

inline unsigned short round_to_bf16(float value) {
    const unsigned bits = __builtin_bit_cast(unsigned, value);
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

inline float fast_exp2(float x) { return exp2f(x); }
inline float fast_reciprocal(float x) { return 1.0f / x; }

inline void mma(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) { emulator::tensor_core(c, a, b); }

inline float4 load_relaxed(const float4* source) { return *source; }

inline void add_relaxed(float4* target, float4 v) {
    *target = {target->x + v.x, target->y + v.y, target->z + v.z, target->w + v.w};
}

// It reads, so that AddressSanitizer checks the address.
inline void prefetch(const void* address) { (void)*static_cast<const volatile char*>(address); }

inline float fast_log2(float x) { return log2f(x); }

template <class T> T& dynamic_shared() { return *static_cast<T*>(emulator::dynamic_shared_memory(sizeof(T))); }

using emulator::Mbarrier;

inline void initialise(Mbarrier& barrier) { barrier = {}; }
inline void cluster_sync() { emulator::current->block->cluster_barrier->arrive_and_wait(); }

inline void store_async(int rank, void* place, uint4 v, Mbarrier& barrier) {
    emulator::store_remote(rank, place, &v, barrier);
}

inline void expect_bytes(Mbarrier& barrier, unsigned bytes) {
    barrier.demand_set();
    if (barrier.has_arrival) emulator::fail("a phase of an mbarrier gets a second arrival");
    barrier.has_arrival = true;
    barrier.count(bytes);
}

inline void wait_for_phase(Mbarrier& barrier, unsigned parity) {
    barrier.demand_set();
    while (barrier.phase % 2 == parity) emulator::wait_for_change(barrier.phase);
}
