// The asynchronous stores of a running cluster that have not yet arrived.
//
// A store's target holds poison from when it is sent until it is delivered, which catches both a reader that does not
// wait and a sender that overwrites what is still being read.
#pragma once

#include <array>
#include <cstring>
#include <map>
#include <vector>

#include "scheduler.h"

namespace emulator {

class RemoteStores {
  public:
    using Bytes = std::array<char, 16>;

    void send(void* target, Bytes bytes, Mbarrier& barrier) {
        std::memset(target, POISON, sizeof bytes);
        by_phase[&barrier.phase].push_back({target, bytes, &barrier});
    }

    // Delivers all that count on the barrier whose phase is this word. Returns whether there were any.
    bool deliver(const unsigned* phase) {
        const auto stores = by_phase.extract(phase);
        if (!stores) return false;
        for (const auto& [target, bytes, barrier] : stores.mapped()) {
            std::memcpy(target, bytes.data(), sizeof bytes);
            barrier->count(-int(sizeof bytes));
        }
        return true;
    }

    bool empty() const { return by_phase.empty(); }

  private:
    struct Store {
        void* target;
        Bytes bytes;
        Mbarrier* barrier;
    };
    std::map<const unsigned*, std::vector<Store>> by_phase;
};

}  // namespace emulator
