//! The recurrences as their equations, a sequence and a token at a time, with the gradients derived beside them.

use std::ops::Range;

use ndarray::{Array1, ArrayView1, Axis, concatenate, s};
use nuggets_core::{Matrix, Reference, Result};

use crate::layer::Weights;
use crate::{Cell, Config, Input, InputGradient, Layer, Output, OutputGradient, Pass, Recurrent, State};

type Vector = Array1<f64>;

/// `h` and `c`, or their gradients. A GRU carries `c` along untouched.
#[derive(Clone)]
struct Carried {
    h: Vector,
    c: Vector,
}

/// All that one token's step computed.
pub struct Step {
    token: usize,
    before: Carried,
    /// `i f g o`, or `r z n`.
    gates: Vec<Vector>,
    after: Carried,
}

impl Recurrent for Reference {
    type Packed = ();
    /// The steps of each direction of each sequence.
    type Workspace = Vec<Vec<Step>>;

    fn pack(&self, _: &mut Layer<Self>, _: Pass) -> Result<()> {
        Ok(())
    }

    fn forward(&self, layer: &mut Layer<Self>, input: Input<Self>, mut output: Output<Self>, _: Pass) -> Result<()> {
        let config = layer.config;
        layer.workspace.clear();
        for run in runs(config, input.batch.sequences()) {
            let w = &layer.weights[run.direction];
            let mut tokens: Vec<usize> = input.batch.range(run.sequence).collect();
            if config.directions.is_reversed(run.direction) {
                tokens.reverse();
            }
            let (mut state, mut steps) = (run.read(input.initial), Vec::new());
            for token in tokens {
                let mut a =
                    w.input.value.view().dot(&input.tokens.view().row(token)) + w.input_bias.value.view().row(0);
                if let Some(bias) = input.sequence_bias {
                    a += &bias.view().slice(s![run.sequence, run.gate_columns()]);
                }
                let (gates, after) = step(config, w, &a, &state);
                output.tokens.view_mut().slice_mut(s![token, run.columns()]).assign(&after.h);
                steps.push(Step { token, before: std::mem::replace(&mut state, after.clone()), gates, after });
            }
            run.write(&state, output.last.as_deref_mut());
            layer.workspace.push(steps);
        }
        Ok(())
    }

    fn backward(
        &self,
        layer: &mut Layer<Self>,
        input: Input<Self>,
        upstream: OutputGradient<Self>,
        mut gradient: InputGradient<Self>,
    ) -> Result<()> {
        let config = layer.config;
        layer.parameters_mut().for_each(|parameter| parameter.gradient.view_mut().fill(0.0));
        gradient.tokens.view_mut().fill(0.0);
        for (run, steps) in runs(config, input.batch.sequences()).zip(&layer.workspace) {
            let w = &mut layer.weights[run.direction];
            let (mut d, mut bias_gradient) = (run.read(upstream.last), Vector::zeros(run.gate_columns().len()));
            for step in steps.iter().rev() {
                d.h += &upstream.tokens.view().slice(s![step.token, run.columns()]);
                let da = step_back(config, w, step, &mut d);
                add_outer(&mut w.input.gradient, 0, &da, input.tokens.view().row(step.token));
                gradient.tokens.view_mut().row_mut(step.token).scaled_add(1.0, &da.dot(&w.input.value.view()));
                bias_gradient += &da;
            }
            w.input_bias.gradient.view_mut().scaled_add(1.0, &bias_gradient);
            if let Some(bias) = &mut gradient.sequence_bias {
                bias.view_mut().slice_mut(s![run.sequence, run.gate_columns()]).assign(&bias_gradient);
            }
            run.write(&d, gradient.initial.as_deref_mut());
        }
        Ok(())
    }
}

/// The gates and the next state, given `a = W x + b`.
fn step(config: Config, w: &Weights<Reference>, a: &Vector, Carried { h, c }: &Carried) -> (Vec<Vector>, Carried) {
    let a = |gate: usize| a.slice(s![gate * config.hidden..(gate + 1) * config.hidden]);
    let u = |gate, h| recurrent(w, gate, h);
    let sigmoid = |x: Vector| 1.0 / (1.0 + (-x).exp());
    if config.cell == Cell::Lstm {
        let [i, f, o] = [0, 1, 3].map(|gate| sigmoid(u(gate, h) + a(gate)));
        let g = (u(2, h) + a(2)).mapv(f64::tanh);
        let c = &f * c + &i * &g;
        let h = &o * c.mapv(f64::tanh);
        return (vec![i, f, g, o], Carried { h, c });
    }
    let [r, z] = [0, 1].map(|gate| sigmoid(u(gate, h) + a(gate)));
    let reset = if config.cell == Cell::Gru { &r * u(2, h) } else { recurrent(w, 2, &(&r * h)) };
    let n = (reset + a(2)).mapv(f64::tanh);
    let h = (1.0 - &z) * &n + &z * h;
    (vec![r, z, n], Carried { h, c: c.clone() })
}

/// Turns `d` from the gradient of the state after a step into that of the state before it. Returns the gradient of `a`.
fn step_back(config: Config, w: &mut Weights<Reference>, step: &Step, d: &mut Carried) -> Vector {
    let Carried { h, c } = &step.before;
    let sigmoid_slope = |y: &Vector| y * (1.0 - y);
    let tanh_slope = |y: &Vector| 1.0 - y * y;
    let da = match &step.gates[..] {
        [i, f, g, o] => {
            let squashed = step.after.c.mapv(f64::tanh);
            let dc = &d.c + &d.h * o * tanh_slope(&squashed);
            let da = vec![
                &dc * g * sigmoid_slope(i),
                &dc * c * sigmoid_slope(f),
                &dc * i * tanh_slope(g),
                &d.h * squashed * sigmoid_slope(o),
            ];
            d.c = dc * f;
            d.h = (0..4).fold(Vector::zeros(h.len()), |dh, gate| dh + recurrent_back(w, gate, h, &da[gate]));
            da
        }
        [r, z, n] => {
            let dn = &d.h * (1.0 - z) * tanh_slope(n);
            let dz = &d.h * (h - n) * sigmoid_slope(z);
            let (dr, through_n) = if config.cell == Cell::Gru {
                (&dn * recurrent(w, 2, h) * sigmoid_slope(r), recurrent_back(w, 2, h, &(&dn * r)))
            } else {
                let d_reset = recurrent_back(w, 2, &(r * h), &dn);
                (&d_reset * h * sigmoid_slope(r), d_reset * r)
            };
            d.h = &d.h * z + through_n + recurrent_back(w, 0, h, &dr) + recurrent_back(w, 1, h, &dz);
            vec![dr, dz, dn]
        }
        _ => unreachable!("a cell has three or four gates"),
    };
    concatenate(Axis(0), &da.iter().map(|gate| gate.view()).collect::<Vec<_>>()).expect("vectors always join")
}

/// `U h + b'` for one gate.
fn recurrent(w: &Weights<Reference>, gate: usize, h: &Vector) -> Vector {
    let rows = gate * h.len()..(gate + 1) * h.len();
    w.hidden.value.view().slice(s![rows.clone(), ..]).dot(h) + w.hidden_bias.value.view().slice(s![0, rows])
}

/// Adds to the gradients of `U` and `b'` for one gate, and returns that of `h`.
fn recurrent_back(w: &mut Weights<Reference>, gate: usize, h: &Vector, du: &Vector) -> Vector {
    let rows = gate * h.len()..(gate + 1) * h.len();
    add_outer(&mut w.hidden.gradient, rows.start, du, h.view());
    w.hidden_bias.gradient.view_mut().slice_mut(s![0, rows.clone()]).scaled_add(1.0, du);
    du.dot(&w.hidden.value.view().slice(s![rows, ..]))
}

fn add_outer(matrix: &mut Matrix<Reference>, first_row: usize, left: &Vector, right: ArrayView1<f64>) {
    for (mut row, &factor) in matrix.view_mut().outer_iter_mut().skip(first_row).zip(left) {
        row.scaled_add(factor, &right);
    }
}

/// One direction over one sequence.
struct Run {
    config: Config,
    direction: usize,
    sequence: usize,
}

fn runs(config: Config, sequences: usize) -> impl Iterator<Item = Run> {
    (0..config.directions.count())
        .flat_map(move |direction| (0..sequences).map(move |sequence| Run { config, direction, sequence }))
}

impl Run {
    fn columns(&self) -> Range<usize> {
        self.direction * self.config.hidden..(self.direction + 1) * self.config.hidden
    }

    fn gate_columns(&self) -> Range<usize> {
        self.columns().start * self.config.cell.gates()..self.columns().end * self.config.cell.gates()
    }

    fn read(&self, states: Option<&[State<Reference>]>) -> Carried {
        let part = |matrix: Option<&Matrix<Reference>>| match matrix {
            Some(matrix) => matrix.view().slice(s![self.sequence, self.columns()]).to_owned(),
            None => Vector::zeros(self.config.hidden),
        };
        let cell = states.filter(|_| self.config.cell == Cell::Lstm).map(|states| &states[0].cell);
        Carried { h: part(states.map(|states| &states[0].hidden)), c: part(cell) }
    }

    fn write(&self, carried: &Carried, states: Option<&mut [State<Reference>]>) {
        let Some([state]) = states else { return };
        state.hidden.view_mut().slice_mut(s![self.sequence, self.columns()]).assign(&carried.h);
        if self.config.cell == Cell::Lstm {
            state.cell.view_mut().slice_mut(s![self.sequence, self.columns()]).assign(&carried.c);
        }
    }
}
