// What the stand-in cuBLAS needs of the stand-in driver.
#pragma once

#include <cstddef>
#include <functional>

#include "device/machine.h"

namespace emulator {

struct Stream;

// Queues work, which runs only when the host waits for it. False if this thread has no context, or there is no stream.
bool enqueue(Stream* stream, std::function<void()> work);

// Whether these bytes lie within one allocation on the device.
bool is_on_device(const void* start, size_t bytes);

}  // namespace emulator
