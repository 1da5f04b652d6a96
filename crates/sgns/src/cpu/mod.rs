//! Skip-gram on the CPU, and the parts that PV-DM shares.
//!
//! A window is three small matrix products between its context rows and its target rows, which lie anywhere in two
//! large tables. So the cost is in fetching rows, and in cores taking them from each other. Windows are drawn ahead,
//! and their rows prefetched; a fetched row serves a whole tile of products; and each thread keeps its own copies of
//! the most frequent rows. Threads share the others without locks, as in Hogwild.

mod crew;
mod hot;
mod logistic;
mod step;
mod table;
mod tiles;

use nuggets_core::Result;
use nuggets_simd::{Cpu, dispatch};

pub use crew::{Crew, Part, Stepper, part_length};
pub use logistic::Logistic;
use step::Step;
pub use table::Table;

use crate::{Chunk, Draws, Hidden, Loss, SkipGram, Weights};

impl SkipGram for Cpu {
    fn skip_gram(&self, weights: &mut Weights<Self>, chunk: Chunk, draws: Draws<Self>) -> Result<Loss> {
        let crew = Crew::new(self, weights, Hidden::Each, chunk, draws)?;
        dispatch!(self, s => crew.run(s, #[inline(always)] || Step::new(s, draws.settings)))
    }
}
