use serde::{Deserialize, Serialize};

/// The recurrence. Gates are in PyTorch's order; `a` stands for `W x + b` and `u` for `U h + b'`.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Cell {
    /// `c' = σ(f) c + σ(i) tanh(g)` and `h' = σ(o) tanh(c')`, where `[i, f, g, o] = a + u`.
    Lstm,
    /// `h' = (1 - z) n + z h`, with the reset gate after the product, as in PyTorch and cuDNN: `n = tanh(aₙ + r uₙ)`.
    Gru,
    /// The GRU of Cho et al., with the reset gate before the product: `n = tanh(aₙ + Uₙ (r h) + b'ₙ)`.
    GruResetBefore,
}

impl Cell {
    /// How many blocks of `hidden` rows the weight matrices have.
    pub const fn gates(self) -> usize {
        match self {
            Self::Lstm => 4,
            Self::Gru | Self::GruResetBefore => 3,
        }
    }
}

/// The order in which sequences are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Directions {
    /// First token to last.
    Forward,
    /// Last token to first. The output for a token still stands in that token's row.
    Backward,
    /// Both, each with its own weights. Outputs and states hold the forward half first.
    Both,
}

impl Directions {
    /// One or two.
    pub const fn count(self) -> usize {
        if matches!(self, Self::Both) { 2 } else { 1 }
    }

    /// Whether the direction with this index reads from the last token.
    pub(crate) const fn is_reversed(self, direction: usize) -> bool {
        matches!(self, Self::Backward) || direction == 1
    }
}

/// The shape of an [`Rnn`](crate::Rnn).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    /// The recurrence.
    pub cell: Cell,
    /// Features of each input token.
    pub input: usize,
    /// Units of each direction.
    pub hidden: usize,
    /// Stacked layers, each reading the output of the one below.
    pub layers: usize,
    /// The order in which sequences are read.
    pub directions: Directions,
}

impl Config {
    /// One layer that reads forward.
    pub const fn new(cell: Cell, input: usize, hidden: usize) -> Self {
        Self { cell, input, hidden, layers: 1, directions: Directions::Forward }
    }

    /// Columns of the output and of each state.
    pub const fn output(&self) -> usize {
        self.directions.count() * self.hidden
    }

    /// Columns of a per-sequence bias: every gate of the first direction, then of the second.
    pub const fn bias_width(&self) -> usize {
        self.cell.gates() * self.output()
    }
}
