//! `nuggets bench`.

mod embed;
mod gemm;
mod harness;
mod lengths;
mod model;
mod rnn;
mod timing;

use anyhow::Result;
use nuggets::Architecture;
use nuggets::base::Random;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Time an LSTM or GRU layer on a batch of any lengths
    Rnn(rnn::Args),
    /// Time skip-gram on a chunk of random text
    Sgns(embed::SgnsArgs),
    /// Time PV-DM training on a chunk of random text
    Pvdm(embed::PvdmArgs),
    /// Time the matrix product of a linear layer
    Gemm(gemm::Args),
    /// Time a step of DLRNN on random sentences
    Dlrnn(model::Args),
    /// Time a step of FBRNN on random sentences
    Fbrnn(model::Args),
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Rnn(args) => rnn::run(args),
        Command::Sgns(args) => embed::skip_gram(args),
        Command::Pvdm(args) => embed::paragraph_vectors(args),
        Command::Gemm(args) => gemm::run(args),
        Command::Dlrnn(args) => model::run(Architecture::Dlrnn, args),
        Command::Fbrnn(args) => model::run(Architecture::Fbrnn, args),
    }
}

/// One of `words` by Zipf's law: a rank whose logarithm is uniform has a chance in inverse proportion to it.
fn zipf(random: Random, words: u32) -> u32 {
    ((f64::from(words) + 1.0).powf(random.unit()) as u32).min(words) - 1
}
