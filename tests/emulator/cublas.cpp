// A stand-in cuBLAS with the one product that the project uses. It refuses every mode that would round f32.
#include <cstdint>
#include <vector>

#include "driver.h"
#include "traffic.h"

namespace {

enum Status { SUCCESS = 0, NOT_INITIALIZED = 1, INVALID_VALUE = 7, NOT_SUPPORTED = 15 };
enum Type { F32 = 0, BF16 = 14 };
constexpr int DEFAULT_MATH = 0, COMPUTE_32F = 68;

struct Handle {
    emulator::Stream* stream;
};

// A column-major matrix, as it is stored.
struct Matrix {
    const void* data;
    Type type;
    int rows, columns, stride;

    size_t element_size() const { return type == F32 ? 4 : 2; }
    size_t bytes() const { return element_size() * rows * columns; }

    bool is_valid() const {
        const size_t size = element_size(), elements = size_t(columns - 1) * stride + rows;
        return rows > 0 && columns > 0 && stride >= rows && uintptr_t(data) % size == 0 &&
               emulator::is_on_device(data, elements * size);
    }

    float at(size_t row, size_t column) const {
        const size_t index = column * stride + row;
        if (type == F32) return static_cast<const float*>(data)[index];
        return __builtin_bit_cast(float, uint32_t(static_cast<const uint16_t*>(data)[index]) << 16);
    }
};

}  // namespace

extern "C" {

Status cublasCreate_v2(Handle** handle) { return *handle = new Handle{}, SUCCESS; }
Status cublasDestroy_v2(Handle* handle) { return delete handle, SUCCESS; }
Status cublasSetStream_v2(Handle* handle, emulator::Stream* stream) { return handle->stream = stream, SUCCESS; }
Status cublasSetMathMode(Handle*, int mode) { return mode == DEFAULT_MATH ? SUCCESS : NOT_SUPPORTED; }

// C[m, n] = alpha op(A)[m, k] op(B)[k, n] + beta C
Status cublasGemmEx(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k, const float* alpha,
                    const void* a_data, Type a_type, int a_stride, const void* b_data, Type b_type, int b_stride,
                    const float* beta, float* c_data, Type c_type, int c_stride, int compute_type, int) {
    if (a_type != b_type || (a_type != F32 && a_type != BF16) || c_type != F32 || compute_type != COMPUTE_32F)
        return NOT_SUPPORTED;
    const Matrix a{a_data, a_type, transpose_a ? k : m, transpose_a ? m : k, a_stride};
    const Matrix b{b_data, b_type, transpose_b ? n : k, transpose_b ? k : n, b_stride};
    const Matrix c{c_data, c_type, m, n, c_stride};
    if (!a.is_valid() || !b.is_valid() || !c.is_valid()) return INVALID_VALUE;
    ++emulator::counters.products;
    emulator::counters.bytes_read += a.bytes() + b.bytes(), emulator::counters.bytes_written += c.bytes();

    const auto multiply = [=, alpha = *alpha, beta = *beta] {
        std::vector<float> left(size_t(m) * k), sums;
        for (size_t p = 0; p < size_t(k); ++p)
            for (int i = 0; i < m; ++i) left[p * m + i] = transpose_a ? a.at(p, i) : a.at(i, p);
        for (size_t j = 0; j < size_t(n); ++j) {
            sums.assign(m, 0.0f);
            for (size_t p = 0; p < size_t(k); ++p) {
                const float right = transpose_b ? b.at(j, p) : b.at(p, j);
                for (int i = 0; i < m; ++i) sums[i] += left[p * m + i] * right;
            }
            for (int i = 0; i < m; ++i) c_data[j * c_stride + i] = alpha * sums[i] + (beta ? beta * c.at(i, j) : 0.0f);
        }
    };
    return emulator::enqueue(handle->stream, multiply) ? SUCCESS : NOT_INITIALIZED;
}

}  // extern "C"
