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
