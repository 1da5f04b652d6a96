// Runs CUDA threads as fibers, in the most awkward order that is legal.
//
// Blocks run in a random order. Within one, a random warp runs as far as it can before any other starts, and its lanes
// do likewise between collectives. Code that relies on an order that no barrier gives it therefore reads poison.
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
};

const Kernel* kernel;
void* const* parameters;
std::deque<Task> tasks;
std::deque<Warp> warps;
std::minstd_rand order(1 + std::strtoul(std::getenv("EMULATOR_SEED") ?: "0", nullptr, 10));

Task& current_task() { return *static_cast<Task*>(current); }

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

// Runs the first `count` tasks, of however many blocks. Returns whether all finished.
bool run_tasks(size_t count) {
    for (bool ran = true; ran;) {
        ran = false;
        for (size_t warp : shuffled((count + LANES - 1) / LANES)) ran |= run_warp(warp * LANES, count);
    }
    return std::all_of(tasks.begin(), tasks.begin() + count, [](const Task& task) { return task.done; });
}

}  // namespace

void wait_for_change(const unsigned& word) {
    Task& task = current_task();
    task.awaited = &word, task.seen = word;
    task.fiber.suspend();
    task.awaited = nullptr;
}

void* shared_memory(const void* key, size_t bytes) {
    auto& block = *static_cast<ResidentBlock*>(current->block);
    auto& memory = block.shared[key];
    if (!memory) {
        memory.reset(new char[bytes]);
        std::memset(memory.get(), POISON, bytes);
        block.shared_bytes += bytes;
    }
    return memory.get();
}

const char* run_grid(const Kernel& launched, Dim3 grid, Dim3 size, void* const* launch_parameters) {
    kernel = &launched, parameters = launch_parameters;
    for (size_t number : shuffled(volume(grid))) {
        ResidentBlock block{{unflatten(number, grid), size, grid, {unsigned(volume(size))}}, {}, 0};
        if (!run_tasks(admit(block, 0))) return "deadlock: threads wait at a barrier that others never reach";
        if (block.shared_bytes > STATIC_SHARED_LIMIT) return "more than 48 KB of static shared memory";
    }
    return nullptr;
}

}  // namespace emulator
