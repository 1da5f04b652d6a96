//! The structs that the kernels take by value. `kernels/rnn_layer.cuh` and `rnn_weights.cu` describe the fields.

use bytemuck::{Pod, Zeroable};
use nuggets_core::{Matrix, Parameter};
use nuggets_cuda::{Address, Argument, Cuda};

use super::Sizes;
use crate::layer::Weights;
use crate::{Cell, State};

/// `Layer` in the kernels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Memory {
    pub slots: Address,
    pub recurrent: Address,
    pub transposed: Address,
    pub biases: Address,
    pub gates: Address,
    pub hidden_before: Address,
    pub state_before: Address,
    pub candidate: Address,
    pub reset_hidden: Address,
    pub da: Address,
    pub du: Address,
    pub carry: Address,
    pub sequence_sums: Address,
    pub directions: i32,
    pub hidden: i32,
    pub padded: i32,
    pub reads_backward: i16,
    pub trains: i16,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Signals {
    pub tokens: Address,
    pub sequence_bias: Address,
    pub initial: [Address; 2],
    pub last: [Address; 2],
}

/// `h` and `c` of a layer's one state, each null if there is none.
pub fn state(cell: Cell, states: Option<&[State<Cuda>]>) -> [Address; 2] {
    let state = states.and_then(<[_]>::first);
    [state.map(|state| &state.hidden).raw(), state.filter(|_| cell == Cell::Lstm).map(|state| &state.cell).raw()]
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Parameters {
    matrices: [[Address; 4]; 2],
    inputs: usize,
    padded_inputs: usize,
    hidden: usize,
    padded: usize,
}

impl Parameters {
    /// Every direction's values or gradients, as `part` chooses.
    pub(super) fn new(sizes: Sizes, weights: &[Weights<Cuda>], part: fn(&Parameter<Cuda>) -> &Matrix<Cuda>) -> Self {
        let Sizes { inputs, padded_inputs, hidden, padded, .. } = sizes;
        let of = |w: &Weights<Cuda>| [&w.input, &w.hidden, &w.input_bias, &w.hidden_bias].map(|each| part(each).raw());
        let matrices = [0, 1].map(|direction| weights.get(direction).map(of).unwrap_or_default());
        Self { matrices, inputs, padded_inputs, hidden, padded }
    }
}
