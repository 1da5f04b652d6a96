// The resident backward pass. A block keeps the columns of Uᵀ for its own units, so their du never leaves it. Its
// product is a part of every unit's dh, and goes to the block that owns the unit, which adds the parts in rank order.
#include "rnn_resident.cuh"

// A sequence's du: the direct gates, then any other, each group filled up with zeros to whole chunks.
constexpr int DIRECT_DEPTH = chunks(DIRECT_GATES * UNITS) * CHUNK;
constexpr int DEPTH = DIRECT_DEPTH + (CELL == 2 ? chunks(UNITS) * CHUNK : 0);

// From each block.
using Parts = Sums<UNITS>[BLOCKS];

struct Shared {
    Inbox<Parts> parts;
    // For even and odd steps: a warp may write its next du while one that sends only to other blocks still multiplies.
    Vectors<DEPTH> du[2];
    // da, summed over the steps.
    PerGate totals;
    PerThread last_hidden_gradient;
};
static_assert(sizeof(Shared) == SHARED_BYTES);

struct Backward : Resident {
    Shared& memory = dynamic_shared<Shared>();
    Channel<Parts, SEQUENCES * PADDED * sizeof(float)> channel{memory.parts};
    Slice<PADDED, DIRECT_GATES * UNITS> direct;
    Slice<PADDED, UNITS> candidate;
    Value own_carry = last_state_gradient(), latest[GATES + 1];

    DEVICE Backward(const Layer& layer, const Signals& signals) : Resident(layer, signals) {
        load(direct, 0);
        if (CELL == 2) load(candidate, DIRECT_GATES);
        memory.last_hidden_gradient[threadIdx.x] = Place::last_hidden_gradient();
        for (auto& of_gate : memory.totals) of_gate[threadIdx.x] = 0.0f;
        for (unsigned i = threadIdx.x; i < sizeof(memory.du) / sizeof(uint4); i += BLOCK_THREADS)
            reinterpret_cast<uint4*>(memory.du)[i] = {};
        __syncthreads();
    }

    template <class Weights> DEVICE void load(Weights& weights, int first_gate) const {
        const auto index = [](unsigned row, unsigned k) { return tiled<unsigned>(row, k, GATES * PADDED); };
        const unsigned first = first_gate * PADDED + rank() * UNITS;
        weights.load([&](unsigned row) { return layer.transposed + index(direction * PADDED + row, 0); },
                     [&](unsigned k) { return index(0, first + k / UNITS * PADDED + k % UNITS); });
    }

    DEVICE Value last_hidden_gradient() const { return memory.last_hidden_gradient[threadIdx.x]; }
    DEVICE Value carry() const { return own_carry; }
    DEVICE Value carried() const { return own_carry; }
    DEVICE void carry(Value gradient) { own_carry = running() ? gradient : own_carry; }

    // A sequence that has not begun keeps its du of zero.
    DEVICE void differentiated(int gate, Value da, Value du) {
        latest[gate] = da;
        if (is_reset(gate)) latest[gate + 1] = du;
        if (!running()) return;
        const int k = (gate < DIRECT_GATES ? gate * UNITS : DIRECT_DEPTH) + column();
        du.store(&du_of(step).of[sequence()][k]);
        record_gradient(gate, da, du);
    }

    // Once a step, so that the gates' loads overlap.
    DEVICE void add_to_totals() const {
        if (!running()) return;
#pragma unroll
        for (int gate = 0; gate < GATES + (CELL == 1); ++gate) total(gate) = total(gate) + latest[gate];
    }

    DEVICE Vectors<DEPTH>& du_of(unsigned at_step) const { return memory.du[at_step % 2]; }
    DEVICE Value& total(int gate) const { return memory.totals[gate][threadIdx.x]; }

    DEVICE Value through_next_step() { return step + 1 < steps ? through_u(direct, step + 1, 0) : 0.0f; }
    DEVICE Value through_candidate() { return through_u(candidate, step, DIRECT_DEPTH); }

    template <class Weights> DEVICE Value through_u(const Weights& weights, int at_step, int first_column) {
        __syncthreads();
        weights.multiply(du_of(at_step), first_column, [&](unsigned sequence, unsigned row, uint4 patch) {
            channel.send(row / UNITS, channel.buffer()[rank()].patch(sequence, row % UNITS), patch);
        });
        const Parts& parts = channel.receive();
        if (!is_worker()) return 0.0f;
        Value sum = parts[0].at(sequence(), column());
#pragma unroll
        for (int from = 1; from < BLOCKS; ++from) sum = sum + parts[from].at(sequence(), column());
        return sum;
    }
};

KERNEL(BLOCK_THREADS, 1) resident_backward(Layer layer, Signals gradients) {
    layer.padded = PADDED;  // so that the compiler knows it
    Backward s(layer, gradients);
#pragma unroll 1
    for (s.step = s.steps - 1; s.step >= 0; --s.step) {
#pragma unroll
        for (int phase = 0; phase < PHASES; ++phase) cell_backward(s, phase);
        s.add_to_totals();
    }
    if (gradients.initial.hidden) cell_start_back(s);
#pragma unroll
    for (int gate = 0; gate < GATES; ++gate) s.record_sums(gate, s.total(gate), s.total(gate + is_reset(gate)));
}
