#pragma once

#include "device/machine.h"

namespace emulator {

// Fresh memory is filled with this byte: NaN as f32 and bf16, and far out of range as an index.
constexpr int POISON = 0xff;

struct Shape {
    Dim3 grid, block;
    // Neighbours in x.
    unsigned cluster_blocks, dynamic_shared_bytes;
};

// Runs a whole grid. Returns why it failed, or null.
const char* run_grid(const Kernel& kernel, Shape shape, void* const* parameters);

}  // namespace emulator
