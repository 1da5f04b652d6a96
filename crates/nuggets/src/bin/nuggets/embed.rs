//! `nuggets embed`: word and document vectors, from a corpus to a file, and what that file is good for.

mod analogies;
mod args;
mod corpus;
mod destination;
mod model_file;
mod nearest;
mod score;
mod similarity;
mod space;
mod spool;
mod train;

use anyhow::Result;

#[derive(clap::Subcommand)]
#[command(after_help = "\
Examples:
  nuggets embed words corpus.txt.gz --dim 200 --out words.bin
  nuggets embed nearest words.bin paris")]
pub enum Command {
    /// Train word vectors by skip-gram with negative sampling (word2vec)
    #[command(after_help = "\
Examples:
  nuggets embed words corpus.txt.gz --dim 200 --out words.bin
  xzcat corpus.xz | nuggets embed words - --window 10 --deterministic --out words.txt")]
    Words(args::Args),
    /// Train or infer document vectors by PV-DM (doc2vec)
    #[command(after_help = "\
Examples:
  nuggets embed docs corpus.txt.gz --out docs.bin --save docs.safetensors
  nuggets embed docs new.jsonl --infer docs.safetensors --epochs 20 --out new.bin")]
    Docs(args::DocsArgs),
    /// List the words or documents that are nearest by cosine
    #[command(after_help = "\
Examples:
  nuggets embed nearest words.bin paris
  nuggets embed nearest words.bin king woman --minus man --top 3
  nuggets embed nearest docs.bin --each-of new.bin --json")]
    Nearest(nearest::Args),
    /// Score word vectors on analogies and rated word pairs, as gensim does
    #[command(after_help = "\
Example:
  nuggets embed score words.bin --analogies questions-words.txt --similarity wordsim353.tsv simlex999.txt")]
    Score(score::Args),
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Words(args) => train::words(args),
        Command::Docs(args) => train::documents(args),
        Command::Nearest(args) => nearest::run(args),
        Command::Score(args) => score::run(args),
    }
}
