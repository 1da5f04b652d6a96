//! The embedding kernels, which are compiled for the sizes in use.

use crate::Program;

/// The floats in a `float4`. A vector is padded to a whole number of them.
pub const QUAD: usize = 4;

/// What the compile checks and the kernel report cover: usual sizes, and one too large for shared memory.
pub const PROGRAMS: &[Program] = &[
    skip_gram([128, 5, 5], false),
    skip_gram([300, 10, 15], false),
    skip_gram([300, 5, 5], true),
    paragraph_vectors([128, 5, 5], false),
    paragraph_vectors([1000, 8, 10], false),
    paragraph_vectors([100, 5, 5], true),
];

/// Skip-gram, with noise words for each pair or for each window.
pub const fn skip_gram(dim_window_negative: [usize; 3], per_pair: bool) -> Program {
    sized("sgns.cu", dim_window_negative, per_pair)
}

/// PV-DM, with a concatenation or a mean.
pub const fn paragraph_vectors(dim_window_negative: [usize; 3], concatenate: bool) -> Program {
    sized("pvdm.cu", dim_window_negative, false).with("CONCATENATE", concatenate as usize)
}

const fn sized(file: &'static str, [dim, window, negative]: [usize; 3], per_pair: bool) -> Program {
    Program::new(file)
        .with("QUADS", dim.div_ceil(QUAD))
        .with("WINDOW", window)
        .with("NEGATIVE", negative)
        .with("PER_PAIR", per_pair as usize)
}
