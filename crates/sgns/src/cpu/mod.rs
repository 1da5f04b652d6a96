//! Skip-gram on the CPU, and the parts that PV-DM shares.
//!
//! A window is three small matrix products between its context rows and its target rows, which lie anywhere in two
//! large tables. So the cost is in fetching rows, and in cores taking them from each other. Windows are drawn ahead,
//! and their rows prefetched; a fetched row serves a whole tile of products; and each thread keeps its own copies of
//! the most frequent rows. Threads share the others without locks, as in Hogwild.

mod crew;
mod hot;
mod logistic;
pub mod rows;
mod step;
mod table;
mod tiles;

use nuggets_core::Result;
use nuggets_simd::{Cpu, SharedRows, Simd, dispatch};

pub use crew::{Crew, part_length};
pub use hot::HotRows;
pub use step::Step;
pub use table::Table;

use crate::{Chunk, Draws, Loss, Plan, Settings, SkipGram, Weights};

impl SkipGram for Cpu {
    fn skip_gram(&self, weights: &mut Weights<Self>, chunk: Chunk, draws: Draws<Self>) -> Result<Loss> {
        let crew = Crew::new(self, chunk, draws);
        dispatch!(self, s => crew.run(s, #[inline(always)] || work(s, &crew, weights, draws.settings)))
    }
}

/// One thread's share of a chunk.
#[inline(always)]
fn work<S: Simd>(s: S, crew: &Crew, weights: &Weights<Cpu>, settings: &Settings) -> Result<Loss> {
    let inputs = HotRows::new(s, weights.inputs.rows(), crew.threads())?;
    let outputs = HotRows::new(s, weights.outputs.rows(), crew.threads())?;
    // The step for the outputs needs the context rows as they were before their own.
    let snapshots = SharedRows::zeros(2 * settings.window, weights.inputs.rows().width())?;
    let snapshots: Vec<_> = (0..snapshots.height()).map(|row| snapshots.row(row)).collect();
    let mut context = Vec::with_capacity(snapshots.len());
    let (mut plan, mut step) = (Plan::default(), Step::new(s, settings, snapshots.len())?);

    while crew.draw_next(&mut plan) {
        for (index, window) in plan.windows().enumerate() {
            inputs.prefetch_context(&plan, index, settings.window);
            context.clear();
            for (word, snapshot) in window.context().zip(&snapshots) {
                let row = inputs.row(word);
                rows::copy(s, row, snapshot);
                context.push(row);
            }
            let hidden = &snapshots[..context.len()];
            step.predict(hidden, window, &outputs);
            outputs.prefetch_targets(&plan, index);
            step.descend_hidden(&context);
            step.descend_outputs(hidden);
        }
    }
    inputs.finish();
    outputs.finish();
    Ok(step.loss())
}
