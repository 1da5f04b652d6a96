// Between PyTorch's layout of a recurrent layer's parameters and the kernels'. The grid's y is the direction.
#include "rnn_layer.cuh"

// The parameters, or their gradients, in PyTorch's layout. Mirrored in crates/rnn/src/cuda/arguments.rs.
struct Parameters {
    struct Direction {
        float *input_weights, *hidden_weights, *input_bias, *hidden_bias;
    } first, second;
    size_t inputs, padded_inputs, hidden, padded;

    DEVICE Direction direction() const { return blockIdx.y == 0 ? first : second; }
    DEVICE size_t width() const { return GATES * padded; }
};

// A row of one direction's padded weights.
struct Row {
    size_t packed, master;
    bool is_real;

    DEVICE Row(const Parameters& p, unsigned row)
        : packed(blockIdx.y * p.width() + row), master(row / unsigned(p.padded) * p.hidden + row % unsigned(p.padded)),
          is_real(row % unsigned(p.padded) < p.hidden) {}
};

// A block takes 8 rows, a warp each. For Uᵀ it reads them again, the other way round.
KERNEL(THREADS) pack(Parameters p, Operand* input, Operand* recurrent, Operand* transposed, float* biases) {
    const Parameters::Direction masters = p.direction();
    const auto weight = [&](Row row, const float* matrix, size_t columns, size_t k) {
        return row.is_real && k < columns ? matrix[row.master * columns + k] : 0.0f;
    };
    const unsigned own = blockIdx.x * WARPS + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const Row row(p, own);
#pragma unroll 4
    for (size_t k = lane; k < p.padded_inputs; k += WARP)
        input[row.packed * p.padded_inputs + k] = weight(row, masters.input_weights, p.inputs, k);
#pragma unroll 4
    for (size_t k = lane; k < p.padded; k += WARP)
        recurrent[tiled(row.packed, k, p.padded)] = weight(row, masters.hidden_weights, p.hidden, k);
    if (lane < 2)
        biases[(2 * blockIdx.y + lane) * p.width() + own] =
            weight(row, lane == 0 ? masters.input_bias : masters.hidden_bias, 1, 0);
    if (!transposed) return;

    const size_t column = blockIdx.x * WARPS + threadIdx.x % WARPS;
    const Row source(p, column);
#pragma unroll 4
    for (size_t k = threadIdx.x / WARPS; k < p.padded; k += WARP)
        transposed[tiled(blockIdx.y * p.padded + k, column, p.width())] =
            weight(source, masters.hidden_weights, p.hidden, k);
}

// Strips the padding from the bulk products' gradients of W and U, and sums those of the biases over the sequences.
// A warp takes a row.
KERNEL(THREADS) unpack(Parameters p, const float* __restrict__ input, const float* __restrict__ recurrent,
                       const float* __restrict__ sums, size_t sequences) {
    const Parameters::Direction gradients = p.direction();
    const unsigned own = blockIdx.x * WARPS + threadIdx.x / WARP, lane = threadIdx.x % WARP;
    const Row row(p, own);
    if (!row.is_real) return;
#pragma unroll 4
    for (size_t k = lane; k < p.inputs; k += WARP)
        gradients.input_weights[row.master * p.inputs + k] = input[row.packed * p.padded_inputs + k];
#pragma unroll 4
    for (size_t k = lane; k < p.hidden; k += WARP)
        gradients.hidden_weights[row.master * p.hidden + k] = recurrent[row.packed * p.padded + k];
#pragma unroll
    for (int side = 0; side < 2; ++side) {
        float sum = 0.0f;
#pragma unroll 4
        for (size_t sequence = lane; sequence < sequences; sequence += WARP)
            sum += sums[((sequence * gridDim.y + blockIdx.y) * 2 + side) * p.width() + own];
        sum = warp_sum(sum);
        if (lane == 0) (side == 0 ? gradients.input_bias : gradients.hidden_bias)[row.master] = sum;
    }
}
