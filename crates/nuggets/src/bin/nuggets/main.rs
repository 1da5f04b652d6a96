//! The `nuggets` command. Results go to standard output, and progress to standard error.

mod analyse;
mod bench;
mod corpus;
mod detect;
mod device;
mod embed;
mod info;
mod progress;
mod score;
mod settings;
mod train;

use std::io;
use std::process::ExitCode;
use std::str::FromStr;

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Fast word and document vectors, recurrent kernels and event detection.
#[derive(Parser)]
#[command(name = "nuggets", version)]
#[allow(clippy::large_enum_variant, reason = "one value is made, once")]
enum Command {
    /// Show the device that the other commands would use
    Info(info::Args),
    /// Train word or document vectors
    #[command(subcommand)]
    Embed(embed::Command),
    /// Train an event detector
    Train(train::Args),
    /// Find events in text
    Detect(detect::Args),
    /// Score predicted events against labelled ones
    Score(score::Args),
    /// See how documents and event types relate
    #[command(subcommand)]
    Analyse(analyse::Command),
    /// Time a kernel
    #[command(subcommand)]
    Bench(bench::Command),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Info(args) => info::run(&args),
        Command::Embed(command) => embed::run(&command),
        Command::Train(args) => train::run(&args),
        Command::Detect(args) => detect::run(&args),
        Command::Score(args) => score::run(&args),
        Command::Analyse(command) => analyse::run(&command),
        Command::Bench(command) => bench::run(&command),
    };
    match result {
        Err(error) if !is_closed_pipe(&error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// A reader such as `head` that has seen enough is no failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// Parses a library's enum, and lists its names in the help.
fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}
