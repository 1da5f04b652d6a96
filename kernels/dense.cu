// The dense kernels. All are bound by memory. Sums run in a fixed order with no atomics, so results repeat.
#include "common.cuh"

KERNEL(THREADS) add_bias(float* values, size_t rows, size_t columns, const float* bias) {
    const Element e(rows, columns);
    if (e.exists) values[e.index] += bias[e.column];
}

// A block takes 8 columns, one 32-byte sector of each row, so that a narrow matrix still spreads over several blocks.
KERNEL(THREADS) sum_columns(const float* values, size_t rows, size_t columns, float* sums) {
    constexpr int WIDTH = 8, HEIGHT = THREADS / WIDTH;
    auto& parts = shared<float[THREADS]>();
    const size_t column = size_t(blockIdx.x) * WIDTH + threadIdx.x % WIDTH;
    float sum = 0.0f;
    if (column < columns)
        for (size_t row = threadIdx.x / WIDTH; row < rows; row += HEIGHT) sum += values[row * columns + column];
    parts[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= WIDTH || column >= columns) return;
    for (int part = 1; part < HEIGHT; ++part) sum += parts[part * WIDTH + threadIdx.x];
    sums[column] = sum;
}

KERNEL(THREADS) sum_rows(const unsigned* bounds, const unsigned* members, size_t rows, size_t width,
                         const float* source, size_t source_stride, float* target, size_t target_stride,
                         bool accumulate) {
    const Element e(rows, width);
    if (!e.exists) return;
    float& result = target[e.row * target_stride + e.column];
    float sum = accumulate ? result : 0.0f;
#pragma unroll 4
    for (unsigned place = bounds[e.row]; place < bounds[e.row + 1]; ++place)
        sum += source[members[place] * source_stride + e.column];
    result = sum;
}

KERNEL(THREADS) dropout(float* values, size_t rows, size_t columns, const unsigned* keys, unsigned stream,
                        unsigned threshold, float scale) {
    const Element e(rows, columns);
    if (e.exists) values[e.index] *= scramble(scramble(stream, keys[e.row]), e.column) < threshold ? 0.0f : scale;
}

KERNEL(THREADS) rectify(float* values, size_t count, const float* gate) {
    const Element e(count, 1);
    if (e.exists && (gate ? gate : values)[e.index] <= 0.0f) values[e.index] = 0.0f;
}

KERNEL(THREADS) blend(float* target, size_t count, const float* source, float share) {
    const Element e(count, 1);
    if (e.exists) target[e.index] += share * (source[e.index] - target[e.index]);
}

// ln Σ e^x, by a whole warp.
DEVICE float log_sum_exp(const float* row, size_t classes, int lane) {
    float largest = row[0], sum = 0.0f;
    for (size_t c = lane; c < classes; c += WARP) largest = fmaxf(largest, row[c]);
    largest = warp_reduce(largest, [](float a, float b) { return fmaxf(a, b); });
    for (size_t c = lane; c < classes; c += WARP) sum += expf(row[c] - largest);
    return largest + logf(warp_sum(sum));
}

// A warp takes a row. Each block leaves its share of the loss in `parts`.
KERNEL(THREADS) cross_entropy(float* logits, size_t rows, size_t classes, const unsigned* labels, size_t places,
                              bool softmax, float* parts) {
    const int lane = threadIdx.x % WARP;
    float loss = 0.0f;
    for (size_t r = blockIdx.x * WARPS + threadIdx.x / WARP; r < rows; r += gridDim.x * WARPS) {
        float* row = logits + r * classes;
        const float normaliser = softmax ? log_sum_exp(row, classes, lane) : 0.0f;
        __syncwarp();
        for (size_t c = lane; c < classes; c += WARP) {
            bool wanted = false;
            for (size_t place = 0; place < places; ++place) wanted |= labels[r * places + place] == c;
            const float x = row[c], target = wanted;
            loss += softmax ? target * (normaliser - x) : fmaxf(x, 0.0f) - target * x + log1pf(expf(-fabsf(x)));
            row[c] = ((softmax ? expf(x - normaliser) : sigmoid(x)) - target) / rows;
        }
    }
    loss = block_sum(loss);
    if (threadIdx.x == 0) parts[blockIdx.x] = loss;
}

KERNEL(THREADS) sum_squares(const float* values, size_t count, float* parts) {
    float sum = 0.0f;
#pragma unroll 4
    for (size_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += gridDim.x * THREADS)
        sum += values[i] * values[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) parts[blockIdx.x] = sum;
}

// The second stage of the two sums above, in one block.
KERNEL(THREADS) add_parts(const float* parts, size_t count, float* total) {
    float sum = 0.0f;
    for (size_t i = threadIdx.x; i < count; i += THREADS) sum += parts[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) *total += sum;
}

// Both bias corrections are already in the step size and epsilon.
struct Adam {
    float mean_rate, square_rate, step_size, epsilon, max_norm;
};

KERNEL(THREADS) adam(Adam adam, const float* squared_norm, const float* gradients, size_t rows, size_t columns,
                     const unsigned* sparse_rows, size_t height, float* values, float* means, float* squares) {
    const Element e(rows, columns);
    if (!e.exists) return;
    const size_t row = sparse_rows ? sparse_rows[e.row] : e.row, i = row * columns + e.column;
    if (row >= height) return;
    const float gradient = gradients[e.index] * fminf(adam.max_norm / (sqrtf(*squared_norm) + 1e-6f), 1.0f);
    const float mean = means[i] + adam.mean_rate * (gradient - means[i]);
    const float square = squares[i] + adam.square_rate * (gradient * gradient - squares[i]);
    values[i] -= adam.step_size * mean / (sqrtf(square) + adam.epsilon);
    means[i] = mean;
    squares[i] = square;
}
