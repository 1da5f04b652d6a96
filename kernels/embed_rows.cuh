// Embedding tables, and a warp's copies of the input rows that are in reach of its window.
//
// A row is a run of float4. Lane `i` owns those at `i`, `i + 32` and so on, in a table and in every copy, so rows move
// with no barrier.
#pragma once

#include "embed_windows.cuh"

DEVICE float4 operator+(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }
DEVICE float4 operator-(float4 a, float4 b) { return {a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w}; }
DEVICE float4 operator*(float s, float4 a) { return {s * a.x, s * a.y, s * a.z, s * a.w}; }
DEVICE void operator+=(float4& a, float4 b) { a = a + b; }
DEVICE float add_dot(float sum, float4 a, float4 b) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

// Calls `visit(i)` for each `i` below COUNT that is this lane's.
template <int COUNT, class Visit> DEVICE void for_mine(Visit visit) {
#pragma unroll 3
    for (int first = 0; first < COUNT; first += WARP)
        if (first + lane() < COUNT) visit(first + lane());
}

// Rows of `SLOTS` vectors, which all warps share.
template <int SLOTS> struct Table {
    float4* values;
    float pressure;

    DEVICE float4* row(unsigned word) const { return values + size_t(word) * SLOTS * QUADS; }

    // Starts to fetch the rows of `word(0)` to `word(count - 1)`, 128 bytes a lane.
    template <class Words> DEVICE void prefetch_rows(int count, Words word) const {
        constexpr int LINE = 8, LINES = (SLOTS * QUADS + LINE - 1) / LINE;
#pragma unroll 1
        for (unsigned i = lane(); i < count * LINES; i += WARP) prefetch(row(word(i / LINES)) + i % LINES * LINE);
    }

    // How much of a step a row takes: the twin of `nuggets_sgns::Crowd::shares`.
    DEVICE float share(Word word, float rate) const {
        const float excess = rate * word.usage * pressure;
        return excess > 1.0f ? fast_reciprocal(excess) : 1.0f;
    }
};

// An input row is read once, when its word comes in reach, and its change is added once, when the word leaves.
//
// A word that is in reach twice has one copy, that of its latest place. So a lone warp computes just what a sequential
// trainer does.
template <bool TRAINING> class ContextRows {
    static constexpr int SPAN = 2 * WINDOW + 1;

public:
    struct Memory {
        float4 rows[SPAN][QUADS], originals[TRAINING ? SPAN : 1][QUADS];
        unsigned words[SPAN];
        // The slot that has the copy, for the word of each slot.
        int homes[SPAN];
        float shares[SPAN];
    };

    // `filler` is the word of places outside the document, or NO_WORD.
    DEVICE ContextRows(Memory& memory, Table<1> inputs, unsigned filler)
        : memory(memory), inputs(inputs), filler(filler) {
        __syncwarp();
        for_mine<SPAN>([&](int slot) { memory.words[slot] = NO_WORD, memory.homes[slot] = -1; });
        __syncwarp();
    }

    DEVICE float4* row(int place) const { return memory.rows[memory.homes[slot_of(place)]]; }

    DEVICE void move_to(const Window& window, const Windows& windows) {
        for (next = larger(next, window.middle - WINDOW); next <= window.middle + WINDOW; ++next) {
            const Word word = windows.word(next, filler);
            enter(slot_of(next), word.id, inputs.share(word, window.rate));
        }
        const unsigned coming = windows.word(next).id;
        inputs.prefetch_rows(coming != NO_WORD, [&](int) { return coming; });
    }

    DEVICE void finish() const {
#pragma unroll 1
        for (int slot = 0; slot < SPAN; ++slot) write_back(slot);
    }

private:
    Memory& memory;
    const Table<1> inputs;
    const unsigned filler;
    int next = -WINDOW;

    static DEVICE int slot_of(int place) { return unsigned(place + WINDOW) % SPAN; }

    DEVICE void write_back(int slot) const {
        if (!TRAINING || memory.homes[slot] != slot) return;
        float4* shared_row = inputs.row(memory.words[slot]);
        for_mine<QUADS>([&](int q) {
            add_relaxed(shared_row + q, memory.shares[slot] * (memory.rows[slot][q] - memory.originals[slot][q]));
        });
    }

    DEVICE void enter(int slot, unsigned word, float share) {
        write_back(slot);
        for (int first = 0; TRAINING && first < SPAN; first += WARP) {
            const int other = first + lane();
            const bool has_copy = other < SPAN && memory.words[other] == word && memory.homes[other] == other;
            const unsigned vote = __ballot_sync(~0u, has_copy && other != slot);
            if (vote) write_back(first + __popc(vote - 1));
        }
        __syncwarp();
        for_mine<SPAN>([&](int other) {
            if (other == slot || memory.words[other] == word)
                memory.words[other] = word, memory.homes[other] = word == NO_WORD ? -1 : slot;
        });
        if (lane() == 0) memory.shares[slot] = share;
        if (word != NO_WORD)
            for_mine<QUADS>([&](int q) {
                const float4 value = memory.rows[slot][q] = load_relaxed(inputs.row(word) + q);
                if (TRAINING) memory.originals[slot][q] = value;
            });
        __syncwarp();
    }
};
