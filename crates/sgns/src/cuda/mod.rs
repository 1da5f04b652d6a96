//! Skip-gram on CUDA, and the parts that PV-DM shares: launches of `kernels/sgns.cu`.
//!
//! The host uploads a chunk's words and a list of pieces. Subsampling, windows and noise words are drawn on the GPU.

#![allow(unsafe_code)]

mod arguments;
mod launch;
mod loads;
mod table;

use nuggets_core::Result;
use nuggets_cuda::Cuda;
use nuggets_kernels::embed;

pub use arguments::{Job, RawDraws};
pub use launch::{Kernel, Launch, Room};
pub use table::Table;

use crate::{Chunk, Draws, Hidden, Loss, Negatives, Settings, SkipGram, Weights};

impl SkipGram for Cuda {
    fn skip_gram(&self, weights: &mut Weights<Self>, chunk: Chunk, draws: Draws<Self>) -> Result<Loss> {
        let Draws { sampler, settings: settings @ &Settings { dim, window, negative, negatives, .. }, .. } = draws;
        let program = embed::skip_gram([dim, window, negative], negatives == Negatives::PerPair);
        let launch = Launch { program, kernel: Kernel::Train, hidden: Hidden::Each, weights, sampler, settings };
        launch.run(self, chunk, |grid, job, skipped| {
            // SAFETY: the job is checked against the sizes that the program has.
            unsafe { self.launch(program, "train", grid, (job, RawDraws::of(draws.skip(skipped)))) }
        })
    }
}
