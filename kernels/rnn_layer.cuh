// A recurrent layer's memory, and a thread's view of it. The step kernels and the resident ones leave the same tape.
#pragma once

#include "rnn_value.cuh"

constexpr int GATES = CELL == 0 ? 4 : 3;
// The gates whose weights multiply h itself. With the reset gate first, the last one multiplies r h, in a second phase.
constexpr int DIRECT_GATES = CELL == 2 ? 2 : GATES, PHASES = CELL == 2 ? 2 : 1;
// The depth of a product that a warp takes at a time.
constexpr int CHUNK = BF16 ? 32 : 4;

// Weights lie in tiles of 8 rows by CHUNK, so that a warp's load is contiguous.
//
// In bf16, 16 bytes are a lane's A operand as they stand: two neighbouring rows by four of k. The order of rows and of
// k within an `mma` is free, as long as all sides agree, so eight neighbours in k serve a lane for two of them.
template <class Index> DEVICE Index tiled(Index row, Index k, Index columns) {
    const Index tile = (row / 8 * columns + k / CHUNK * CHUNK) * 8;
    if (!BF16) return tile + row % 8 * CHUNK + k % CHUNK;
    return tile + k / 4 % 2 * 128 + row % 8 / 2 * 32 + k % CHUNK / 8 * 8 + k / 2 % 2 * 4 + row % 2 * 2 + k % 2;
}

// The two A operands of an even row and the next, for the eight of k that start at `first`.
struct Fragments {
    uint4 low, high;

    Fragments() = default;
    DEVICE Fragments(const Operand* first)
        : low(*reinterpret_cast<const uint4*>(first)), high(*reinterpret_cast<const uint4*>(first + 128)) {}

    // `b` holds the same eight of k.
    DEVICE void multiply(float (&c_low)[4], float (&c_high)[4], uint4 b) const {
        mma(c_low, {low.x, low.y, low.z, low.w}, {b.x, b.y});
        mma(c_high, {high.x, high.y, high.z, high.w}, {b.z, b.w});
    }
};

// Slots are sorted longest first. Idle ones, of length -1, fill them up to a multiple of 32.
struct Slot {
    int sequence, first_token, length;
};

// A *row* is one direction of one token. Each gate has `padded` columns, and the padding of every operand is zero.
// Mirrored in crates/rnn/src/cuda/arguments.rs, as are the next two.
struct Layer {
    const Slot* slots;
    const Operand* recurrent;   // U, tiled: [directions, gates × padded, padded]
    const Operand* transposed;  // Uᵀ, tiled: [directions, padded, gates × padded]
    const float* biases;        // b and b': [directions, 2, gates × padded]
    float* gates;               // W x at first, then the gates' values
    Operand* hidden_before;     // the h that a row starts from
    float* state_before;        // likewise in f32: c for an LSTM, h for a GRU
    float* candidate;           // a GRU's uₙ
    Operand* reset_hidden;      // r h, where the reset gate comes first
    Operand* da;                // the gradient of a = W x + b
    Operand* du;                // the gradient of u = U h + b'; the same memory as `da` where they are equal
    float* carry;               // the gradient of `state_before` that bypasses U: [sequences, directions, padded]
    float* sequence_sums;       // da and du, summed over each sequence: [sequences, directions, 2, gates × padded]
    int directions, hidden, padded;
    short reads_backward, trains;
};

struct State {
    float *hidden, *cell;
};

// The caller's matrices, or in the backward pass their gradients. All but the first may be null.
struct Signals {
    float *tokens, *sequence_bias;
    State initial, last;
};

// Where a thread stands. Loads give zero and stores do nothing in a thread whose sequence is not running, so the cells
// need no branches. Step -1 stands for the initial state in both passes.
struct Place {
    const Layer& layer;
    const Signals& signals;
    const int direction, unit;
    const Slot slot;
    int step;

    DEVICE bool running() const { return step < slot.length; }
    DEVICE bool is_last() const { return step + 1 == slot.length; }

    DEVICE size_t row(Slot of, int at_step) const {
        const bool reversed = layer.reads_backward || direction == 1;
        return unsigned(of.first_token + (reversed ? of.length - 1 - at_step : at_step)) * layer.directions + direction;
    }

    DEVICE size_t token_row() const { return row(slot, step); }
    DEVICE size_t sequence_row() const { return unsigned(slot.sequence) * layer.directions + direction; }

    // The layer's memory, in rows of `padded`. Without a row, this token's.
    DEVICE Value get(const float* matrix, size_t row) const {
        return running() ? Value::load(matrix + row * layer.padded + unit) : 0.0f;
    }
    template <class T> DEVICE void put(T* matrix, size_t row, Value value) const {
        if (running()) value.store(matrix + row * layer.padded + unit);
    }
    DEVICE Value get(const float* states) const { return get(states, token_row()); }
    DEVICE Value gate(int gate) const { return get(layer.gates, token_row() * GATES + gate); }
    template <class T> DEVICE void set(T* states, Value value) const { put(states, token_row(), value); }
    template <class T> DEVICE void set(T* gates, int gate, Value value) const {
        put(gates, token_row() * GATES + gate, value);
    }

    // The caller's matrices, in rows of `hidden`. WHOLE_SPANS says that SPAN divides it.
    DEVICE bool is_real(int i) const { return running() && unit + (WHOLE_SPANS ? 0 : i) < layer.hidden; }
    DEVICE Value read(const float* matrix, size_t row) const {
        const size_t first = row * layer.hidden + unit;
        if (WHOLE_SPANS) return matrix && is_real(0) ? Value::load(matrix + first) : 0.0f;
        return each([&](int i) { return matrix && is_real(i) ? matrix[first + i] : 0.0f; });
    }
    DEVICE void write(float* matrix, size_t row, Value value) const {
        const size_t first = row * layer.hidden + unit;
        if (WHOLE_SPANS && matrix && is_real(0)) value.store(matrix + first);
#pragma unroll
        for (int i = 0; i < SPAN; ++i)
            if (!WHOLE_SPANS && matrix && is_real(i)) matrix[first + i] = value.of[i];
    }

    // What the two forward passes share.

    // For W x, whose padding an infinite x makes NaN.
    DEVICE Value without_padding(Value all) const { return each([&](int i) { return is_real(i) ? all.of[i] : 0.0f; }); }

    DEVICE Value bias(int side, int gate) const { return get(layer.biases, (2 * direction + side) * GATES + gate); }
    DEVICE Value input_bias(int gate) const {
        return bias(0, gate) + read(signals.sequence_bias, sequence_row() * GATES + gate);
    }

    // Keeps the first gates' values for the backward pass.
    template <int N> DEVICE void record(const Value (&values)[N]) const {
#pragma unroll
        for (int gate = 0; gate < N; ++gate)
            if (layer.trains) set(layer.gates, gate, values[gate]);
    }

    // Hands the new h, and what `state_before` holds, to the caller and, if `taped`, to the next step's row.
    DEVICE void publish(Value h, Value state, bool taped) const {
        if (step >= 0) write(signals.tokens, token_row(), h);
        if (is_last()) {
            write(signals.last.hidden, sequence_row(), h);
            write(signals.last.cell, sequence_row(), state);
        } else if (taped) {
            put(layer.hidden_before, row(slot, step + 1), h);
            put(layer.state_before, row(slot, step + 1), state);
        }
    }

    // What the two backward passes share.

    DEVICE Value output_gradient() const { return step >= 0 ? read(signals.tokens, token_row()) : 0.0f; }

    DEVICE Value last_hidden_gradient() const { return read(signals.last.hidden, sequence_row()); }
    DEVICE Value last_state_gradient() const {
        return read(CELL == 0 ? signals.last.cell : signals.last.hidden, sequence_row());
    }

    DEVICE void record_gradient(int gate, Value da, Value du) const {
        set(layer.da, gate, da);
        if (CELL == 1) set(layer.du, gate, du);
    }

    // Takes a gate's da and du, summed over the sequence: the gradients of the biases.
    DEVICE void record_sums(int gate, Value da, Value du) const {
        write(signals.sequence_bias, sequence_row() * GATES + gate, da);
        put(layer.sequence_sums, sequence_row() * 2 * GATES + gate, da);
        put(layer.sequence_sums, (sequence_row() * 2 + 1) * GATES + gate, du);
    }
};
