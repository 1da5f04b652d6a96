// What NVRTC gives every source without an include, and the export of its kernels. It precedes each source.
#pragma once

#include <math.h>

#include <utility>

#include "machine.h"

#define __grid_constant__
#define threadIdx (emulator::current->index)
#define blockIdx (emulator::current->block->index)
#define blockDim (emulator::current->block->size)
#define gridDim (emulator::current->block->grid)

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline void __syncthreads() { emulator::current->block->barrier.arrive_and_wait(); }

// Only whole warps take part in a collective; any other use ends as a deadlock.
inline void __syncwarp() { emulator::current->warp->barrier.arrive_and_wait(); }

template <class T> T __shfl_xor_sync(unsigned, T value, int distance) {
    return emulator::exchange(value)[emulator::current->lane ^ distance];
}

template <class T> T __shfl_sync(unsigned, T value, int lane) {
    return emulator::exchange(value)[lane % emulator::LANES];
}

inline unsigned __ballot_sync(unsigned, bool vote) {
    const bool* votes = emulator::exchange(vote);
    unsigned mask = 0;
    for (unsigned lane = 0; lane < emulator::LANES; ++lane) mask |= unsigned(votes[lane]) << lane;
    return mask;
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }

// One thread runs at a time.
template <class T> T atomicAdd(T* target, T value) { return std::exchange(*target, *target + value); }

namespace emulator {

template <auto function> struct Export;

template <class... Parameter, void (*function)(Parameter...)> struct Export<function> {
    static constexpr size_t sizes[] = {sizeof(Parameter)...};

    template <size_t... i> static void call(void* const* parameters, std::index_sequence<i...>) {
        function(*static_cast<const Parameter*>(parameters[i])...);
    }

    static constexpr Kernel as(const char* name, unsigned max_threads, unsigned = 1) {
        return {name, max_threads, sizeof...(Parameter), sizes,
                [](void* const* parameters) { call(parameters, std::index_sequence_for<Parameter...>()); }};
    }
};

}  // namespace emulator

#define EXPORT_KERNEL(name, ...)                                                       \
    extern "C" __attribute__((visibility("default"))) const emulator::Kernel kernel_##name = \
        emulator::Export<name>::as(#name, __VA_ARGS__);
