// A stand-in NVTX, which prints ranges as nested brackets if EMULATOR_RANGES is set.
#include <cstdio>
#include <cstdlib>

static int print(const char* mark, const char* name) {
    return std::getenv("EMULATOR_RANGES") ? std::fprintf(stderr, "%s%s", mark, name) : 0;
}

extern "C" int nvtxRangePushA(const char* name) { return print("[", name); }
extern "C" int nvtxRangePop() { return print("]", ""); }
