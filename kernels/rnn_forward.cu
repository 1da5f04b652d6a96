// The resident forward pass. A block keeps the rows of U for its own units, and sends their h to the whole cluster.
#include "rnn_resident.cuh"

struct Shared {
    Inbox<Vectors<PADDED>> hidden;
    // U h. It is rewritten only after the next message is whole, to which every reader of it contributes.
    Sums<DIRECT_GATES * UNITS> sums;
    PerGate biases;
};
static_assert(sizeof(Shared) == SHARED_BYTES);

struct Forward : Resident {
    Shared& memory = dynamic_shared<Shared>();
    Channel<Vectors<PADDED>, SEQUENCES * PADDED * sizeof(Operand)> channel{memory.hidden};
    Slice<DIRECT_GATES * UNITS, PADDED> direct;
    Slice<UNITS, PADDED> candidate;
    Value own_state;

    DEVICE Forward(const Layer& layer, const Signals& signals) : Resident(layer, signals) {
        load(direct, 0);
        if (CELL == 2) load(candidate, DIRECT_GATES);
#pragma unroll
        for (int gate = 0; gate < GATES; ++gate) {
            memory.biases[gate][threadIdx.x] = input_bias(gate) + (is_reset(gate) ? 0.0f : bias(1, gate));
            if (is_reset(gate)) memory.biases[gate + 1][threadIdx.x] = bias(1, gate);
        }
    }

    template <class Weights> DEVICE void load(Weights& weights, int first_gate) const {
        const auto row_start = [&](unsigned row) {
            const unsigned gate = direction * GATES + first_gate + row / UNITS;
            return layer.recurrent + tiled<unsigned>(gate * PADDED + rank() * UNITS + row % UNITS, 0, PADDED);
        };
        weights.load(row_start, [](unsigned k) { return tiled<size_t>(0, k, PADDED); });
    }

    DEVICE Value state() const { return own_state; }

    template <int N> DEVICE void recur(Value (&a)[N], Value (&u)[N]) {
        constexpr int FIRST = N == 1 ? GATES - 1 : 0;
        // Nothing touches these until the product is done, so their latency costs nothing.
#pragma unroll
        for (int i = 0; i < N; ++i) a[i] = gate(FIRST + i);
        const auto& vectors = channel.receive();
        const auto keep = [&](unsigned sequence, unsigned row, uint4 patch) {
            *static_cast<uint4*>(memory.sums.patch(sequence, row)) = patch;
        };
        if (N == 1) candidate.multiply(vectors, 0, keep);
        else direct.multiply(vectors, 0, keep);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < N; ++i) {
            a[i] = without_padding(a[i]) + memory.biases[FIRST + i][threadIdx.x];
            u[i] = is_worker() ? memory.sums.at(sequence(), i * UNITS + column()) : 0.0f;
            if (is_reset(i)) u[i] = u[i] + memory.biases[i + 1][threadIdx.x];
        }
    }

    DEVICE void share_reset(Value reset) {
        broadcast(reset);
        if (layer.trains) set(layer.reset_hidden, reset);
    }

    DEVICE void finish(Value h, Value state) {
        if (step + 1 < steps) broadcast(h);
        own_state = state;
        publish(h, state, layer.trains);
    }

    // The lanes that have 8 neighbouring units pool them into 16 bytes, and share out the blocks to send those to.
    DEVICE void broadcast(Value value) {
        constexpr int LANES = 8 / SPAN, WORDS = SPAN / 2;
        const Span<Operand> rounded = value.as<Operand>();
        const int turn = threadIdx.x / 2 % LANES;
        const auto word = [&](int i) {
            const unsigned own = rounded.of[i % WORDS * 2].bits | unsigned(rounded.of[i % WORDS * 2 + 1].bits) << 16;
            return __shfl_sync(~0u, own, threadIdx.x % WARP + 2 * (i / WORDS - turn));
        };
        const uint4 bits = {word(0), word(1), word(2), word(3)};
        if (!is_worker()) return;
        Operand* place = &channel.buffer().of[sequence()][unit - turn * SPAN];
#pragma unroll
        for (int first = 0; first < BLOCKS; first += LANES)
            if (first + turn < BLOCKS) channel.send(first + turn, place, bits);
    }
};

KERNEL(BLOCK_THREADS, 1) resident_forward(Layer layer, Signals signals) {
    layer.padded = PADDED;  // so that the compiler knows it
    Forward s(layer, signals);
    cell_start(s);
#pragma unroll 1
    for (s.step = 0; s.step < s.steps; ++s.step)
#pragma unroll
        for (int phase = 0; phase < PHASES; ++phase) cell_forward(s, phase);
}
