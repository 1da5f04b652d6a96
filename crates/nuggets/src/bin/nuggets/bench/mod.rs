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
#[command(after_help = "Example:\n  nuggets bench rnn --cell gru --input 128 --hidden 77 --lengths 40x16 --pass infer")]
pub enum Command {
    /// Time an LSTM or GRU layer on a batch of any lengths
    Rnn(rnn::Args),
    /// Time skip-gram on a chunk of random text
    #[command(after_help = "Example:\n  nuggets bench sgns --dim 200 --negatives per-pair")]
    Sgns(embed::SgnsArgs),
    /// Time PV-DM training on a chunk of random text
    #[command(after_help = "Example:\n  nuggets bench pvdm --dim 100 --threads 1")]
    Pvdm(embed::PvdmArgs),
    /// Time the matrix product of a linear layer
    #[command(after_help = "Example:\n  nuggets bench gemm --rows 2500 --depth 300 --columns 1200")]
    Gemm(gemm::Args),
    /// Time a step of DLRNN on random sentences
    #[command(after_help = "Example:\n  nuggets bench dlrnn --paper --lengths 25x100 --pass train")]
    Dlrnn(model::Args),
    /// Time a step of FBRNN on random sentences
    #[command(after_help = "Example:\n  nuggets bench fbrnn --lengths 12,40x3 --pass infer --json")]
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
