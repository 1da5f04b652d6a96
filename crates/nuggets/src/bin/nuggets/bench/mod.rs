//! `nuggets bench`.

mod rnn;
mod timing;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Time an LSTM or GRU layer on a batch of any lengths
    Rnn(rnn::Args),
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Rnn(args) => rnn::run(args),
    }
}
