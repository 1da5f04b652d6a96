// LSTM and GRU with a launch for each step: a product with U, and the gate maths as its epilogue.
//
// Rows stay in token order, so all that is not recurrent is a bulk product over the whole batch, left to cuBLAS.
#include "rnn_cells.cuh"
#include "rnn_step.cuh"

// Blocks that must fit on a multiprocessor. A third would leave the forward step too few registers.
constexpr int MIN_BLOCKS = 2;

KERNEL(THREADS) initial_state(Layer layer, Signals signals) {
    Forward s(layer, signals, -1);
    cell_start(s);
}

KERNEL(THREADS, MIN_BLOCKS) forward(Layer layer, Signals signals, int step, int phase) {
    Forward s(layer, signals, step);
    if (s.block_is_running()) cell_forward(s, phase);
}

KERNEL(THREADS, MIN_BLOCKS) backward(Layer layer, Signals gradients, int step, int phase) {
    Backward s(layer, gradients, step);
    if (s.block_is_running()) cell_backward(s, phase);
}

KERNEL(THREADS, MIN_BLOCKS) initial_gradient(Layer layer, Signals gradients) {
    Backward s(layer, gradients, -1);
    cell_start_back(s);
}

KERNEL(THREADS) sum_sequences(Layer layer, Signals gradients) {
    const Backward s(layer, gradients, -1);
    float sum[2][GATES] = {};
#pragma unroll 2
    for (int step = 0; step < s.slot.length; ++step)
#pragma unroll
        for (int gate = 0; gate < GATES; ++gate) {
            const size_t index = (s.row(s.slot, step) * GATES + gate) * layer.padded + s.unit;
            sum[0][gate] += layer.da[index];
            sum[1][gate] += (CELL == 1 ? layer.du : layer.da)[index];
        }
#pragma unroll
    for (int gate = 0; gate < GATES; ++gate) s.record_sums(gate, sum[0][gate], sum[1][gate]);
}
