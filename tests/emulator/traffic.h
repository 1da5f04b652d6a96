// What the host has asked of the emulated GPU, and the memory that this moved.
#pragma once

#include <cstddef>

namespace emulator {

// Mirrored in tests/src/counters.rs.
struct Counters {
    size_t allocations, waits, kernels, graphs, products, copies, bytes_uploaded, bytes_read, bytes_written;
};

extern thread_local Counters counters;

// Kernels' accesses count only within watched memory.
void watch(const void* start, size_t bytes, bool is_on_host);
void unwatch(const void* start);
void begin_launch();

}  // namespace emulator
