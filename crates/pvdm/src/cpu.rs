//! PV-DM on the CPU.
//!
//! A window is skip-gram's step with a single hidden vector, so planning, prefetching and the copies of frequent rows
//! are skip-gram's. In inference a thread takes a whole document through all epochs, while its rows are in the cache.

use std::sync::OnceLock;

use nuggets_core::Result;
use nuggets_sgns::cpu::rows::{self, Row};
use nuggets_sgns::cpu::{Crew, HotRows, Step, Table, part_length};
use nuggets_sgns::{Chunk, Draws, Loss, Plan, Settings, Weights};
use nuggets_simd::{Cpu, SharedRows, Simd, dispatch};

use crate::{Context, Inference, ParagraphVectors};

impl ParagraphVectors for Cpu {
    fn train_documents(
        &self,
        weights: &mut Weights<Self>,
        documents: &mut Table,
        context: Context,
        chunk: Chunk,
        draws: Draws<Self>,
    ) -> Result<Loss> {
        let crew = Crew::new(self, chunk, draws);
        let job = Job { weights, documents: documents.rows(), context, settings: draws.settings };
        dispatch!(self, s => crew.run(s, #[inline(always)] || job.train(s, &crew)))
    }

    fn infer_documents(
        &self,
        weights: &Weights<Self>,
        documents: &mut Table,
        context: Context,
        chunk: Chunk,
        inference: &Inference<Self>,
    ) -> Result<()> {
        let job = Job { weights, documents: documents.rows(), context, settings: &inference.settings };
        let failure = OnceLock::new();
        dispatch!(self, s => self.for_each(s, chunk.documents.ranges().enumerate(), #[inline(always)] |(row, range)| {
            if let Err(error) = job.infer(s, row, &chunk.words[range], inference) {
                failure.get_or_init(|| error);
            }
        }));
        failure.into_inner().map_or(Ok(()), Err)
    }
}

/// What the threads of one call share.
struct Job<'a> {
    weights: &'a Weights<Cpu>,
    documents: &'a SharedRows,
    context: Context,
    settings: &'a Settings,
}

impl Job<'_> {
    /// One thread's share of a chunk.
    #[inline(always)]
    fn train<S: Simd>(&self, s: S, crew: &Crew) -> Result<Loss> {
        let inputs = HotRows::new(s, self.weights.inputs.rows(), crew.threads())?;
        let outputs = HotRows::new(s, self.weights.outputs.rows(), crew.threads())?;
        let (scratch, mut plan) = (self.scratch()?, Plan::default());
        let mut worker = Worker::new(s, self, &inputs, &outputs, &scratch)?;
        while crew.draw_next(&mut plan) {
            worker.run::<true>(&plan, 0);
        }
        inputs.finish();
        outputs.finish();
        Ok(worker.step.loss())
    }

    /// All epochs over the document in one `row`.
    #[inline(always)]
    fn infer<S: Simd>(&self, s: S, row: usize, words: &[u32], inference: &Inference<Cpu>) -> Result<()> {
        let inputs = HotRows::frozen(s, self.weights.inputs.rows())?;
        let outputs = HotRows::frozen(s, self.weights.outputs.rows())?;
        let (scratch, mut plan, part) = (self.scratch()?, Plan::default(), part_length(self.settings));
        let mut worker = Worker::new(s, self, &inputs, &outputs, &scratch)?;
        for draws in inference.epochs(words) {
            for start in (0..words.len()).step_by(part) {
                plan.draw_document(draws, words, start..words.len().min(start + part));
                worker.run::<false>(&plan, row);
            }
        }
        Ok(())
    }

    /// Room for the hidden vector, and for its step.
    fn scratch(&self) -> Result<SharedRows> {
        SharedRows::zeros(2, self.weights.outputs.rows().width())
    }
}

/// One thread's state.
struct Worker<'a, S: Simd> {
    s: S,
    job: &'a Job<'a>,
    inputs: &'a HotRows<'a, S>,
    outputs: &'a HotRows<'a, S>,
    /// The document's row, then those of the context.
    vectors: Vec<Row<'a>>,
    hidden: Row<'a>,
    hidden_step: Row<'a>,
    step: Step<'a, S>,
}

impl<'a, S: Simd> Worker<'a, S> {
    #[inline(always)]
    fn new(
        s: S,
        job: &'a Job,
        inputs: &'a HotRows<S>,
        outputs: &'a HotRows<S>,
        scratch: &'a SharedRows,
    ) -> Result<Self> {
        let (vectors, step) = (Vec::with_capacity(1 + 2 * job.settings.window), Step::new(s, job.settings, 1)?);
        Ok(Self { s, job, inputs, outputs, vectors, hidden: scratch.row(0), hidden_step: scratch.row(1), step })
    }

    /// Steps through a plan whose documents count from `first_row`. Only `TRAINING` moves more than their vectors.
    #[inline(always)]
    fn run<const TRAINING: bool>(&mut self, plan: &Plan, first_row: usize) {
        let Job { weights, documents, context, settings } = *self.job;
        let filler = weights.outputs.rows().height() as u32;
        for (index, window) in plan.windows().enumerate() {
            self.inputs.prefetch_context(plan, index, settings.window);
            self.vectors.clear();
            self.vectors.push(documents.row(first_row + window.document));
            for word in context.words(window, settings.window, filler) {
                self.vectors.push(self.inputs.row(word));
            }

            self.join();
            self.step.predict(&[self.hidden], window, self.outputs);
            self.outputs.prefetch_targets(plan, index);
            if TRAINING {
                rows::clear(self.s, self.hidden_step);
                self.step.descend_hidden(&[self.hidden_step]);
                self.step.descend_outputs(&[self.hidden]);
                self.spread();
            } else {
                // The document's part of the step comes first in both kinds of hidden vector.
                self.step.descend_hidden(&self.vectors[..1]);
            }
        }
    }

    /// Makes the hidden vector.
    #[inline(always)]
    fn join(&self) {
        let s = self.s;
        match self.job.context {
            Context::Mean => {
                let share = 1.0 / self.vectors.len() as f32;
                for (index, line) in self.hidden.iter().enumerate() {
                    // The document comes last, since it has to wait for the step before.
                    let mut sum = s.splat(0.0);
                    for vector in self.vectors.iter().rev() {
                        sum += vector[index].load(s);
                    }
                    line.store(sum * share);
                }
            }
            Context::Concatenate => {
                for (place, vector) in self.vectors.iter().enumerate() {
                    rows::copy(s, vector, &self.hidden[place * vector.len()..]);
                }
            }
        }
    }

    /// Hands each vector its part of the hidden vector's step: all of it in a mean, or its own slot.
    #[inline(always)]
    fn spread(&self) {
        let stride = if self.job.context == Context::Mean { 0 } else { self.job.documents.width() };
        for (place, vector) in self.vectors.iter().enumerate() {
            rows::add(self.s, &self.hidden_step[place * stride..], vector);
        }
    }
}
