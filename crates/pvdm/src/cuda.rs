//! PV-DM on CUDA: launches of `kernels/pvdm.cu`.

#![allow(unsafe_code)]

use nuggets_core::{Array, Result, require};
use nuggets_cuda::{Address, Cuda};
use nuggets_kernels::embed;
use nuggets_sgns::cuda::{Kernel, Launch, RawDraws, Table};
use nuggets_sgns::{Chunk, Draws, Loss, Sampler, Settings, Weights};

use crate::{Context, Inference, ParagraphVectors};

impl ParagraphVectors for Cuda {
    fn train_documents(
        &self,
        weights: &mut Weights<Self>,
        documents: &mut Table,
        context: Context,
        chunk: Chunk,
        draws: Draws<Self>,
    ) -> Result<Loss> {
        let launch = prepare(Kernel::Train, weights, context, draws.sampler, draws.settings);
        let vectors = rows(documents, chunk.first_document, chunk, draws.settings)?;
        launch.run(self, chunk, |grid, job, skipped| {
            // SAFETY: the job is checked against the sizes that the program has, and each document has a row.
            unsafe { self.launch(launch.program, "train", grid, (job, RawDraws::of(draws.skip(skipped)), vectors)) }
        })
    }

    fn infer_documents(
        &self,
        weights: &Weights<Self>,
        documents: &mut Table,
        context: Context,
        chunk: Chunk,
        inference: &Inference<Self>,
    ) -> Result<()> {
        let Inference { sampler, settings } = inference;
        let launch = prepare(Kernel::Infer, weights, context, sampler, settings);
        let (vectors, mut streams) = (rows(documents, 0, chunk, settings)?, Array::default());
        let roots = chunk.documents.ranges().map(|range| inference.stream(&chunk.words[range]).bits());
        streams.assign_column(self, &roots.collect::<Vec<_>>())?;
        let queue = |grid, job, _| {
            let arguments = (job, &streams, settings.alpha, settings.fall_per_epoch(), settings.epochs, vectors);
            // SAFETY: as in training, and each document has a stream.
            unsafe { self.launch(launch.program, "infer", grid, arguments) }
        };
        launch.run(self, chunk, queue).map(drop)
    }
}

fn prepare<'a>(
    kernel: Kernel,
    weights: &'a Weights<Cuda>,
    context: Context,
    sampler: &'a Sampler<Cuda>,
    settings: &'a Settings,
) -> Launch<'a> {
    let concatenate = context == Context::Concatenate;
    let program = embed::paragraph_vectors([settings.dim, settings.window, settings.negative], concatenate);
    Launch { program, kernel, hidden: context.hidden(), weights, sampler, settings }
}

/// The address of row `first`, if a row for each document of the chunk starts there.
fn rows(documents: &Table, first: usize, chunk: Chunk, settings: &Settings) -> Result<Address> {
    let (needed, rows) = (first.saturating_add(chunk.documents.sequences()), documents.rows());
    require!(needed <= rows, "the table of documents has {rows} rows, but {needed} are needed");
    documents.address("the table of documents", [rows, 1, settings.dim], first)
}
