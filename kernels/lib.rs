//! The CUDA sources, as strings. They are compiled at run time, so building this workspace needs no CUDA toolkit.
//!
//! ```
//! use nuggets_kernels::{Program, SOURCES};
//!
//! let lstm = Program::new("rnn.cu").with("CELL", 0);
//! assert!(SOURCES.iter().any(|(file, text)| *file == lstm.file && text.contains("CELL")));
//! assert_eq!(lstm.to_string(), "rnn.cu CELL=0");
//! ```

use std::fmt;

macro_rules! sources {
    ($($file:literal),* $(,)?) => { &[$(($file, include_str!($file))),*] };
}

/// The name and text of every file.
pub const SOURCES: &[(&str, &str)] = sources![
    "common.cuh",
    "dense.cu",
    "device.cu",
    "ptx.cuh",
    "rnn.cu",
    "rnn_cells.cuh",
    "rnn_product.cuh",
    "rnn_step.cuh",
];

/// What the device itself launches: its check on opening, and the conversion to operands.
pub const DEVICE: Program = Program::new("device.cu");
/// Lookups, dropout, losses and Adam.
pub const DENSE: Program = Program::new("dense.cu");
/// The steps of an LSTM.
pub const LSTM: Program = Program::new("rnn.cu").with("CELL", 0);
/// The steps of a GRU.
pub const GRU: Program = Program::new("rnn.cu").with("CELL", 1);
/// The steps of a GRU whose reset gate comes before the product.
pub const GRU_RESET_BEFORE: Program = Program::new("rnn.cu").with("CELL", 2);

/// What the compile checks and the kernel report cover.
pub const PROGRAMS: &[Program] = &[DEVICE, DENSE, LSTM, GRU, GRU_RESET_BEFORE];

/// A `.cu` file and the constants that specialise it. The compiler adds `BF16`, as 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    /// A name in [`SOURCES`].
    pub file: &'static str,
    constants: [(&'static str, usize); 8],
    used: usize,
}

impl Program {
    /// A file with no constants.
    pub const fn new(file: &'static str) -> Self {
        Self { file, constants: [("", 0); 8], used: 0 }
    }

    /// Defines one more macro, of at most eight.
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
