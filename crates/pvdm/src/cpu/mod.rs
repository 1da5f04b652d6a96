//! PV-DM on the CPU.
//!
//! Planning and the copies of frequent rows are skip-gram's. A window has a single hidden vector, so no row serves more
//! than one product, and the cost is in moving rows. They pass one by one while a strip of the hidden vector stays in
//! registers: up to eight lines, which is all of it up to 128 dimensions. So the loops along a row are unrolled, and a
//! window may have any number of rows.

/// Calls `$receiver.$method::<LINES>(first line, ..)` on each strip of a vector of `$width` lines.
macro_rules! for_each_strip {
    ($width:expr, $receiver:ident.$method:ident($($argument:expr),*)) => {{
        // The short strip comes first, so that rows of one strip need no offsets.
        let (short, whole) = ($width % 8, $width / 8);
        match short {
            0 => {}
            1 => $receiver.$method::<1>(0, $($argument),*),
            2 => $receiver.$method::<2>(0, $($argument),*),
            3 => $receiver.$method::<3>(0, $($argument),*),
            4 => $receiver.$method::<4>(0, $($argument),*),
            5 => $receiver.$method::<5>(0, $($argument),*),
            6 => $receiver.$method::<6>(0, $($argument),*),
            _ => $receiver.$method::<7>(0, $($argument),*),
        }
        for strip in 0..whole {
            $receiver.$method::<8>(short + 8 * strip, $($argument),*);
        }
    }};
}

mod infer;
mod train;

use nuggets_core::{HostBuffer, Result};
use nuggets_sgns::cpu::{Crew, Table};
use nuggets_sgns::{Chunk, Draws, Entry, Loss, Settings, Weights};
use nuggets_simd::{Cpu, LANES, dispatch};

use crate::{Context, Inference, ParagraphVectors};
use infer::Inferrer;
use train::Step;

/// How many targets past a window's are prefetched. Steps are short, so it takes several to hide a trip to memory.
const TARGETS_AHEAD: usize = 24;
/// How many windows before it comes within reach a word's row is prefetched.
const WORDS_AHEAD: usize = 4;

impl ParagraphVectors for Cpu {
    fn train_documents(
        &self,
        weights: &mut Weights<Self>,
        documents: &mut Table,
        context: Context,
        chunk: Chunk,
        draws: Draws<Self>,
    ) -> Result<Loss> {
        let (crew, documents) = (Crew::new(self, weights, context.hidden(), chunk, draws)?, documents.share());
        let filler = (context == Context::Concatenate).then(|| crew.inputs().row(draws.sampler.words()));
        dispatch!(self, s => crew.run(s, #[inline(always)] || Step::new(s, draws.settings, documents, filler)))
    }

    fn infer_documents(
        &self,
        weights: &Weights<Self>,
        documents: &mut Table,
        context: Context,
        chunk: Chunk,
        inference: &Inference<Self>,
    ) -> Result<()> {
        let (width, threads) = (documents.width(), self.threads());
        let inferrers = (0..threads).map(|_| Inferrer::new(weights, context, inference));
        let mut inferrers = inferrers.collect::<Result<Vec<_>>>()?;
        let tasks = documents.lines_mut().chunks_mut(width).zip(chunk.documents.ranges());
        dispatch!(self, s => self.for_each_with(s, &mut inferrers, tasks, #[inline(always)] |inferrer, (row, range)| {
            inferrer.infer(s, &chunk.words[range], row);
        }));
        Ok(())
    }
}

/// The `targets` to prefetch during a window: at least as many as it has.
#[inline(always)]
fn coming_targets<'a, T>(targets: &'a [T], window: &Entry) -> &'a [T] {
    &targets[(window.targets.end + TARGETS_AHEAD).min(targets.len() - window.targets.len())..]
}

/// For each target of a window, in whole batches of 16: its label, its product with the hidden vector, and its slope.
struct Scores {
    labels: HostBuffer<f32>,
    products: HostBuffer<[f32; LANES]>,
    slopes: HostBuffer<f32>,
}

impl Scores {
    fn new(settings: &Settings) -> Result<Self> {
        let room = (1 + settings.negative).next_multiple_of(LANES);
        let mut labels = HostBuffer::zeros(room)?;
        labels[0] = 1.0;
        labels[1..=settings.negative].fill(-1.0);
        Ok(Self { labels, products: HostBuffer::zeros(room)?, slopes: HostBuffer::zeros(room)? })
    }
}
