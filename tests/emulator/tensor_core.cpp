// The twin of mma.m16n8k16. It is here, not in the kernels' header, so that instrumenting them does not slow it.
#include "device/fragments.h"
#include "device/machine.h"

namespace emulator {

namespace {

struct Lane {
    unsigned a[4], b[2];
    float c[4];
};

float value(const unsigned* words, int i) { return __builtin_bit_cast(float, words[i / 2] >> i % 2 * 16 << 16); }

void multiply(Lane* lanes) {
    static const bool is_faulty = has_fault("wrong-mma");
    float a[16][16], b[16][8], c[16][8];
    for (unsigned lane = 0; lane < LANES; ++lane) {
        const Lane& own = lanes[lane];
        for (int i = 0; i < 8; ++i) a[place_in_a(lane, i).row][place_in_a(lane, i).column] = value(own.a, i);
        for (int i = 0; i < 4; ++i) b[place_in_b(lane, i).row][place_in_b(lane, i).column] = value(own.b, i ^ is_faulty);
        for (int i = 0; i < 4; ++i) c[place_in_c(lane, i).row][place_in_c(lane, i).column] = own.c[i];
    }
    for (int m = 0; m < 16; ++m)
        for (int k = 0; k < 16; ++k)
            for (int n = 0; n < 8; ++n) c[m][n] += a[m][k] * b[k][n];
    for (unsigned lane = 0; lane < LANES; ++lane)
        for (int i = 0; i < 4; ++i) lanes[lane].c[i] = c[place_in_c(lane, i).row][place_in_c(lane, i).column];
}

}  // namespace

// The last lane to arrive multiplies for all.
void tensor_core(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
    static_assert(sizeof(Lane) * LANES <= sizeof(Warp::mailboxes[0]));
    Warp& warp = *current->warp;
    Lane *lanes = reinterpret_cast<Lane*>(warp.mailbox()), &own = lanes[current->lane];
    own = {{a[0], a[1], a[2], a[3]}, {b[0], b[1]}, {c[0], c[1], c[2], c[3]}};
    if (warp.barrier.arrived + 1 == LANES) multiply(lanes);
    warp.barrier.arrive_and_wait();
    for (int i = 0; i < 4; ++i) c[i] = own.c[i];
}

}  // namespace emulator
