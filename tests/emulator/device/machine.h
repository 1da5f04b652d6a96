// What a compiled kernel sees of the emulated GPU. The scheduler in libcuda provides it.
#pragma once

#include <stddef.h>

#pragma GCC visibility push(default)
namespace emulator {

constexpr unsigned LANES = 32;

struct Dim3 {
    unsigned x, y, z;
};

// Suspends the calling thread until `word` changes. Every kind of waiting is built on this.
void wait_for_change(const unsigned& word);

struct Barrier {
    unsigned expected, arrived = 0, phase = 0;

    void arrive_and_wait() {
        if (++arrived == expected) arrived = 0, ++phase;
        else wait_for_change(phase);
    }
};

struct Warp {
    Barrier barrier;
    // What the lanes show one another. Two sets in turn let a collective get by with one barrier.
    alignas(16) char mailboxes[2][LANES * 64];

    char* mailbox() { return mailboxes[barrier.phase % 2]; }
};

struct Block {
    Dim3 index, size, grid;
    Barrier barrier;
};

struct Thread {
    Dim3 index;
    unsigned lane;
    Warp* warp;
    Block* block;
};

extern Thread* current;

// The current block's shared memory for `key`, poisoned on first use.
void* shared_memory(const void* key, size_t bytes);

// Whether EMULATOR_FAULT names this fault.
bool has_fault(const char* name);

// Waits for the whole warp, and returns every lane's value. They last until this lane's next exchange.
template <class T> const T* exchange(const T& mine) {
    static_assert(sizeof(T) * LANES <= sizeof(Warp::mailboxes[0]));
    Warp& warp = *current->warp;
    T* values = reinterpret_cast<T*>(warp.mailbox());
    values[current->lane] = mine;
    warp.barrier.arrive_and_wait();
    return values;
}

// What a module exports for each kernel, as `kernel_NAME`.
struct Kernel {
    const char* name;
    unsigned max_threads, parameter_count;
    const size_t* parameter_sizes;
    void (*call)(void* const* parameters);
};

}  // namespace emulator
#pragma GCC visibility pop
