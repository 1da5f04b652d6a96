// Where each value of each lane lies in the matrices of mma.m16n8k16. `check_layouts.cpp` compares these with CuTe.
#pragma once

namespace emulator {

struct Place {
    int row, column;
};

// A[m, k]: 8 values.
constexpr Place place_in_a(int lane, int value) {
    return {lane / 4 + value / 2 % 2 * 8, lane % 4 * 2 + value % 2 + value / 4 * 8};
}

// B[k, n]: 4 values.
constexpr Place place_in_b(int lane, int value) { return {lane % 4 * 2 + value % 2 + value / 2 * 8, lane / 4}; }

// C[m, n]: 4 values.
constexpr Place place_in_c(int lane, int value) { return {lane / 4 + value / 2 * 8, lane % 4 * 2 + value % 2}; }

}  // namespace emulator
