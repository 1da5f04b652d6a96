// The skeleton of a recurrent step: where a thread stands, and what a cell may read and write from there.
//
// The grid is [sequences / 16, padded / 16, directions]. Loads give zero and stores do nothing in a thread whose
// sequence is not running, so the cells need no branches. Step -1 stands for the initial state in both passes.
#pragma once

#include "rnn_product.cuh"

constexpr int GATES = CELL == 0 ? 4 : 3;

// Slots are sorted longest first, so the running ones fill the first blocks.
struct Slot {
    int sequence, first_token, length;
};

// A layer's own memory. A *row* is one direction of one token. Each gate has `padded` columns, and the padding of
// every operand is zero. Mirrored in crates/rnn/src/cuda/arguments.rs, as are the next two.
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
    int sequences, directions, hidden, padded, reads_backward, trains;
};

struct State {
    float *hidden, *cell;
};

// The caller's matrices, or in the backward pass their gradients. All but the first may be null.
struct Signals {
    float *tokens, *sequence_bias;
    State initial, last;
};

struct Step {
    const Layer& layer;
    const Signals& signals;
    const int step, direction, unit;
    const Slot slot;
    const bool running, is_last;

    DEVICE Step(const Layer& layer, const Signals& signals, int step)
        : layer(layer), signals(signals), step(step), direction(blockIdx.z),
          unit(blockIdx.y * TILE + threadIdx.x % TILE), slot(slot_at(threadIdx.x / TILE)), running(step < slot.length),
          is_last(step + 1 == slot.length) {}

    DEVICE Slot slot_at(int place) const {
        const int index = blockIdx.x * TILE + place;
        return index < layer.sequences ? layer.slots[index] : Slot{0, 0, -1};
    }

    DEVICE size_t row(Slot of, int at_step) const {
        const bool reversed = layer.reads_backward || direction == 1;
        return size_t(of.first_token + (reversed ? of.length - 1 - at_step : at_step)) * layer.directions + direction;
    }

    DEVICE size_t token_row() const { return row(slot, step); }
    DEVICE size_t sequence_row() const { return size_t(slot.sequence) * layer.directions + direction; }
    DEVICE size_t gate_index(int gate) const { return (token_row() * GATES + gate) * layer.padded + unit; }
    DEVICE size_t state_index() const { return token_row() * layer.padded + unit; }

    // This token's part of the layer's memory.
    DEVICE float gate(int gate) const { return running ? layer.gates[gate_index(gate)] : 0.0f; }
    DEVICE float get(const float* states) const { return running ? states[state_index()] : 0.0f; }
    template <class T> DEVICE void set(T* states, float value) const {
        if (running) states[state_index()] = value;
    }
    template <class T> DEVICE void set(T* gates, int gate, float value) const {
        if (running) gates[gate_index(gate)] = value;
    }

    // The caller's matrices, in rows of `hidden`.
    DEVICE bool reaches(const float* matrix) const { return matrix && running && unit < layer.hidden; }
    DEVICE float read(const float* matrix, size_t row) const {
        return reaches(matrix) ? matrix[row * layer.hidden + unit] : 0.0f;
    }
    DEVICE void write(float* matrix, size_t row, float value) const {
        if (reaches(matrix)) matrix[row * layer.hidden + unit] = value;
    }

    // Adds the product of `weights` and the rows that the block's sequences have at a step.
    template <int N>
    DEVICE void multiply(float (&sums)[N], Band weights, const Operand* rows, size_t stride, int depth,
                         int at_step) const {
        add_product(sums, weights, depth, [&](int place) {
            const Slot other = slot_at(place);
            return at_step < other.length ? rows + row(other, at_step) * stride : nullptr;
        });
    }
};

struct Forward : Step {
    DEVICE Forward(const Layer& layer, const Signals& signals, int step) : Step(layer, signals, step) {}

    DEVICE float bias(int side, int gate) const {
        return layer.biases[size_t((2 * direction + side) * GATES + gate) * layer.padded + unit];
    }

    // a = W x + b, with the per-sequence bias.
    DEVICE float a(int index) const {
        if (unit >= layer.hidden) return 0.0f;
        return gate(index) + bias(0, index) + read(signals.sequence_bias, sequence_row() * GATES + index);
    }

    // u = U v + b' for N gates, where `vectors` holds each row's v.
    template <int N> DEVICE void recur(float (&u)[N], int first_gate, const Operand* vectors) const {
        const size_t padded = layer.padded, top = (direction * GATES + first_gate) * padded + blockIdx.y * TILE;
#pragma unroll
        for (int gate = 0; gate < N; ++gate) u[gate] = bias(1, first_gate + gate);
        multiply(u, {layer.recurrent + top * padded, padded, padded * padded}, vectors, padded, padded, step);
    }

    // Keeps the first gates' values for the backward pass.
    template <int N> DEVICE void record(const float (&values)[N]) const {
#pragma unroll
        for (int gate = 0; gate < N; ++gate)
            if (layer.trains) set(layer.gates, gate, values[gate]);
    }

    // Hands the new h, and what `state_before` holds, to the output and to the next step.
    DEVICE void finish(float h, float state) const {
        if (step >= 0) write(signals.tokens, token_row(), h);
        if (is_last) {
            write(signals.last.hidden, sequence_row(), h);
            write(signals.last.cell, sequence_row(), state);
        } else if (running) {
            const size_t next = row(slot, step + 1) * layer.padded + unit;
            layer.hidden_before[next] = h;
            layer.state_before[next] = state;
        }
    }
};

struct Backward : Step {
    DEVICE Backward(const Layer& layer, const Signals& signals, int step) : Step(layer, signals, step) {}

    DEVICE float carry() const { return running ? layer.carry[sequence_row() * layer.padded + unit] : 0.0f; }
    DEVICE void carry(float gradient) const {
        if (running) layer.carry[sequence_row() * layer.padded + unit] = gradient;
    }

    // What the step after this one left for it; at the end of a sequence, the gradient of the last state.
    DEVICE float carried(const float* last) const { return is_last ? read(last, sequence_row()) : carry(); }

    // `start` plus Uᵀ du over some gates of a step.
    DEVICE float through_u(float start, int first_gate, int gates, int at_step) const {
        const size_t padded = layer.padded, width = GATES * padded, k = first_gate * padded;
        const Band weights = {layer.transposed + tiled(direction * padded + blockIdx.y * TILE, k, width), width, 0};
        float sum[1] = {start};
        multiply(sum, weights, layer.du + k, width, gates * padded, at_step);
        return sum[0];
    }

    // The gradient of this step's h: `direct`, plus that of the output, plus that through the next step's gates.
    DEVICE float dh(float direct, int gates) const {
        return through_u(step >= 0 ? direct + read(signals.tokens, token_row()) : direct, 0, gates, step + 1);
    }
};
