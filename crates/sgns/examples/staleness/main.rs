//! A CPU model of what a GPU's stale updates do to skip-gram and to PV-DM with a mean.
//!
//! It reads a document a line from standard input, trains on all but the end of each, and prints the loss on the ends.

mod model;

use std::io;
use std::path::PathBuf;

use clap::Parser;
use ndarray::Array2;
use nuggets_core::{Precision, Ragged, Random};
use nuggets_sgns::{Chunk, Crowd, Draws, Hidden, Sampler, Settings};
use nuggets_simd::{Cpu, Simd, dispatch};
use nuggets_text::{Vectors, WordCounts};

use model::{DIM, Model};

/// One word in so many is held out.
const HELD_OUT: usize = 20;

#[derive(Parser)]
struct Args {
    /// The most warps that the GPU has room for; 1 is plain sequential training
    #[arg(long)]
    warps: usize,
    /// Scales the damping of frequent rows: 1 is the kernels', and 0 is none
    #[arg(long, default_value_t = 1.0)]
    damping: f32,
    /// Train PV-DM instead of skip-gram
    #[arg(long)]
    docs: bool,
    #[arg(long, default_value_t = 2)]
    epochs: usize,
    /// Write the word vectors here
    #[arg(long)]
    out: Option<PathBuf>,
}

fn main() -> anyhow::Result<()> {
    let (args, text, mut counts) = (Args::parse(), io::read_to_string(io::stdin())?, WordCounts::new());
    text.split_ascii_whitespace().for_each(|word| counts.add(word));
    let vocabulary = counts.to_vocabulary(5);
    let mut parts: [(Vec<u32>, Ragged); 2] = Default::default();
    for line in text.lines() {
        let ids: Vec<_> = line.split_ascii_whitespace().filter_map(|word| vocabulary.id(word)).collect();
        let (start, end) = ids.split_at(ids.len() - ids.len() / HELD_OUT);
        for ((words, documents), part) in parts.iter_mut().zip([start, end]) {
            words.extend(part);
            documents.push(part.len());
        }
    }
    let [training, held_out] = parts.each_ref().map(|(words, documents)| Chunk::new(words, documents));

    let (cpu, settings) = (Cpu::new(Precision::F32)?, Settings { epochs: args.epochs, ..Settings::default() });
    let sampler = Sampler::new(&cpu, vocabulary.counts(), &settings)?;
    let hidden = if args.docs { Hidden::Mean } else { Hidden::Each };
    let mut crowd = Crowd::new(&settings, hidden, vocabulary.len(), args.warps);
    crowd.pressure = crowd.pressure.map(|pressure| pressure * args.damping);
    let mut model = Model::new(vocabulary.len(), args.docs.then(|| training.documents.sequences()));
    let draws = |epoch| Draws::new(&sampler, &settings, Random::new(settings.seed), epoch, training.words.len() as u64);
    for epoch in 0..settings.epochs {
        dispatch!(cpu, s => s.vectorized(#[inline(always)] || model.run(training, draws(epoch), crowd)));
    }
    let loss = model.run(held_out, Draws { first_rate: 0.0, decay: 0.0, ..draws(settings.epochs) }, crowd);
    println!("{} words, {} distinct, {} warps: loss {loss:.4}", training.words.len(), vocabulary.len(), crowd.warps);

    if let Some(path) = args.out {
        let values = Array2::from_shape_vec([vocabulary.len(), DIM], model.inputs.into_flattened())?;
        Vectors { words: vocabulary, values }.write(path)?;
    }
    Ok(())
}
