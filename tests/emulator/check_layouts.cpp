// Compares the tensor-core twin's layouts with NVIDIA's own description of them, in CuTe.
#include <cstdio>
#include <cute/tensor.hpp>
#include <cute/atom/mma_traits_sm80.hpp>

#include "device/fragments.h"

using namespace emulator;
using Traits = cute::MMA_Traits<cute::SM80_16x8x16_F32BF16BF16F32_TN>;

// CuTe maps a lane and a value to a column-major index.
template <class Layout, class Index> int mismatches(const char* name, Layout layout, Index index) {
    int wrong = 0;
    for (int lane = 0; lane < cute::size<0>(layout); ++lane)
        for (int value = 0; value < cute::size<1>(layout); ++value) wrong += layout(lane, value) != index(lane, value);
    std::printf("%s: %d of %d places differ from CuTe\n", name, wrong, int(cute::size(layout)));
    return wrong;
}

int main() {
    const auto by_columns = [](Place place) { return place.row + 16 * place.column; };
    // CuTe writes B as [n, k].
    const auto by_rows = [](Place place) { return 8 * place.row + place.column; };
    const int a = mismatches("A", Traits::ALayout{}, [&](int lane, int i) { return by_columns(place_in_a(lane, i)); });
    const int b = mismatches("B", Traits::BLayout{}, [&](int lane, int i) { return by_rows(place_in_b(lane, i)); });
    const int c = mismatches("C", Traits::CLayout{}, [&](int lane, int i) { return by_columns(place_in_c(lane, i)); });
    return a + b + c != 0;
}
