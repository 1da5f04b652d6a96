// A stand-in libcuda: one GPU whose memory is the heap.
//
// Work runs as late as is legal, when the host waits for it, so a host that reuses memory too early gets wrong results.
// Names, numbers and signatures are those of cuda.h.
#include "driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "scheduler.h"
#include "traffic.h"

using namespace emulator;

namespace {

enum Result {
    SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_IMAGE = 200, INVALID_CONTEXT = 201,
    NOT_FOUND = 500, LAUNCH_FAILED = 719, NOT_SUPPORTED = 801, INVALID_CLUSTER_SIZE = 912,
};

enum Attribute { MULTIPROCESSORS = 16, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

enum FunctionAttribute { MAX_DYNAMIC_SHARED_BYTES = 8, NON_PORTABLE_CLUSTER_SIZE_ALLOWED = 14 };

constexpr size_t MEMORY = size_t(1) << 30;

// Allocations, by where they start.
struct Regions : std::map<const char*, size_t> {
    void* add(size_t bytes, bool is_on_host) {
        void* memory = nullptr;
        if (posix_memalign(&memory, 256, bytes) != 0) std::abort();
        (*this)[static_cast<char*>(memory)] = bytes;
        watch(memory, bytes, is_on_host);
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

// What a kernel may be launched with.
struct Allowance {
    unsigned dynamic_shared_bytes = 48 << 10, cluster_blocks = 8;
};
std::map<const Kernel*, Allowance> allowances;
thread_local void* context;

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

struct LaunchConfig {
    Dim3 grid, block;
    unsigned dynamic_shared_bytes;
    Stream* stream;
    const struct LaunchAttribute {
        enum { CLUSTER_DIMENSION = 4 } id;
        alignas(8) Dim3 value;
    }* attribute;
    unsigned attributes;

    Shape shape() const { return {grid, block, attributes ? attribute->value.x : 1, dynamic_shared_bytes}; }

    Result check(const Kernel* kernel) const {
        const auto within = [](size_t count, size_t limit) { return 1 <= count && count <= limit; };
        const size_t threads = size_t(block.x) * block.y * block.z;
        if (!within(grid.x, 0x7fffffff) || !within(grid.y, 65535) || !within(grid.z, 65535)) return INVALID_VALUE;
        if (!within(threads, 1024) || !within(block.z, 64) || threads > kernel->max_threads) return INVALID_VALUE;
        if (dynamic_shared_bytes > allowances[kernel].dynamic_shared_bytes) return INVALID_VALUE;
        if (attributes == 0) return SUCCESS;
        const auto [x, y, z] = attribute->value;
        if (attributes > 1 || attribute->id != LaunchAttribute::CLUSTER_DIMENSION || y * z != 1) return NOT_SUPPORTED;
        if (has_fault("ampere") || threads % LANES != 0) return NOT_SUPPORTED;
        return within(x, allowances[kernel].cluster_blocks) && grid.x % x == 0 ? SUCCESS : INVALID_CLUSTER_SIZE;
    }
};

// A kernel with a copy of its parameters.
struct Launch {
    const Kernel* kernel;
    Shape shape;
    std::vector<std::vector<char>> values;

    Launch(const Kernel* kernel, Shape shape, void** parameters) : kernel(kernel), shape(shape) {
        for (unsigned i = 0; i < kernel->parameter_count; ++i) {
            const char* bytes = static_cast<const char*>(parameters[i]);
            values.emplace_back(bytes, bytes + kernel->parameter_sizes[i]);
        }
    }

    void run(Stream* stream) {
        if (stream->status != SUCCESS) return;
        std::vector<void*> pointers;
        for (auto& value : values) pointers.push_back(value.data());
        begin_launch();
        if (const char* failure = run_grid(*kernel, shape, pointers.data())) {
            std::fprintf(stderr, "emulator: %s: %s\n", kernel->name, failure);
            stream->status = LAUNCH_FAILED;
        }
    }
};

// A node's handle is its number, from 1.
struct Node {
    Launch launch;
    std::vector<size_t> after;
};
using Graph = std::vector<Node>;

struct KernelNodeParameters {
    const Kernel* kernel;
    Dim3 grid, block;
    unsigned dynamic_shared_bytes;
    void **parameters, **extra;
};

// Runs a node after those that it depends on.
static void run_node(Graph& graph, size_t node, std::vector<bool>& done, Stream* stream) {
    if (done[node]) return;
    done[node] = true;
    for (size_t before : graph[node].after) run_node(graph, before - 1, done, stream);
    graph[node].launch.run(stream);
}

extern "C" {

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
        case CAPABILITY_MAJOR: return *value = has_fault("old-gpu") ? 7 : has_fault("ampere") ? 8 : 9, SUCCESS;
        case CAPABILITY_MINOR: return *value = 0, SUCCESS;
    }
    return INVALID_VALUE;
}

Result cuDevicePrimaryCtxRetain(void** made, int) { return *made = &gpu, has_fault("full") ? OUT_OF_MEMORY : SUCCESS; }
Result cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Result cuCtxSetCurrent(void* chosen) { return context = chosen, SUCCESS; }

Result cuProfilerStart() { return context ? SUCCESS : INVALID_CONTEXT; }
Result cuProfilerStop() { return context ? SUCCESS : INVALID_CONTEXT; }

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
    return *memory = device_memory.add(bytes, false), SUCCESS;
}

Result cuMemFreeAsync(void* memory, Stream* stream) {
    IN_CONTEXT;
    bytes_in_use -= device_memory.forget(memory);
    return queued(stream, [=] { unwatch(memory), std::free(memory); });
}

Result cuMemHostAlloc(void** memory, size_t bytes, unsigned) {
    IN_CONTEXT;
    return ++counters.allocations, *memory = locked_memory.add(bytes, true), SUCCESS;
}

Result cuMemFreeHost(void* memory) {
    IN_CONTEXT;
    return locked_memory.forget(memory) ? unwatch(memory), std::free(memory), SUCCESS : INVALID_VALUE;
}

Result cuMemsetD8Async(void* target, unsigned char value, size_t bytes, Stream* stream) {
    IN_CONTEXT;
    if (!device_memory.hold(target, bytes)) return INVALID_VALUE;
    ++counters.copies, counters.bytes_written += bytes;
    return queued(stream, [=] { std::memset(target, value, bytes); });
}

// A copy that involves ordinary host memory waits for the stream.
static Result copy(void* target, const void* source, size_t bytes, Stream* stream, bool to_device) {
    IN_CONTEXT;
    if (!device_memory.hold(to_device ? target : source, bytes)) return INVALID_VALUE;
    ++counters.copies, counters.bytes_uploaded += to_device ? bytes : 0;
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

Result cuFuncSetAttribute(const Kernel* kernel, FunctionAttribute attribute, unsigned value) {
    IN_CONTEXT;
    // Devices that load one program share its library, so an allowance only ever grows.
    Allowance& allowed = allowances[kernel];
    if (attribute == NON_PORTABLE_CLUSTER_SIZE_ALLOWED && value == 1) return allowed.cluster_blocks = 16, SUCCESS;
    if (attribute != MAX_DYNAMIC_SHARED_BYTES || value > 227 << 10) return INVALID_VALUE;
    return allowed.dynamic_shared_bytes = std::max(allowed.dynamic_shared_bytes, value), SUCCESS;
}

// It answers as a GPU might whose 132 multiprocessors lie in groups of these sizes. A cluster cannot span two groups.
Result cuOccupancyMaxActiveClusters(int* clusters, const Kernel* kernel, const LaunchConfig* config) {
    IN_CONTEXT;
    if (const Result status = config->check(kernel)) return status;
    if (config->dynamic_shared_bytes <= 114 << 10) return NOT_SUPPORTED;
    *clusters = 0;
    for (int group : {16, 16, 16, 16, 16, 16, 18, 18}) *clusters += group / config->shape().cluster_blocks;
    return SUCCESS;
}

Result cuLaunchKernelEx(const LaunchConfig* config, const Kernel* kernel, void** parameters, void** extra) {
    IN_CONTEXT;
    if (const Result status = extra ? NOT_SUPPORTED : config->check(kernel)) return status;
    ++counters.kernels;
    Stream* stream = config->stream;
    return queued(stream, [=, launch = Launch(kernel, config->shape(), parameters)]() mutable { launch.run(stream); });
}

Result cuGraphCreate(Graph** graph, unsigned) { return *graph = new Graph, SUCCESS; }
Result cuGraphDestroy(Graph* graph) { return delete graph, SUCCESS; }
Result cuGraphExecDestroy(Graph* graph) { return delete graph, SUCCESS; }

Result cuGraphAddKernelNode_v2(size_t* node, Graph* graph, const size_t* after, size_t count,
                               const KernelNodeParameters* given) {
    IN_CONTEXT;
    const LaunchConfig config{given->grid, given->block, given->dynamic_shared_bytes, nullptr, nullptr, 0};
    if (const Result status = given->extra ? NOT_SUPPORTED : config.check(given->kernel)) return status;
    const auto exists = [&](size_t other) { return other - 1 < graph->size(); };
    if (!std::all_of(after, after + count, exists)) return INVALID_VALUE;
    graph->push_back({{given->kernel, config.shape(), given->parameters}, {after, after + count}});
    return *node = graph->size(), SUCCESS;
}

Result cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long) {
    IN_CONTEXT;
    return *executable = new Graph(*graph), SUCCESS;
}

// The last node that can run goes first, so a missing edge reverses the order.
Result cuGraphLaunch(Graph* executable, Stream* stream) {
    IN_CONTEXT;
    ++counters.graphs;
    return queued(stream, [=, graph = *executable]() mutable {
        std::vector<bool> done(graph.size());
        for (size_t node = graph.size(); node-- > 0;) run_node(graph, node, done, stream);
    });
}

}  // extern "C"
