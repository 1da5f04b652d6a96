// The cells' surroundings in a kernel that runs one step: all that lasts between steps is in global memory.
//
// The grid is [sequences / 16, padded / 16, directions].
#pragma once

#include "rnn_product.cuh"

struct Step : Place {
    DEVICE Step(const Layer& layer, const Signals& signals, int step)
        : Place{layer, signals, int(blockIdx.z), int(blockIdx.y * TILE + threadIdx.x % TILE),
                layer.slots[blockIdx.x * TILE + threadIdx.x / TILE], step} {}

    DEVICE Slot slot_at(int place) const { return layer.slots[blockIdx.x * TILE + place]; }

    // The steps of a graph all have the grid of the one with most sequences.
    DEVICE bool block_is_running() const { return step < slot_at(0).length; }

    // Adds the product of `weights` and the rows that the block's sequences have at a step.
    template <int N>
    DEVICE void multiply(Value (&sums)[N], Band weights, const Operand* rows, size_t stride, int depth,
                         int at_step) const {
        add_product(sums, weights, depth, [&](int place) {
            const Slot other = slot_at(place);
            return at_step < other.length ? rows + row(other, at_step) * stride : nullptr;
        });
    }
};

struct Forward : Step {
    DEVICE Forward(const Layer& layer, const Signals& signals, int step) : Step(layer, signals, step) {}

    DEVICE Value state() const { return get(layer.state_before); }

    template <int N> DEVICE void recur(Value (&a)[N], Value (&u)[N]) const {
        constexpr int FIRST = N == 1 ? GATES - 1 : 0;
        const size_t padded = layer.padded, top = (direction * GATES + FIRST) * padded + blockIdx.y * TILE;
#pragma unroll
        for (int i = 0; i < N; ++i) {
            a[i] = without_padding(gate(FIRST + i)) + input_bias(FIRST + i);
            u[i] = bias(1, FIRST + i);
        }
        multiply(u, {layer.recurrent + top * padded, padded, padded * padded},
                 N == 1 ? layer.reset_hidden : layer.hidden_before, padded, padded, step);
    }

    DEVICE void share_reset(Value reset) const { set(layer.reset_hidden, reset); }
    DEVICE void finish(Value h, Value state) const { publish(h, state, true); }
};

struct Backward : Step {
    DEVICE Backward(const Layer& layer, const Signals& signals, int step) : Step(layer, signals, step) {}

    DEVICE Value carry() const { return get(layer.carry, sequence_row()); }
    DEVICE void carry(Value gradient) const { put(layer.carry, sequence_row(), gradient); }
    DEVICE Value carried() const { return is_last() ? last_state_gradient() : carry(); }
    DEVICE void differentiated(int gate, Value da, Value du) const { record_gradient(gate, da, du); }
    DEVICE Value through_next_step() const { return through_u(0, DIRECT_GATES, step + 1); }
    DEVICE Value through_candidate() const { return through_u(GATES - 1, 1, step); }

    // Uᵀ du over some gates of a step.
    DEVICE Value through_u(int first_gate, int gates, int at_step) const {
        const size_t padded = layer.padded, width = GATES * padded, k = first_gate * padded;
        const Band weights = {layer.transposed + tiled(direction * padded + blockIdx.y * TILE, k, width), width, 0};
        Value sum[1] = {0.0f};
        multiply(sum, weights, layer.du + k, width, gates * padded, at_step);
        return sum[0];
    }
};
