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

// Stops the launch, which then fails with this reason.
[[noreturn]] void fail(const char* reason);

// A barrier for one arrival and a number of bytes. Like the real one, it is 8 bytes of shared memory.
struct alignas(8) Mbarrier {
    unsigned phase;
    int bytes_due : 21;
    unsigned has_arrival : 1, is_unset : 1;

    void count(int bytes) {
        bytes_due += bytes;
        if (has_arrival && bytes_due == 0) has_arrival = false, ++phase;
    }

    void demand_set() const {
        if (is_unset) fail("an mbarrier is used before it is initialised");
    }
};

struct Block {
    Dim3 index, size, grid;
    Barrier barrier;
    Barrier* cluster_barrier;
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

// The current block's dynamic shared memory, of which the launch must have given it this much.
void* dynamic_shared_memory(size_t bytes);

// Sends 16 bytes to a block of the current cluster. `place` and `barrier` lie in the sender's dynamic shared memory.
void store_remote(unsigned rank, void* place, const void* bytes, Mbarrier& barrier);

// `mma`, by a whole warp.
void tensor_core(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]);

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
