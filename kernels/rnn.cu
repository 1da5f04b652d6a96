// LSTM and GRU with a launch for each step: a product with U, and the gate maths as its epilogue.
//
// Rows stay in token order, so all that is not recurrent is a bulk product over the whole batch, left to cuBLAS.
#include "rnn_cells.cuh"

// Blocks that must fit on a multiprocessor. A third would leave the forward step too few registers.
constexpr int RESIDENT = 2;

KERNEL(THREADS) initial_state(Layer layer, Signals signals) {
    const Forward s(layer, signals, -1);
    const float h = s.read(signals.initial.hidden, s.sequence_row());
    s.finish(h, CELL == 0 ? s.read(signals.initial.cell, s.sequence_row()) : h);
}

KERNEL(THREADS, RESIDENT) forward(Layer layer, Signals signals, int step, int phase) {
    cell_forward(Forward(layer, signals, step), phase);
}

KERNEL(THREADS, RESIDENT) backward(Layer layer, Signals gradients, int step, int phase) {
    cell_backward(Backward(layer, gradients, step), phase);
}

KERNEL(THREADS, RESIDENT) initial_gradient(Layer layer, Signals gradients) {
    const Backward s(layer, gradients, -1);
    s.write(gradients.initial.hidden, s.sequence_row(), hidden_gradient(s));
    if (CELL == 0) s.write(gradients.initial.cell, s.sequence_row(), s.carried(gradients.last.cell));
}

// Sums da and du over each sequence's tokens, into [sequences, directions, 2, gates × padded].
KERNEL(THREADS) sum_sequences(Layer layer, Signals gradients, float* sums) {
    const Backward s(layer, gradients, -1);
    if (!s.running) return;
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
    for (int gate = 0; gate < GATES; ++gate) {
        s.write(gradients.sequence_bias, s.sequence_row() * GATES + gate, sum[0][gate]);
#pragma unroll
        for (int side = 0; side < 2; ++side)
            sums[((s.sequence_row() * 2 + side) * GATES + gate) * layer.padded + s.unit] = sum[side][gate];
    }
}

// One direction's parameters, or their gradients, in PyTorch's layout. Mirrored in crates/rnn/src/cuda/arguments.rs.
struct Parameters {
    float *input_weights, *hidden_weights, *input_bias, *hidden_bias;
    size_t direction, inputs, padded_inputs, hidden, padded;
};

// A thread's place in [gates × padded, padded_inputs + padded + 2]: W, U and the two biases, side by side.
struct Weight : Element {
    enum Part { INPUT, HIDDEN, BIAS } part;
    size_t k;       // the column within the part
    float* master;  // null in the padding

    DEVICE Weight(const Parameters& p) : Element(GATES * p.padded, p.padded_inputs + p.padded + 2) {
        const size_t unit = row % p.padded, master_row = row / p.padded * p.hidden + unit;
        if (column < p.padded_inputs) {
            part = INPUT, k = column;
            master = k < p.inputs ? p.input_weights + master_row * p.inputs + k : nullptr;
        } else if (column < p.padded_inputs + p.padded) {
            part = HIDDEN, k = column - p.padded_inputs;
            master = k < p.hidden ? p.hidden_weights + master_row * p.hidden + k : nullptr;
        } else {
            part = BIAS, k = column - p.padded_inputs - p.padded;
            master = (k == 0 ? p.input_bias : p.hidden_bias) + master_row;
        }
        if (unit >= p.hidden) master = nullptr;
    }
};

KERNEL(THREADS) pack(Parameters p, Operand* input, Operand* recurrent, Operand* transposed, float* biases) {
    const Weight w(p);
    if (!w.exists) return;
    const size_t width = GATES * p.padded, row = p.direction * width + w.row;
    const float value = w.master ? *w.master : 0.0f;
    if (w.part == Weight::INPUT) input[row * p.padded_inputs + w.k] = value;
    if (w.part == Weight::BIAS) biases[(2 * p.direction + w.k) * width + w.row] = value;
    if (w.part == Weight::HIDDEN) {
        recurrent[tiled(row, w.k, p.padded)] = value;
        if (transposed) transposed[tiled(p.direction * p.padded + w.k, w.row, width)] = value;
    }
}

// Strips the padding from the bulk products' gradients of W and U, and sums those of the biases over the sequences.
KERNEL(THREADS) unpack(Parameters p, const float* input, const float* recurrent, const float* sums, size_t sequences,
                       size_t directions) {
    const Weight w(p);
    if (!w.exists || !w.master) return;
    const size_t width = GATES * p.padded, row = p.direction * width + w.row;
    if (w.part == Weight::INPUT) *w.master = input[row * p.padded_inputs + w.k];
    if (w.part == Weight::HIDDEN) *w.master = recurrent[row * p.padded + w.k];
    if (w.part == Weight::BIAS) {
        float sum = 0.0f;
#pragma unroll 8
        for (size_t sequence = 0; sequence < sequences; ++sequence)
            sum += sums[((sequence * directions + p.direction) * 2 + w.k) * width + w.row];
        *w.master = sum;
    }
}
