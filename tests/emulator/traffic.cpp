// Counts the 32-byte sectors that each launch reads and writes, once each: the least that it can move.
//
// Under `run --traffic`, g++ puts a call to one of the functions below before each access that a kernel makes.
#include "traffic.h"

#include <cstdint>
#include <map>
#include <vector>

namespace emulator {

thread_local Counters counters;

namespace {

constexpr size_t SECTOR = 32;

struct Watched {
    size_t bytes;
    bool is_on_host;
    // For reading and for writing, the last launch that touched each sector.
    std::vector<unsigned> touched_by[2];
};

std::map<uintptr_t, Watched> watched;
unsigned launch = 0;
// The last gap between watched memory that was touched. Most accesses are to stacks, which lie in one.
uintptr_t gap_start, gap_end;

void touch(uintptr_t address, size_t bytes, bool writes) {
    if (gap_start <= address && address < gap_end) return;
    const auto next = watched.upper_bound(address);
    if (next == watched.begin()) return;
    auto& [start, memory] = *std::prev(next);
    if (address + bytes > start + memory.bytes) {
        gap_start = start + memory.bytes, gap_end = next == watched.end() ? UINTPTR_MAX : next->first;
        return;
    }
    auto& touched_by = memory.touched_by[writes];
    touched_by.resize(memory.bytes / SECTOR + 1);
    size_t& total = memory.is_on_host ? counters.bytes_uploaded : writes ? counters.bytes_written : counters.bytes_read;
    for (size_t sector = (address - start) / SECTOR; sector <= (address - start + bytes - 1) / SECTOR; ++sector)
        if (touched_by[sector] != launch) touched_by[sector] = launch, total += SECTOR;
}

}  // namespace

void watch(const void* start, size_t bytes, bool is_on_host) {
    watched[uintptr_t(start)] = {bytes, is_on_host, {}};
    gap_end = 0;
}

void unwatch(const void* start) { watched.erase(uintptr_t(start)); }
void begin_launch() { ++launch; }

}  // namespace emulator

#define HOOKS(size)                                                                                          \
    void __asan_load##size##_noabort(uintptr_t address) { emulator::touch(address, size, false); }           \
    void __asan_store##size##_noabort(uintptr_t address) { emulator::touch(address, size, true); }

extern "C" {
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __asan_loadN_noabort(uintptr_t address, size_t bytes) { emulator::touch(address, bytes, false); }
void __asan_storeN_noabort(uintptr_t address, size_t bytes) { emulator::touch(address, bytes, true); }
void __asan_handle_no_return() {}

// What the calling thread has asked for so far, for tests.
void emulator_counters(emulator::Counters* found) { *found = emulator::counters; }
}
