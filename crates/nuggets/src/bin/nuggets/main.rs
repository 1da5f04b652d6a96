//! The `nuggets` command. Results go to standard output, and progress to standard error.

/// Shadows the standard macro in every module below. That one panics if nobody reads standard error any more.
macro_rules! eprintln {
    ($($arguments:tt)*) => {
        drop(std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("{}\n", format_args!($($arguments)*))))
    };
}

mod analyse;
mod bench;
mod convert;
mod corpus;
mod detect;
mod device;
mod embed;
mod info;
mod outputs;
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
#[command(
    name = "nuggets",
    version,
    after_help = "\
Examples:
  nuggets embed words corpus.txt --out words.bin
  nuggets train --model dlrnn --vectors words.bin --train train/ --dev dev/ --out model.safetensors
  nuggets detect model.safetensors news/ --out events.html"
)]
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
    /// Rewrite a corpus in another format
    Convert(convert::Args),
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
        Command::Convert(args) => convert::run(&args),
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
    error.chain().any(|error| {
        let kind = match error.downcast_ref() {
            Some(nuggets::text::Error::Io { cause, .. }) => Some(cause.kind()),
            _ => error.downcast_ref().map(io::Error::kind),
        };
        kind == Some(io::ErrorKind::BrokenPipe)
    })
}

/// Parses a library's enum, and lists its names in the help.
fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_help_has_an_example_that_parses() {
        let mut commands = vec![Command::command()];
        while let Some(command) = commands.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            // An example may stand in a pipeline, and have a remark after it.
            let lines = help.lines().filter(|line| line.starts_with("  "));
            let parts = lines.filter_map(|line| line.trim().split("  ").next()).flat_map(|line| line.split(" | "));
            let examples: Vec<_> = parts.filter(|part| part.starts_with("nuggets ")).collect();
            assert!(!examples.is_empty(), "{} has no example", command.get_name());
            for example in examples {
                assert_eq!(Command::try_parse_from(example.split(' ')).err().map(|error| error.to_string()), None);
            }
            commands.extend(command.get_subcommands().cloned());
        }
    }
}
