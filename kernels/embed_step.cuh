// The negative-sampling step: three small products between a window's hidden vectors and its targets' output rows.
//
// They run in tiles of registers, whose size does not grow with any setting. The scores of a tile are summed across
// the warp together, which takes about one shuffle a score instead of five, and leaves each lane one sigmoid to do.
#pragma once

#include "embed_rows.cuh"

// Returns the warp's sum of `values[lane % COUNT]`. At each distance, two lanes swap halves of what they still hold.
template <int COUNT, int HALF = COUNT / 2> DEVICE float warp_sums(float (&values)[COUNT]) {
    if constexpr (HALF == 0) {
#pragma unroll
        for (int distance = COUNT; distance < WARP; distance *= 2)
            values[0] += __shfl_xor_sync(~0u, values[0], distance);
        return values[0];
    } else {
        const bool is_upper = lane() & HALF;
#pragma unroll
        for (int i = 0; i < HALF; ++i) {
            const float lower = values[i], upper = values[i + HALF];
            values[i] = (is_upper ? upper : lower) + __shfl_xor_sync(~0u, is_upper ? lower : upper, HALF);
        }
        return warp_sums<COUNT, HALF / 2>(values);
    }
}

// What the warps of a launch add up. `taken` hands out the pieces.
struct Tally {
    double loss;
    u64 predictions, taken;
};

// For up to `MOST` hidden vectors of `SLOTS` slots. `hidden(h)` points to vector number `h`.
template <int MOST, int SLOTS> class Step {
    static constexpr int TARGET_TILE = smaller(TARGETS, 8);
    static constexpr int HIDDEN_TILE = PER_PAIR ? 1 : smaller(WARP / TARGET_TILE, MOST);
    static constexpr int SCORES = power_of_two_from(HIDDEN_TILE * TARGET_TILE);

public:
    // Whether `predict` keeps the targets' rows. If not, `descend_hidden` reads the table, and so must come first.
    static constexpr bool KEEPS_TARGETS = !PER_PAIR && SLOTS == 1;

    struct Memory {
        float4 targets[KEEPS_TARGETS ? TARGETS : 1][QUADS];
        // Minus the rate, times the loss's slope in each score. Past the last target they are zero.
        float pulls[MOST][(TARGETS + TARGET_TILE - 1) / TARGET_TILE * TARGET_TILE];
    };

    DEVICE Step(Memory& memory, Table<SLOTS> outputs) : memory(memory), outputs(outputs) {}

    DEVICE void prefetch_targets(const Window* window) const {
        if (window) outputs.prefetch_rows(window->word_count(), [&](int i) { return window->words[i].id; });
    }

    template <class Hidden> DEVICE void predict(const Window& window, int count, Hidden hidden) {
        __syncwarp();
        for (int first = 0; first < count; first += HIDDEN_TILE)
            for (int tile = 0; tile < TARGETS; tile += TARGET_TILE) {
                float scores[SCORES] = {};
                for_my_columns([&](int q) {
                    float4 v[TARGET_TILE];
                    load(v, window, first, tile, q, first == 0);
#pragma unroll
                    for (int i = 0; i < HIDDEN_TILE; ++i) {
                        const float4 h = hidden(smaller(first + i, count - 1))[q];
#pragma unroll
                        for (int j = 0; j < TARGET_TILE; ++j)
                            scores[i * TARGET_TILE + j] = add_dot(scores[i * TARGET_TILE + j], h, v[j]);
                    }
                });
                const float score = warp_sums(scores);
                const int h = first + lane() / TARGET_TILE, t = tile + lane() % TARGET_TILE;
                if (h < smaller(first + HIDDEN_TILE, count))
                    memory.pulls[h][t] = t < TARGETS ? window.rate * pull(t == 0 ? 1.0f : -1.0f, score) : 0.0f;
            }
        predictions += count;
        __syncwarp();
    }

    // Calls `add(h, q, change)` with the step of each float4 in the first `slots` of each hidden vector, in parts.
    template <class Add> DEVICE void descend_hidden(const Window& window, int count, int slots, Add add) const {
        for_each_tile(count, slots, [&](int first, int end, int tile, int q) {
            float4 v[TARGET_TILE];
            load(v, window, first, tile, q, false);
            for (int h = first; h < end; ++h) {
                float4 change = {};
#pragma unroll
                for (int j = 0; j < TARGET_TILE; ++j) change += memory.pulls[h][tile + j] * v[j];
                add(h, q, change);
            }
        });
    }

    template <class Hidden> DEVICE void descend_outputs(const Window& window, int count, Hidden hidden) const {
        for_each_tile(count, SLOTS, [&](int first, int end, int tile, int q) {
            float4 changes[TARGET_TILE] = {};
            for (int h = first; h < end; ++h) {
                const float4 value = hidden(h)[q];
#pragma unroll
                for (int j = 0; j < TARGET_TILE; ++j) changes[j] += memory.pulls[h][tile + j] * value;
            }
#pragma unroll
            for (int j = 0; j < TARGET_TILE; ++j) {
                if (tile + j >= TARGETS) break;
                const Word target = window.target(first, tile + j);
                add_relaxed(outputs.row(target.id) + q, outputs.share(target, window.rate) * changes[j]);
            }
        });
    }

    DEVICE void report(Tally& tally) const {
        constexpr double LN_2 = 0.6931471805599453;
        double total = bits;
        for (int distance = WARP / 2; distance > 0; distance /= 2) total += __shfl_xor_sync(~0u, total, distance);
        if (lane() == 0) atomicAdd(&tally.loss, LN_2 * total), atomicAdd(&tally.predictions, predictions);
    }

private:
    Memory& memory;
    const Table<SLOTS> outputs;
    // This lane's part of the loss.
    double bits = 0.0;
    u64 predictions = 0;

    // The last tile is filled up with the last target.
    static DEVICE int target_in(int tile, int j) { return smaller(tile + j, TARGETS - 1); }

    // Returns y σ(-y score), and counts the loss -ln σ(y score). See `nuggets_sgns::reference::predict`.
    DEVICE float pull(float y, float score) {
        const float z = 1.44269504f * y * score, small = fast_exp2(-fabsf(z));
        bits += fast_log2(1.0f + small) + (z > 0.0f ? 0.0f : -z);
        return y * (z > 0.0f ? small : 1.0f) * fast_reciprocal(1.0f + small);
    }

    // Part of a tile of the targets of hidden vector `h`.
    DEVICE void load(float4 (&v)[TARGET_TILE], const Window& window, int h, int tile, int q, bool is_first_use) const {
        if (KEEPS_TARGETS && !is_first_use) {
#pragma unroll
            for (int j = 0; j < TARGET_TILE; ++j) v[j] = memory.targets[target_in(tile, j)][q];
            return;
        }
#pragma unroll
        for (int j = 0; j < TARGET_TILE; ++j)
            v[j] = load_relaxed(outputs.row(window.target(h, target_in(tile, j)).id) + q);
#pragma unroll
        for (int j = 0; j < TARGET_TILE; ++j)
            if (KEEPS_TARGETS) memory.targets[target_in(tile, j)][q] = v[j];
    }

    template <class Visit> static DEVICE void for_my_columns(Visit visit, int slots = SLOTS) {
        for (int slot = 0; slot < slots; ++slot) for_mine<QUADS>([&](int q) { visit(slot * QUADS + q); });
    }

    // The hidden vectors from `first` to `end` have the same targets.
    template <class Visit> static DEVICE void for_each_tile(int count, int slots, Visit visit) {
        for (int first = 0, end; first < count; first = end) {
            end = PER_PAIR ? first + 1 : count;
            for (int tile = 0; tile < TARGETS; tile += TARGET_TILE)
                for_my_columns([&](int q) { visit(first, end, tile, q); }, slots);
        }
    }
};
