// From a run of words to its windows, with the draws of `nuggets_sgns::Draws`.
//
// A warp subsamples 32 words at a time into a ring, and then plans 32 windows at a time, one a lane. So the 64-bit
// hashes and the look-ups in the sampler's tables stay out of the chain of steps.
#pragma once

#include "common.cuh"

using u64 = unsigned long long;

constexpr unsigned NO_WORD = ~0u;
// A prediction's word, and then its noise words.
constexpr int TARGETS = 1 + NEGATIVE;

DEVICE int lane() { return threadIdx.x % WARP; }
DEVICE int count_votes(bool vote) { return __popc(__ballot_sync(~0u, vote)); }
template <class T> DEVICE constexpr T smaller(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE constexpr T larger(T a, T b) { return a < b ? b : a; }
DEVICE constexpr int power_of_two_from(int least, int power = 1) {
    while (power < least) power *= 2;
    return power;
}

// The twin of `nuggets_core::Random`.
struct Random {
    u64 bits;

    DEVICE Random at(u64 position) const {
        u64 x = bits + (position + 1) * 0x9e3779b97f4a7c15ull;
        x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ull;
        x = (x ^ (x >> 27)) * 0x94d049bb133111ebull;
        return {x ^ (x >> 31)};
    }
    DEVICE unsigned below(unsigned bound) const { return __umul64hi(bits, bound); }
};

// `position` is that of the word at offset 0.
struct Draws {
    Random stream;
    u64 position;
    double first_rate, decay;

    DEVICE Random random(unsigned offset) const { return stream.at(position + offset); }
    DEVICE float rate(unsigned offset) const { return first_rate - decay * double(position + offset); }
};

// A word, and how often its row in one of the tables is in use.
struct alignas(8) Word {
    unsigned id;
    float usage;
};

struct Sampler {
    struct alignas(8) Bucket { unsigned limit, alias; };
    struct Usage { float as_input, as_output; };

    const unsigned* keep;
    const Bucket* noise;
    const Usage* usage;
    unsigned words, shrink_windows;

    DEVICE Word input(unsigned id) const { return {id, usage[id].as_input}; }
    DEVICE Word output(unsigned id) const { return {id, usage[id].as_output}; }
    DEVICE unsigned noise_word(Random random) const {
        const unsigned index = random.below(words);
        const Bucket bucket = noise[index];
        return unsigned(random.bits) < bucket.limit ? index : bucket.alias;
    }
};

// The words whose windows one warp takes, and the document that they lie in, as offsets.
struct Piece {
    unsigned start, end, document_start, document_end, document;
};

// A place is a number among the kept words. The context is the places from `first` to `end`, less `middle`.
struct Window {
    int first, middle, end;
    float rate;
    Word words[1 + NEGATIVE * (PER_PAIR ? 2 * WINDOW : 1)];

    DEVICE int context_size() const { return end - first - 1; }
    DEVICE int context_place(int index) const { return first + index + (first + index >= middle); }
    DEVICE int word_count() const { return 1 + NEGATIVE * (PER_PAIR ? context_size() : 1); }
    DEVICE Word target(int hidden, int index) const {
        return words[PER_PAIR && index > 0 ? hidden * NEGATIVE + index : index];
    }
};

class Windows {
    // Windows with noise for each pair would fill the shared memory.
    static constexpr int PLANNED = PER_PAIR ? 8 : WARP;
    // Room for the planned windows, their reach on both sides, and a scan that went too far.
    static constexpr int RING = power_of_two_from(PLANNED + 2 * WINDOW + WARP);

public:
    struct Memory {
        Word words[RING];
        unsigned offsets[RING];
        Window planned[PLANNED];
    };

    DEVICE Windows(Memory& memory, const Sampler& sampler, const Draws& draws, const unsigned* text, Piece piece)
        : memory(memory), sampler(sampler), draws(draws), text(text), piece(piece), scanned(piece.start) {
        while (middle < WINDOW && scanned > piece.document_start) {
            const unsigned length = smaller<unsigned>(WARP, scanned - piece.document_start);
            scanned -= length;
            middle += count_votes(lane() < length && keeps(scanned + lane()));
        }
    }

    // Calls `visit(window, next)` for each window in turn. `next` is the one after it if that is planned, or null.
    template <class Visit> DEVICE void for_each(Visit visit) {
        while (const int count = plan()) {
            for (int i = 0; i < count; ++i) visit(memory.planned[i], i + 1 < count ? &memory.planned[i + 1] : nullptr);
            middle += count;
        }
    }

    // The word at a place in reach of the current window, or `filler` outside the document.
    DEVICE Word word(int place, unsigned filler = NO_WORD) const {
        return place >= 0 && place < kept ? memory.words[place % RING] : Word{filler, 1.0f};
    }

private:
    Memory& memory;
    const Sampler& sampler;
    const Draws& draws;
    const unsigned* text;
    const Piece piece;
    unsigned scanned;
    int kept = 0, middle = 0;

    DEVICE bool keeps(unsigned offset) const {
        return unsigned(draws.random(offset).bits) <= sampler.keep[text[offset]];
    }

    DEVICE void scan() {
        const unsigned offset = scanned + lane();
        const bool is_kept = offset < piece.document_end && keeps(offset);
        const unsigned votes = __ballot_sync(~0u, is_kept);
        const int place = kept + __popc(votes & ((1u << lane()) - 1));
        if (is_kept) memory.words[place % RING] = sampler.input(text[offset]), memory.offsets[place % RING] = offset;
        kept += __popc(votes), scanned += WARP;
    }

    // Returns how many windows it has planned.
    DEVICE int plan() {
        __syncwarp();
        while (kept < middle + PLANNED + WINDOW && scanned < piece.document_end) scan();
        __syncwarp();
        const int place = middle + lane();
        const bool exists = lane() < PLANNED && place < kept && memory.offsets[place % RING] < piece.end;
        if (exists) draw(memory.planned[lane()], place);
        __syncwarp();
        return count_votes(exists);
    }

    DEVICE void draw(Window& window, int place) const {
        const unsigned offset = memory.offsets[place % RING];
        const Random random = draws.random(offset);
        const int reach = sampler.shrink_windows ? 1 + random.below(WINDOW) : WINDOW;
        window.first = larger(place - reach, 0), window.middle = place, window.end = smaller(place + reach + 1, kept);
        window.rate = draws.rate(offset);
        window.words[0] = sampler.output(word(place).id);
        const int count = window.word_count();
#pragma unroll 5
        for (int i = 1; i < count; ++i) window.words[i] = sampler.output(sampler.noise_word(random.at(i - 1)));
    }
};
