// The cells' equations, with the names of crates/rnn/src/reference.rs, for the step kernels and the resident ones.
//
// `s` is a `Place` that also has these, of which the products are calls of the whole block:
//   forward    state()                    c, or a GRU's h, before this step
//              recur(a, u)                W x + b and U h + b' for the direct gates; for one gate, with Uₙ (r h)
//              share_reset(r h)           the input of that second product
//              finish(h, state)           the input of the next step
//   backward   carry(), carry(gradient)   the gradient of the state that bypasses U, between steps and phases
//              carried()                  the same, or at the end of a sequence the gradient of the last state
//              through_next_step()        Uᵀ du over the direct gates of the step after this one
//              through_candidate()        Uₙᵀ duₙ of this step
//              differentiated(gate, da, du)
//
// Each cell reads all that it needs before its product, so that those loads overlap it.
#pragma once

#include "rnn_layer.cuh"

DEVICE Value sigmoid_slope(Value y) { return y * (1.0f - y); }
DEVICE Value tanh_slope(Value y) { return 1.0f - y * y; }

// The gradient of this step's h. With the reset gate first, the candidate's share has already joined the carry.
template <class S> DEVICE Value hidden_gradient(S& s) {
    const Value of_output = s.output_gradient(), carried = s.carried();
    return s.through_next_step() + of_output + (CELL != 0 ? carried : s.is_last() ? s.last_hidden_gradient() : 0.0f);
}

template <class S> DEVICE void cell_start(S& s) {
    const Value h = s.read(s.signals.initial.hidden, s.sequence_row());
    s.finish(h, CELL == 0 ? s.read(s.signals.initial.cell, s.sequence_row()) : h);
}

template <class S> DEVICE void cell_start_back(S& s) {
    s.write(s.signals.initial.hidden, s.sequence_row(), hidden_gradient(s));
    if (CELL == 0) s.write(s.signals.initial.cell, s.sequence_row(), s.carried());
}

#if CELL == 0  // LSTM

template <class S> DEVICE void cell_forward(S& s, int) {
    const Value c_before = s.state();
    Value a[4], u[4];
    s.recur(a, u);
    const Value i = sigmoid(a[0] + u[0]), f = sigmoid(a[1] + u[1]), g = tanh(a[2] + u[2]), o = sigmoid(a[3] + u[3]);
    const Value c = f * c_before + i * g;
    s.finish(o * tanh(c), c);
    s.record({i, f, g, o});
}

template <class S> DEVICE void cell_backward(S& s, int) {
    const Value i = s.gate(0), f = s.gate(1), g = s.gate(2), o = s.gate(3), c_before = s.get(s.layer.state_before);
    const Value dc_after = s.carried(), dh = hidden_gradient(s);
    const Value squashed = tanh(f * c_before + i * g), dc = dc_after + dh * o * tanh_slope(squashed);
    const Value da[4] = {dc * g * sigmoid_slope(i), dc * c_before * sigmoid_slope(f), dc * i * tanh_slope(g),
                         dh * squashed * sigmoid_slope(o)};
#pragma unroll
    for (int gate = 0; gate < 4; ++gate) s.differentiated(gate, da[gate], da[gate]);
    s.carry(dc * f);
}

#else  // Both GRUs

enum Gate { R, Z, N };

template <class S> DEVICE void interpolate(S& s, Value z, Value n, Value h_before) {
    const Value h = (1.0f - z) * n + z * h_before;
    s.finish(h, h);
}

// Returns the gradient of aₙ.
template <class S> DEVICE Value interpolate_back(S& s) {
    const Value z = s.gate(Z), n = s.gate(N), h = s.get(s.layer.state_before), dh = hidden_gradient(s);
    const Value dz = dh * (h - n) * sigmoid_slope(z);
    s.differentiated(Z, dz, dz);
    s.carry(dh * z);
    return dh * (1.0f - z) * tanh_slope(n);
}

#if CELL == 1  // The reset gate after the product

template <class S> DEVICE void cell_forward(S& s, int) {
    const Value h = s.state();
    Value a[3], u[3];
    s.recur(a, u);
    const Value r = sigmoid(a[R] + u[R]), z = sigmoid(a[Z] + u[Z]), n = tanh(a[N] + r * u[N]);
    interpolate(s, z, n, h);
    s.record({r, z, n});
    if (s.layer.trains) s.set(s.layer.candidate, u[N]);
}

template <class S> DEVICE void cell_backward(S& s, int) {
    const Value r = s.gate(R), u_n = s.get(s.layer.candidate);
    const Value dn = interpolate_back(s), dr = dn * u_n * sigmoid_slope(r);
    s.differentiated(R, dr, dr);
    s.differentiated(N, dn, dn * r);
}

#else  // The reset gate before the product. The second product needs every unit of the first, so a step has two phases.

template <class S> DEVICE void cell_forward(S& s, int phase) {
    const Value h = s.state();
    if (phase == 0) {
        Value a[2], u[2];
        s.recur(a, u);
        const Value r = sigmoid(a[R] + u[R]);
        s.share_reset(r * h);
        s.set(s.layer.gates, R, r);
        s.set(s.layer.gates, Z, sigmoid(a[Z] + u[Z]));
    } else {
        const Value z = s.gate(Z);
        Value a[1], u[1];
        s.recur(a, u);
        const Value n = tanh(a[0] + u[0]);
        interpolate(s, z, n, h);
        s.set(s.layer.gates, N, n);
    }
}

template <class S> DEVICE void cell_backward(S& s, int phase) {
    if (phase == 0) {
        const Value dn = interpolate_back(s);
        s.differentiated(N, dn, dn);
    } else {
        const Value r = s.gate(R), h = s.get(s.layer.state_before), through_z = s.carry();
        const Value d_reset = s.through_candidate(), dr = d_reset * h * sigmoid_slope(r);
        s.differentiated(R, dr, dr);
        s.carry(through_z + d_reset * r);
    }
}

#endif
#endif
