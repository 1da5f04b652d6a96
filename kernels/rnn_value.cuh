// What a thread of a recurrent kernel computes with: SPAN neighbouring units of one sequence.
#pragma once

#include "common.cuh"

template <class T> struct alignas(SPAN * sizeof(T)) Span {
    T of[SPAN];
};

template <class T = float, class Function> DEVICE Span<T> each(Function function) {
    Span<T> result;
#pragma unroll
    for (int i = 0; i < SPAN; ++i) result.of[i] = function(i);
    return result;
}

struct Value : Span<float> {
    Value() = default;
    DEVICE Value(Span<float> units) : Span<float>(units) {}
    DEVICE Value(float all) : Value(each([=](int) { return all; })) {}

    // Both need an address that is aligned to the span.
    DEVICE static Value load(const float* source) { return *reinterpret_cast<const Span<float>*>(source); }
    template <class T> DEVICE void store(T* target) const { *reinterpret_cast<Span<T>*>(target) = as<T>(); }

    template <class T> DEVICE Span<T> as() const { return each<T>([&](int i) { return of[i]; }); }
};

DEVICE Value operator+(Value a, Value b) { return each([&](int i) { return a.of[i] + b.of[i]; }); }
DEVICE Value operator-(Value a, Value b) { return each([&](int i) { return a.of[i] - b.of[i]; }); }
DEVICE Value operator*(Value a, Value b) { return each([&](int i) { return a.of[i] * b.of[i]; }); }
DEVICE Value sigmoid(Value x) { return each([&](int i) { return sigmoid(x.of[i]); }); }

// The short form's error is absolute, about 2e-7, which only f32 would notice.
DEVICE Value tanh(Value x) {
    return each([&](int i) { return BF16 ? 2.0f * sigmoid(2.0f * x.of[i]) - 1.0f : tanhf(x.of[i]); });
}
