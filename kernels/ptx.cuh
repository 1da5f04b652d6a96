// All inline PTX, and whatever else only a GPU can do. Each primitive has a twin in tests/emulator/device/ptx.cuh.
#pragma once

#define DEVICE __device__ __forceinline__
// Opens a line of a .cu file, with the block size and, if it matters, how many blocks must fit on a multiprocessor.
#define KERNEL(...) extern "C" __global__ void __launch_bounds__(__VA_ARGS__)

// The block's one T in shared memory, uninitialised.
template <class T> DEVICE T& shared() {
    __shared__ T storage;
    return storage;
}

// The bits of the nearest bf16, ties to even.
DEVICE unsigned short round_to_bf16(float value) {
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

// 2^x, within 2 units in the last place.
DEVICE float fast_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// 1/x, within 1 unit in the last place.
DEVICE float fast_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// C[16, 8] += A[16, 16] B[16, 8] on the tensor cores, by a whole warp. A word holds two bf16 that are neighbours in k.
// With g = lane / 4 and t = 2 (lane % 4), a lane holds
//   a: A[g, t]  A[g + 8, t]  A[g, t + 8]  A[g + 8, t + 8]
//   b: B[t, g]  B[t + 8, g]
//   c: C[g, t]  C[g, t + 1]  C[g + 8, t]  C[g + 8, t + 1]
DEVICE void mma(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
    asm volatile(
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// Reads 16 bytes that other blocks may be adding to, from L2: a multiprocessor's own cache would keep an old copy.
DEVICE float4 load_relaxed(const float4* source) {
    float4 v;
    asm volatile("ld.relaxed.gpu.global.v4.f32 {%0,%1,%2,%3}, [%4];"
                 : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)
                 : "l"(source)
                 : "memory");
    return v;
}

// Adds to 16 bytes of global memory, each float atomically, and does not wait. It is one instruction from sm_90 on.
DEVICE void add_relaxed(float4* target, float4 v) {
#if __CUDA_ARCH__ >= 900
    asm volatile("red.relaxed.gpu.global.add.v4.f32 [%0], {%1,%2,%3,%4};"
#else
    asm volatile("red.relaxed.gpu.global.add.f32 [%0], %1; red.relaxed.gpu.global.add.f32 [%0+4], %2;"
                 "red.relaxed.gpu.global.add.f32 [%0+8], %3; red.relaxed.gpu.global.add.f32 [%0+12], %4;"
#endif
                 ::"l"(target), "f"(v.x), "f"(v.y), "f"(v.z), "f"(v.w)
                 : "memory");
}

// Starts to bring the line at a global address into L2.
DEVICE void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// log₂ x, within 2⁻²² for x from 0.5 to 2.
DEVICE float fast_log2(float x) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// The block's dynamic shared memory as a T, uninitialised. The launch must ask for at least its size.
template <class T> DEVICE T& dynamic_shared() {
    extern __shared__ __align__(128) char dynamic_storage[];
    return *reinterpret_cast<T*>(dynamic_storage);
}

// The rest needs sm_90, and a launch in clusters.
#if __CUDA_ARCH__ >= 900

// A barrier in shared memory that counts bytes. A phase ends when one thread has said how many to expect, and as many
// have come. The two may happen in either order.
struct Mbarrier {
    unsigned long long state;
};

DEVICE unsigned shared_address(const void* pointer) { return unsigned(__cvta_generic_to_shared(pointer)); }

// Other blocks may use the barrier after the next `cluster_sync`.
DEVICE void initialise(Mbarrier& barrier) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
                 ::"r"(shared_address(&barrier))
                 : "memory");
}

// Waits for every thread of the cluster. It orders no memory but what `initialise` wrote, so it needs no MEMBAR.
DEVICE void cluster_sync() {
    asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

// Starts to write 16 bytes to block `rank` of the cluster, and to count them on its barrier. `place` and `barrier` are
// this block's own, and stand for the same addresses there. The cluster must have at least two blocks.
DEVICE void store_async(int rank, void* place, uint4 v, Mbarrier& barrier) {
    asm volatile("{ .reg .b32 place, barrier;"
                 "mapa.shared::cluster.u32 place, %1, %0; mapa.shared::cluster.u32 barrier, %2, %0;"
                 "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [place], {%3,%4,%5,%6}, [barrier]; }"
                 ::"r"(rank), "r"(shared_address(place)), "r"(shared_address(&barrier)), "r"(v.x), "r"(v.y), "r"(v.z),
                 "r"(v.w)
                 : "memory");
}

// By one thread, once a phase.
DEVICE void expect_bytes(Mbarrier& barrier, unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(&barrier)), "r"(bytes)
                 : "memory");
}

// Waits for the end of the phase of this parity, counted from 0. What it counted can then be read.
DEVICE void wait_for_phase(Mbarrier& barrier, unsigned parity) {
    for (unsigned ended = 0; !ended;)
        asm volatile("{ .reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2;"
                     "selp.b32 %0, 1, 0, ended; }"
                     : "=r"(ended)
                     : "r"(shared_address(&barrier)), "r"(parity)
                     : "memory");
}

#endif
