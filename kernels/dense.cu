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

// A dropout mask, or with no keys none. Mirrored in crates/dense/src/cuda/mod.rs, as is the next.
struct Mask {
    const unsigned* keys;
    unsigned stream, threshold, first_column;
    float scale;

    DEVICE float at(size_t row, size_t column) const {
        if (!keys) return 1.0f;
        return scramble(scramble(stream, keys[row]), first_column + column) < threshold ? 0.0f : scale;
    }
};

// Some columns of a matrix, and the mask on them.
struct Band {
    float* first;
    size_t stride;
    Mask mask;
};

KERNEL(THREADS) sum_rows(const unsigned* bounds, const unsigned* members, size_t rows, size_t width, Band source,
                         Band target, bool accumulate) {
    const Element e(rows, width);
    if (!e.exists) return;
    float& result = target.first[e.row * target.stride + e.column];
    float sum = accumulate ? result : 0.0f;
#pragma unroll 4
    for (unsigned place = bounds[e.row]; place < bounds[e.row + 1]; ++place)
        sum += source.first[members[place] * source.stride + e.column] * source.mask.at(members[place], e.column);
    result = sum * target.mask.at(e.row, e.column);
}

KERNEL(THREADS) dropout(float* values, size_t rows, size_t columns, Mask mask) {
    const Element e(rows, columns);
    if (e.exists) values[e.index] *= mask.at(e.row, e.column);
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

// The sum of what the blocks of an earlier launch left, by a whole block.
DEVICE float sum_parts(const float* parts, size_t count) {
    float sum = 0.0f;
    for (size_t i = threadIdx.x; i < count; i += THREADS) sum += parts[i];
    return block_sum(sum);
}

KERNEL(THREADS) add_parts(const float* parts, size_t count, float* total) {
    const float sum = sum_parts(parts, count);
    if (threadIdx.x == 0) *total += sum;
}

// Parameters that share a launch, each with a run of its blocks. Mirrored in crates/dense/src/cuda/adam.rs.
struct Tensors {
    struct Tensor {
        const float* gradients;
        const unsigned* sparse_rows;
        float *values, *means, *squares;
        size_t count, columns, height;
        unsigned first_block, blocks;

        // A thread's elements of the gradient.
        DEVICE size_t first() const { return size_t(blockIdx.x - first_block) * THREADS + threadIdx.x; }
        DEVICE size_t stride() const { return size_t(blocks) * THREADS; }
    } of[40];

    DEVICE Tensor own() const {
        int index = 0;
        while (blockIdx.x >= of[index].first_block + of[index].blocks) ++index;
        return of[index];
    }
};

KERNEL(THREADS) sum_squares(const __grid_constant__ Tensors tensors, float* parts) {
    const Tensors::Tensor t = tensors.own();
    float sum = 0.0f;
#pragma unroll 8
    for (size_t i = t.first(); i < t.count; i += t.stride()) sum += t.gradients[i] * t.gradients[i];
    sum = block_sum(sum);
    if (threadIdx.x == 0) parts[blockIdx.x] = sum;
}

// Both bias corrections are already in the step size and epsilon.
struct Adam {
    float mean_rate, square_rate, step_size, epsilon, max_norm;
};

// Every block finishes the norm for itself, which is cheaper than a launch for it.
KERNEL(THREADS) adam(const __grid_constant__ Tensors tensors, Adam adam, const float* parts, size_t part_count) {
    const float clip = fminf(adam.max_norm / (sqrtf(sum_parts(parts, part_count)) + 1e-6f), 1.0f);
    const Tensors::Tensor t = tensors.own();
    for (size_t index = t.first(); index < t.count; index += t.stride()) {
        const size_t i = t.sparse_rows ? t.sparse_rows[index / t.columns] * t.columns + index % t.columns : index;
        if (i >= t.height * t.columns) continue;
        const float gradient = t.gradients[index] * clip, value = t.values[i];
        const float mean = t.means[i] + adam.mean_rate * (gradient - t.means[i]);
        const float square = t.squares[i] + adam.square_rate * (gradient * gradient - t.squares[i]);
        t.values[i] = value - adam.step_size * mean / (sqrtf(square) + adam.epsilon);
        t.means[i] = mean;
        t.squares[i] = square;
    }
}
