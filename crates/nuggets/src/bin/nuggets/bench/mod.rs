//! `nuggets bench`.

mod embed;
mod rnn;
mod timing;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Time an LSTM or GRU layer on a batch of any lengths
    Rnn(rnn::Args),
    /// Time skip-gram on a chunk of random text
    Sgns(embed::SgnsArgs),
    /// Time PV-DM training on a chunk of random text
    Pvdm(embed::PvdmArgs),
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Rnn(args) => rnn::run(args),
        Command::Sgns(args) => embed::skip_gram(args),
        Command::Pvdm(args) => embed::paragraph_vectors(args),
    }
}
