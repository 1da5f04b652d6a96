// A stand-in libcuda: one GPU whose memory is the heap.
//
// Work runs as late as is legal, when the host waits for it, so a host that reuses memory too early gets wrong results.
// Names, numbers and signatures are those of cuda.h.
#include "driver.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "scheduler.h"

using namespace emulator;

namespace {

enum Result {
    SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_IMAGE = 200, INVALID_CONTEXT = 201,
    NOT_FOUND = 500, LAUNCH_FAILED = 719, NOT_SUPPORTED = 801,
};

enum Attribute { MULTIPROCESSORS = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

constexpr size_t MEMORY = size_t(1) << 30;

// Allocations, by where they start.
struct Regions : std::map<const char*, size_t> {
    void* add(size_t bytes) {
        void* memory = nullptr;
        if (posix_memalign(&memory, 256, bytes) != 0) std::abort();
        (*this)[static_cast<char*>(memory)] = bytes;
        return std::memset(memory, POISON, bytes);
    }

    // Returns the size, or 0 if no allocation starts here.
    size_t forget(void* memory) {
        const auto node = extract(static_cast<char*>(memory));
        return node ? node.mapped() : 0;
    }

    bool hold(const void* start, size_t bytes) const {
        auto region = upper_bound(static_cast<const char*>(start));
        if (region == begin()) return false;
        --region;
        return static_cast<const char*>(start) + bytes <= region->first + region->second;
    }
};

std::recursive_mutex gpu;
Regions device_memory, locked_memory;
size_t bytes_in_use;
thread_local void* context;
thread_local struct Counters { size_t allocations, waits, launches; } counters;

}  // namespace

struct emulator::Stream {
    std::deque<std::function<void()>> queue;
    size_t finished = 0;
    Result status = SUCCESS;

    size_t end() const { return finished + queue.size(); }

    Result run_until(size_t position) {
        counters.waits += finished < position;
        for (; finished < position; ++finished, queue.pop_front()) queue.front()();
        return status;
    }
};

struct Event {
    Stream* stream;
    size_t position;
};

bool emulator::has_fault(const char* name) { return std::strcmp(std::getenv("EMULATOR_FAULT") ?: "", name) == 0; }

bool emulator::enqueue(Stream* stream, std::function<void()> work) {
    const std::lock_guard lock(gpu);
    if (!context || !stream) return false;
    stream->queue.push_back(std::move(work));
    return true;
}

bool emulator::is_on_device(const void* start, size_t bytes) {
    const std::lock_guard lock(gpu);
    return device_memory.hold(start, bytes);
}

// Opens every call that the real driver refuses on a thread with no context.
#define IN_CONTEXT                        \
    const std::lock_guard lock(gpu);      \
    if (!context) return INVALID_CONTEXT

static Result queued(Stream* stream, std::function<void()> work) {
    return enqueue(stream, std::move(work)) ? SUCCESS : INVALID_VALUE;
}

extern "C" {

// What the calling thread has asked for so far, for tests.
void emulator_counters(Counters* found) { *found = counters; }

Result cuInit(unsigned) { return has_fault("no-gpu") ? NO_DEVICE : SUCCESS; }
Result cuDeviceGetCount(int* count) { return *count = 1, SUCCESS; }
Result cuDeviceGet(int* device, int ordinal) { return *device = ordinal, SUCCESS; }
Result cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = MEMORY, SUCCESS; }
Result cuDeviceGetName(char* name, int room, int) { return std::snprintf(name, room, "Emulator (not a GPU)"), SUCCESS; }

Result cuDriverGetVersion(int* version) {
    *version = has_fault("ancient-driver") ? 11040 : has_fault("old-driver") ? 13000 : VERSION * 1000;
    return SUCCESS;
}

Result cuDeviceGetAttribute(int* value, Attribute attribute, int) {
    switch (attribute) {
        case MULTIPROCESSORS: return *value = 4, SUCCESS;
        case CAPABILITY_MAJOR: return *value = has_fault("old-gpu") ? 7 : 8, SUCCESS;
        case CAPABILITY_MINOR: return *value = 0, SUCCESS;
    }
    return INVALID_VALUE;
}

Result cuDevicePrimaryCtxRetain(void** made, int) { return *made = &gpu, has_fault("full") ? OUT_OF_MEMORY : SUCCESS; }
Result cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Result cuCtxSetCurrent(void* chosen) { return context = chosen, SUCCESS; }

Result cuStreamCreate(Stream** stream, unsigned) {
    IN_CONTEXT;
    return *stream = new Stream, SUCCESS;
}

Result cuStreamSynchronize(Stream* stream) {
    IN_CONTEXT;
    return stream->run_until(stream->end());
}

Result cuStreamDestroy_v2(Stream* stream) {
    const Result status = cuStreamSynchronize(stream);
    return delete stream, status;
}

Result cuEventCreate(Event** event, unsigned) {
    IN_CONTEXT;
    return *event = new Event{}, SUCCESS;
}

Result cuEventRecord(Event* event, Stream* stream) {
    IN_CONTEXT;
    return *event = {stream, stream->end()}, SUCCESS;
}

Result cuEventSynchronize(Event* event) {
    IN_CONTEXT;
    return event->stream ? event->stream->run_until(event->position) : SUCCESS;
}

Result cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }

// A time from here would mean nothing, so there is none.
Result cuEventElapsedTime_v2(float*, Event*, Event*) { return NOT_SUPPORTED; }

Result cuMemAllocAsync(void** memory, size_t bytes, Stream*) {
    IN_CONTEXT;
    if (bytes == 0) return INVALID_VALUE;
    if (bytes > MEMORY - bytes_in_use) return OUT_OF_MEMORY;
    bytes_in_use += bytes, ++counters.allocations;
    return *memory = device_memory.add(bytes), SUCCESS;
}

Result cuMemFreeAsync(void* memory, Stream* stream) {
    IN_CONTEXT;
    bytes_in_use -= device_memory.forget(memory);
    return queued(stream, [=] { std::free(memory); });
}

Result cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
    IN_CONTEXT;
    return ++counters.allocations, *memory = locked_memory.add(bytes), SUCCESS;
}

Result cuMemFreeHost(void* memory) {
    IN_CONTEXT;
    return locked_memory.forget(memory) ? std::free(memory), SUCCESS : INVALID_VALUE;
}

Result cuMemsetD8Async(void* target, unsigned char value, size_t bytes, Stream* stream) {
    IN_CONTEXT;
    if (!device_memory.hold(target, bytes)) return INVALID_VALUE;
    return queued(stream, [=] { std::memset(target, value, bytes); });
}

// A copy that involves ordinary host memory waits for the stream.
static Result copy(void* target, const void* source, size_t bytes, Stream* stream, bool to_device) {
    IN_CONTEXT;
    if (!device_memory.hold(to_device ? target : source, bytes)) return INVALID_VALUE;
    const Result status = queued(stream, [=] { std::memcpy(target, source, bytes); });
    if (status != SUCCESS || locked_memory.hold(to_device ? source : target, bytes)) return status;
    return cuStreamSynchronize(stream);
}

Result cuMemcpyHtoDAsync_v2(void* target, const void* source, size_t bytes, Stream* stream) {
    return copy(target, source, bytes, stream, true);
}

Result cuMemcpyDtoHAsync_v2(void* target, const void* source, size_t bytes, Stream* stream) {
    return copy(target, source, bytes, stream, false);
}

// The stand-in NVRTC's "cubin" is the path of a shared library.
Result cuModuleLoadData(void** module, const char* image) {
    IN_CONTEXT;
    if ((*module = dlopen(image, RTLD_NOW))) return SUCCESS;
    return std::fprintf(stderr, "emulator: %s\n", dlerror()), INVALID_IMAGE;
}

Result cuModuleUnload(void* module) { return dlclose(module) == 0 ? SUCCESS : INVALID_VALUE; }

Result cuModuleGetFunction(const Kernel** kernel, void* module, const char* name) {
    *kernel = static_cast<const Kernel*>(dlsym(module, ("kernel_" + std::string(name)).c_str()));
    return *kernel ? SUCCESS : NOT_FOUND;
}

Result cuFuncGetParamInfo(const Kernel* kernel, size_t index, size_t*, size_t* size) {
    return index < kernel->parameter_count ? *size = kernel->parameter_sizes[index], SUCCESS : INVALID_VALUE;
}

Result cuLaunchKernel(const Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                      unsigned z, unsigned dynamic_shared, Stream* stream, void** parameters, void** extra) {
    IN_CONTEXT;
    const auto within = [](size_t count, size_t limit) { return 1 <= count && count <= limit; };
    const size_t threads = size_t(x) * y * z;
    if (!within(grid_x, 0x7fffffff) || !within(grid_y, 65535) || !within(grid_z, 65535)) return INVALID_VALUE;
    if (!within(threads, 1024) || !within(z, 64) || threads > kernel->max_threads) return INVALID_VALUE;
    if (dynamic_shared || extra) return NOT_SUPPORTED;

    std::vector<std::vector<char>> values;
    for (unsigned i = 0; i < kernel->parameter_count; ++i) {
        const char* bytes = static_cast<const char*>(parameters[i]);
        values.emplace_back(bytes, bytes + kernel->parameter_sizes[i]);
    }
    ++counters.launches;
    return queued(stream, [=]() mutable {
        if (stream->status != SUCCESS) return;
        std::vector<void*> pointers;
        for (auto& value : values) pointers.push_back(value.data());
        if (const char* failure = run_grid(*kernel, {grid_x, grid_y, grid_z}, {x, y, z}, pointers.data())) {
            std::fprintf(stderr, "emulator: %s: %s\n", kernel->name, failure);
            stream->status = LAUNCH_FAILED;
        }
    });
}

}  // extern "C"
