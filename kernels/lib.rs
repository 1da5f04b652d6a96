//! The CUDA sources, as strings. They are compiled at run time, so building this workspace needs no CUDA toolkit.
//!
//! ```
//! use nuggets_kernels::{Program, SOURCES};
//!
//! let lstm = Program::new("rnn.cu").with("CELL", 0);
//! assert!(SOURCES.iter().any(|(file, text)| *file == lstm.file && text.contains("CELL")));
//! assert_eq!(lstm.to_string(), "rnn.cu CELL=0");
//! ```

pub mod embed;
pub mod resident;

use std::fmt;

macro_rules! sources {
    ($($file:literal),* $(,)?) => { &[$(($file, include_str!($file))),*] };
}

/// The name and text of every file.
pub const SOURCES: &[(&str, &str)] = sources![
    "cluster.cuh",
    "common.cuh",
    "dense.cu",
    "device.cu",
    "embed_job.cuh",
    "embed_rows.cuh",
    "embed_step.cuh",
    "embed_windows.cuh",
    "primitives.cu",
    "ptx.cuh",
    "pvdm.cu",
    "rnn.cu",
    "rnn_backward.cu",
    "rnn_cells.cuh",
    "rnn_forward.cu",
    "rnn_layer.cuh",
    "rnn_product.cuh",
    "rnn_resident.cuh",
    "rnn_step.cuh",
    "rnn_value.cuh",
    "rnn_weights.cu",
    "sgns.cu",
];

/// What the device itself launches: its checks on opening, small uploads, and the conversion to operands.
pub const DEVICE: Program = Program::new("device.cu");
/// Lookups, dropout, losses and Adam.
pub const DENSE: Program = Program::new("dense.cu");
/// Each primitive on its own, for tests.
pub const PRIMITIVES: Program = Program::new("primitives.cu");
/// A launch for each step of an LSTM, a GRU, and a GRU whose reset gate comes before the product.
pub const RNN_STEPS: [Program; 3] = for_each_cell("rnn.cu");
/// Packing the weights of those cells, and unpacking their gradients.
pub const RNN_WEIGHTS: [Program; 3] = for_each_cell("rnn_weights.cu");

/// What the compile checks and the kernel report cover, besides the [`resident`] kernels.
pub const PROGRAMS: &[Program] = &[
    DEVICE,
    DENSE,
    PRIMITIVES,
    RNN_STEPS[0],
    RNN_STEPS[1],
    RNN_STEPS[2],
    RNN_WEIGHTS[0],
    RNN_WEIGHTS[1],
    RNN_WEIGHTS[2],
];

const fn for_each_cell(file: &'static str) -> [Program; 3] {
    let program = Program::new(file).with("SPAN", 1).with("WHOLE_SPANS", 1);
    [program.with("CELL", 0), program.with("CELL", 1), program.with("CELL", 2)]
}

/// A `.cu` file and the constants that specialise it. The compiler adds `BF16`, as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    /// A name in [`SOURCES`].
    pub file: &'static str,
    constants: [(&'static str, usize); 10],
    used: usize,
}

impl Program {
    /// A file with no constants.
    pub const fn new(file: &'static str) -> Self {
        Self { file, constants: [("", 0); 10], used: 0 }
    }

    /// Defines one more macro, of at most ten.
    #[must_use]
    pub const fn with(mut self, name: &'static str, value: usize) -> Self {
        self.constants[self.used] = (name, value);
        self.used += 1;
        self
    }

    /// The macros and their values.
    pub fn constants(&self) -> &[(&'static str, usize)] {
        &self.constants[..self.used]
    }
}

impl fmt::Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.file)?;
        self.constants().iter().try_for_each(|(name, value)| write!(out, " {name}={value}"))
    }
}
