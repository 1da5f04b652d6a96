//! What goes into and comes out of the two passes. Results are resized to fit.

use nuggets_core::{Device, Matrix, Ragged};
use nuggets_dense::Dropout;

/// One layer's state between tokens, or its gradient. Both matrices are `[sequences, directions × hidden]`.
pub struct State<D: Device> {
    /// `h`.
    pub hidden: Matrix<D>,
    /// `c`. Only an LSTM reads or writes it.
    pub cell: Matrix<D>,
}

impl<D: Device> Default for State<D> {
    fn default() -> Self {
        Self { hidden: Matrix::default(), cell: Matrix::default() }
    }
}

/// What a forward pass reads.
pub struct Input<'a, D: Device> {
    /// How the tokens divide into sequences.
    pub batch: &'a Ragged,
    /// `[tokens, input]`.
    pub tokens: &'a Matrix<D>,
    /// A starting state for each layer. Zeros by default.
    pub initial: Option<&'a [State<D>]>,
    /// `[sequences, directions × gates × hidden]`, added to the first layer's `W x + b` at every token. An input that
    /// is constant over a sequence is far cheaper given this way.
    pub sequence_bias: Option<&'a Matrix<D>>,
    /// Dropout between layers, with a key for each token.
    pub dropout: Option<Dropout<'a, D>>,
}

impl<'a, D: Device> Input<'a, D> {
    /// Tokens alone.
    pub fn new(batch: &'a Ragged, tokens: &'a Matrix<D>) -> Self {
        Self { batch, tokens, initial: None, sequence_bias: None, dropout: None }
    }
}

impl<D: Device> Clone for Input<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Device> Copy for Input<'_, D> {}

/// What a forward pass writes.
pub struct Output<'a, D: Device> {
    /// The top layer's `h` at each token: `[tokens, directions × hidden]`.
    pub tokens: &'a mut Matrix<D>,
    /// Each layer's state after its last token. For an empty sequence that is the initial state.
    pub last: Option<&'a mut [State<D>]>,
}

impl<'a, D: Device> Output<'a, D> {
    /// Tokens alone.
    pub fn new(tokens: &'a mut Matrix<D>) -> Self {
        Self { tokens, last: None }
    }
}

/// What a backward pass reads: the gradient of an [`Output`].
pub struct OutputGradient<'a, D: Device> {
    /// Of the tokens.
    pub tokens: &'a Matrix<D>,
    /// Of each layer's last state. Zeros by default.
    pub last: Option<&'a [State<D>]>,
}

impl<'a, D: Device> OutputGradient<'a, D> {
    /// Tokens alone.
    pub fn new(tokens: &'a Matrix<D>) -> Self {
        Self { tokens, last: None }
    }
}

/// What a backward pass writes, besides the parameters' gradients: the gradient of an [`Input`].
pub struct InputGradient<'a, D: Device> {
    /// Of the tokens.
    pub tokens: &'a mut Matrix<D>,
    /// Of each layer's initial state.
    pub initial: Option<&'a mut [State<D>]>,
    /// Of the per-sequence bias.
    pub sequence_bias: Option<&'a mut Matrix<D>>,
}

impl<'a, D: Device> InputGradient<'a, D> {
    /// Tokens alone.
    pub fn new(tokens: &'a mut Matrix<D>) -> Self {
        Self { tokens, initial: None, sequence_bias: None }
    }
}
