// Runs CUDA threads as fibers, in the most awkward order that is legal.
//
// Clusters, which in most launches are single blocks, run in a random order. Within one, a random warp runs as far as it
// can before any other starts, and its lanes do likewise between collectives. Code that relies on an order that no
// barrier gives it therefore reads poison.
//
// Remote stores arrive as late as is legal: when no thread can go on without them, and then for one barrier only. That
// keeps warps in step, so one cluster in three does the opposite. There stores arrive at once, and the warps have fixed
// priorities, which lets some get as far ahead of others as the kernel allows.
#include "scheduler.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <vector>

#include "fiber.h"
#include "remote_stores.h"

namespace emulator {

Thread* current;

namespace {

constexpr size_t STATIC_SHARED_LIMIT = 48 << 10;

struct Task : Thread {
    Fiber fiber;
    const unsigned* awaited = nullptr;
    unsigned seen = 0;
    bool done = false;

    explicit Task(size_t number) : Thread{}, fiber(number) {}
    bool can_run() const { return !done && (!awaited || *awaited != seen); }
};

struct ResidentBlock : Block {
    // An allocation each, so that AddressSanitizer sees an overrun.
    std::map<const void*, std::unique_ptr<char[]>> shared;
    size_t shared_bytes = 0;
    std::vector<char> dynamic_shared;
};

struct Cluster {
    std::deque<ResidentBlock> blocks;
    Barrier barrier;
    RemoteStores stores;
    bool is_hasty;
    const char* failure = nullptr;
};

const Kernel* kernel;
void* const* parameters;
Cluster* cluster;
std::deque<Task> tasks;
std::deque<Warp> warps;
std::minstd_rand order(1 + std::strtoul(std::getenv("EMULATOR_SEED") ?: "0", nullptr, 10));

Task& current_task() { return *static_cast<Task*>(current); }
ResidentBlock& current_block() { return *static_cast<ResidentBlock*>(current->block); }

void thread_body() {
    kernel->call(parameters);
    current_task().done = true;
    current_task().fiber.suspend();
}

size_t volume(Dim3 size) { return size_t(size.x) * size.y * size.z; }

Dim3 unflatten(size_t index, Dim3 size) {
    return {unsigned(index % size.x), unsigned(index / size.x % size.y), unsigned(index / size.x / size.y)};
}

std::vector<size_t> shuffled(size_t count) {
    std::vector<size_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    std::shuffle(numbers.begin(), numbers.end(), order);
    return numbers;
}

// Readies a block's threads as the tasks from `first` on, which starts a warp. Returns the end of them.
size_t admit(ResidentBlock& block, size_t first) {
    const size_t threads = volume(block.size);
    while (tasks.size() < first + threads) tasks.emplace_back(tasks.size());
    warps.resize(std::max(warps.size(), (first + threads + LANES - 1) / LANES));
    for (size_t number = 0; number < threads; ++number) {
        Task& task = tasks[first + number];
        Warp& warp = warps[(first + number) / LANES];
        static_cast<Thread&>(task) = {unflatten(number, block.size), unsigned(number % LANES), &warp, &block};
        if (task.lane == 0) warp.barrier = {LANES};
        task.awaited = nullptr, task.done = false;
        task.fiber.restart(thread_body);
    }
    return first + threads;
}

// Runs one warp until none of its lanes can go on. Returns whether any ran.
bool run_warp(size_t first, size_t end) {
    for (bool any = false;; any = true) {
        bool ran = false;
        const unsigned start = order(), stride = order() | 1;
        for (unsigned turn = 0; turn < LANES; ++turn) {
            const size_t number = first + (start + turn * stride) % LANES;
            if (number >= end || !tasks[number].can_run()) continue;
            current = &tasks[number];
            current_task().fiber.resume();
            ran = true;
        }
        if (!ran) return any;
    }
}

// Delivers the stores that one random thread waits for. Returns whether there were any.
bool deliver_awaited(size_t count) {
    if (cluster->stores.empty()) return false;
    for (size_t turn = 0, start = order(); turn < count; ++turn)
        if (cluster->stores.deliver(tasks[(start + turn) % count].awaited)) return true;
    return false;
}

// Runs the cluster, whose threads are the first `count` tasks. Returns why it failed, or null.
const char* run_cluster(size_t count) {
    std::vector<size_t> turns;
    for (bool ran = true; !cluster->failure && (ran || deliver_awaited(count));) {
        ran = false;
        if (turns.empty() || !cluster->is_hasty) turns = shuffled((count + LANES - 1) / LANES);
        for (size_t warp : turns) {
            ran |= run_warp(warp * LANES, count);
            if (ran && cluster->is_hasty) break;
        }
    }
    if (cluster->failure) return cluster->failure;
    if (!std::all_of(tasks.begin(), tasks.begin() + count, [](const Task& task) { return task.done; }))
        return "deadlock: threads wait at a barrier that others never reach";
    if (!cluster->stores.empty()) return "a block ends without waiting for the stores that were sent to it";
    for (const ResidentBlock& block : cluster->blocks)
        if (block.shared_bytes > STATIC_SHARED_LIMIT) return "more than 48 KB of static shared memory";
    return nullptr;
}

// The same place in another block's dynamic shared memory.
template <size_t BYTES> char* counterpart(ResidentBlock& other, const void* own) {
    const size_t offset = static_cast<const char*>(own) - current_block().dynamic_shared.data();
    if (offset >= other.dynamic_shared.size() || offset + BYTES > other.dynamic_shared.size() || offset % BYTES != 0)
        fail("a remote address is misaligned, or outside dynamic shared memory");
    return other.dynamic_shared.data() + offset;
}

}  // namespace

void wait_for_change(const unsigned& word) {
    Task& task = current_task();
    task.awaited = &word, task.seen = word;
    task.fiber.suspend();
    task.awaited = nullptr;
}

void* shared_memory(const void* key, size_t bytes) {
    auto& block = current_block();
    auto& memory = block.shared[key];
    if (!memory) {
        memory.reset(new char[bytes]);
        std::memset(memory.get(), POISON, bytes);
        block.shared_bytes += bytes;
    }
    return memory.get();
}

void fail(const char* reason) {
    cluster->failure = cluster->failure ?: reason;
    for (current_task().done = true;;) current_task().fiber.suspend();
}

void* dynamic_shared_memory(size_t bytes) {
    if (bytes > current_block().dynamic_shared.size()) fail("the launch has too little dynamic shared memory");
    return current_block().dynamic_shared.data();
}

void store_remote(unsigned rank, void* place, const void* bytes, Mbarrier& barrier) {
    if (cluster->blocks.size() < 2 || rank >= cluster->blocks.size()) fail("a remote store leaves its cluster");
    ResidentBlock& receiver = cluster->blocks[rank];
    auto& remote = *reinterpret_cast<Mbarrier*>(counterpart<sizeof barrier>(receiver, &barrier));
    remote.demand_set();
    cluster->stores.send(counterpart<16>(receiver, place), *static_cast<const RemoteStores::Bytes*>(bytes), remote);
    if (cluster->is_hasty) cluster->stores.deliver(&remote.phase);
}

const char* run_grid(const Kernel& launched, Shape shape, void* const* launch_parameters) {
    kernel = &launched, parameters = launch_parameters;
    const unsigned threads = volume(shape.block), size = shape.cluster_blocks;
    for (size_t number : shuffled(volume(shape.grid) / size)) {
        Cluster running{{}, {size * threads}, {}, size > 1 && order() % 3 == 0};
        cluster = &running;
        size_t count = 0;
        for (size_t block = number * size; block < (number + 1) * size; ++block) {
            const Block place{unflatten(block, shape.grid), shape.block, shape.grid, {threads}, &running.barrier};
            running.blocks.push_back({place, {}, 0, std::vector(shape.dynamic_shared_bytes, char(POISON))});
            count = admit(running.blocks.back(), count);
        }
        if (const char* failure = run_cluster(count)) return failure;
    }
    return nullptr;
}

}  // namespace emulator
