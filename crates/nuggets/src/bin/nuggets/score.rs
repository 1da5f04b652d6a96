//! `nuggets score`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use nuggets::text::{Document, score_exact, score_kbp};

use crate::corpus;

const EXAMPLES: &str = "\
Examples:
  nuggets detect model.safetensors test/ | nuggets score test/ -
  nuggets score gold.tbf found.jsonl --metric kbp --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The labelled documents: a file, a folder, an @list, CORPUS@IDS or -
    gold: PathBuf,
    /// The predictions, in any format
    predicted: PathBuf,
    /// What counts as a match
    #[arg(long, value_enum, default_value_t = Metric::Exact)]
    metric: Metric,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Metric {
    /// Only the exact span
    Exact,
    /// Partial credit for overlap, as in the TAC KBP scorer
    Kbp,
}

pub fn run(args: &Args) -> Result<()> {
    let gold = corpus::read_labels("gold", slice::from_ref(&args.gold))?;
    let mut predicted = corpus::read_labels("predicted", slice::from_ref(&args.predicted))?;
    if are_twins(&gold, &predicted) {
        eprintln!("note: the ids differ but the tokens do not, so documents are paired in order");
        predicted.iter_mut().zip(&gold).for_each(|(predicted, gold)| predicted.id.clone_from(&gold.id));
    }
    let report = match args.metric {
        Metric::Exact => score_exact(&gold, &predicted)?,
        Metric::Kbp => score_kbp(&gold, &predicted)?,
    };
    let text = if args.json { serde_json::to_string(&report)? } else { report.to_string() };
    Ok(writeln!(io::stdout(), "{text}")?)
}

/// Column files take their ids from their names, so `gold.conll` and `found.conll` share none.
fn are_twins(gold: &[Document], predicted: &[Document]) -> bool {
    let is_twin = |(gold, predicted): (&Document, &Document)| {
        gold.id != predicted.id && gold.text == predicted.text && !gold.given_sentences.is_empty()
    };
    gold.len() == predicted.len() && gold.iter().zip(predicted).all(is_twin)
}
