// The cells' equations, with the names of crates/rnn/src/reference.rs.
//
// Each reads all that it needs before its product, so that those loads overlap the product's.
#pragma once

#include "rnn_step.cuh"

DEVICE float sigmoid_slope(float y) { return y * (1.0f - y); }
DEVICE float tanh_slope(float y) { return 1.0f - y * y; }

#if CELL == 0  // LSTM

DEVICE void cell_forward(const Forward& s, int) {
    const float a[4] = {s.a(0), s.a(1), s.a(2), s.a(3)}, c_before = s.get(s.layer.state_before);
    float u[4];
    s.recur(u, 0, s.layer.hidden_before);
    const float i = sigmoid(a[0] + u[0]), f = sigmoid(a[1] + u[1]), g = tanhf(a[2] + u[2]), o = sigmoid(a[3] + u[3]);
    const float c = f * c_before + i * g;
    s.record({i, f, g, o});
    s.finish(o * tanhf(c), c);
}

DEVICE float hidden_gradient(const Backward& s) {
    return s.dh(s.is_last ? s.read(s.signals.last.hidden, s.sequence_row()) : 0.0f, GATES);
}

DEVICE void cell_backward(const Backward& s, int) {
    const float i = s.gate(0), f = s.gate(1), g = s.gate(2), o = s.gate(3), c_before = s.get(s.layer.state_before);
    const float dc_after = s.carried(s.signals.last.cell), dh = hidden_gradient(s);
    const float squashed = tanhf(f * c_before + i * g), dc = dc_after + dh * o * tanh_slope(squashed);
    s.set(s.layer.da, 0, dc * g * sigmoid_slope(i));
    s.set(s.layer.da, 1, dc * c_before * sigmoid_slope(f));
    s.set(s.layer.da, 2, dc * i * tanh_slope(g));
    s.set(s.layer.da, 3, dh * squashed * sigmoid_slope(o));
    s.carry(dc * f);
}

#else  // Both GRUs

enum Gate { R, Z, N };

DEVICE void interpolate(const Forward& s, float z, float n, float h_before) {
    const float h = (1.0f - z) * n + z * h_before;
    s.finish(h, h);
}

// With the reset gate first, the candidate's share has already joined the carry.
DEVICE float hidden_gradient(const Backward& s) { return s.dh(s.carried(s.signals.last.hidden), CELL == 1 ? 3 : 2); }

struct Interpolation {
    float dz, dn;
};

DEVICE Interpolation interpolate_back(const Backward& s) {
    const float z = s.gate(Z), n = s.gate(N), h = s.get(s.layer.state_before), dh = hidden_gradient(s);
    const Interpolation d = {dh * (h - n) * sigmoid_slope(z), dh * (1.0f - z) * tanh_slope(n)};
    s.set(s.layer.da, Z, d.dz);
    s.set(s.layer.da, N, d.dn);
    s.carry(dh * z);
    return d;
}

#if CELL == 1  // The reset gate after the product

DEVICE void cell_forward(const Forward& s, int) {
    const float a[3] = {s.a(R), s.a(Z), s.a(N)}, h = s.get(s.layer.state_before);
    float u[3];
    s.recur(u, R, s.layer.hidden_before);
    const float r = sigmoid(a[R] + u[R]), z = sigmoid(a[Z] + u[Z]), n = tanhf(a[N] + r * u[N]);
    s.record({r, z, n});
    if (s.layer.trains) s.set(s.layer.candidate, u[N]);
    interpolate(s, z, n, h);
}

DEVICE void cell_backward(const Backward& s, int) {
    const float r = s.gate(R), u_n = s.get(s.layer.candidate);
    const auto [dz, dn] = interpolate_back(s);
    const float dr = dn * u_n * sigmoid_slope(r);
    s.set(s.layer.da, R, dr);
    s.set(s.layer.du, R, dr);
    s.set(s.layer.du, Z, dz);
    s.set(s.layer.du, N, dn * r);
}

#else  // The reset gate before the product. The second product needs every unit of the first, so a step has two phases.

DEVICE void cell_forward(const Forward& s, int phase) {
    const float h = s.get(s.layer.state_before);
    if (phase == 0) {
        const float a[2] = {s.a(R), s.a(Z)};
        float u[2];
        s.recur(u, R, s.layer.hidden_before);
        const float r = sigmoid(a[R] + u[R]);
        s.set(s.layer.gates, R, r);
        s.set(s.layer.gates, Z, sigmoid(a[Z] + u[Z]));
        s.set(s.layer.reset_hidden, r * h);
    } else {
        const float a = s.a(N), z = s.gate(Z);
        float u[1];
        s.recur(u, N, s.layer.reset_hidden);
        const float n = tanhf(a + u[0]);
        s.set(s.layer.gates, N, n);
        interpolate(s, z, n, h);
    }
}

DEVICE void cell_backward(const Backward& s, int phase) {
    if (phase == 0) {
        interpolate_back(s);
    } else {
        const float r = s.gate(R), h = s.get(s.layer.state_before), through_z = s.carry();
        const float d_reset = s.through_u(0.0f, N, 1, s.step);
        s.set(s.layer.da, R, d_reset * h * sigmoid_slope(r));
        s.carry(through_z + d_reset * r);
    }
}

#endif
#endif
