//! `nuggets embed score`.

use std::collections::HashMap;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use nuggets_text::Source;
use serde_json::json;

use super::space::{Space, Threads};
use super::{analogies, similarity};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("tests").required(true).multiple(true))]
pub struct Args {
    /// Vector files, with the most frequent words first
    #[arg(required = true)]
    vectors: Vec<PathBuf>,
    /// Files with four words a line, a is to b as c is to d, under headings that start with ": "
    #[arg(long, value_name = "FILE", num_args = 1.., group = "tests")]
    analogies: Vec<PathBuf>,
    /// Files with two words and a rating a line
    #[arg(long, value_name = "FILE", num_args = 1.., group = "tests")]
    similarity: Vec<PathBuf>,
    /// Know only so many of the first words
    #[arg(long, value_name = "N", default_value = "300000")]
    restrict_vocab: NonZero<usize>,
    /// Tell words apart that differ only in case
    #[arg(long)]
    case_sensitive: bool,
    /// Print a JSON object for each vector file and test, with the analogies of each section
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    threads: Threads,
}

pub fn run(args: &Args) -> Result<()> {
    args.threads.start()?;
    let questions = args.analogies.iter().map(|path| analogies::read(path)).collect::<Result<Vec<_>>>()?;
    let pairs = args.similarity.iter().map(|path| similarity::read(path)).collect::<Result<Vec<_>>>()?;
    let shown = |score: f64| if score.is_nan() { "undefined".into() } else { format!("{score:.4}") };
    for path in &args.vectors {
        let space = Space::read(path)?;
        let known = Known::new(&space, args);
        let print = |test: &Path, mut report: serde_json::Value, text: String| {
            let [vectors, test] = [path, test].map(Path::to_string_lossy);
            (report["vectors"], report["test"]) = (json!(vectors), json!(test));
            writeln!(
                io::stdout(),
                "{}",
                if args.json { report.to_string() } else { format!("{vectors}, {test}: {text}") }
            )
        };
        for (test, sections) in args.analogies.iter().zip(&questions) {
            let score = analogies::score(&known, sections);
            let text =
                format!("accuracy {} on {} of {} questions", shown(score.accuracy), score.known, score.questions);
            print(test, json!(score), text)?;
        }
        for (test, pairs) in args.similarity.iter().zip(&pairs) {
            let score = similarity::score(&known, pairs);
            let [spearman, pearson] = [score.spearman, score.pearson].map(shown);
            let text = format!("Spearman {spearman}, Pearson {pearson} on {} of {} pairs", score.known, score.pairs);
            print(test, json!(score), text)?;
        }
    }
    Ok(())
}

/// The words that a test may use.
pub struct Known<'a> {
    pub space: &'a Space,
    /// How many of the first rows count.
    pub rows: usize,
    case_sensitive: bool,
    ids: HashMap<String, u32>,
}

impl<'a> Known<'a> {
    fn new(space: &'a Space, &Args { restrict_vocab, case_sensitive, .. }: &Args) -> Self {
        let mut known =
            Self { space, rows: space.keys.len().min(restrict_vocab.get()), case_sensitive, ids: HashMap::new() };
        for (id, word) in (0..).zip(space.keys.words().take(known.rows)) {
            known.ids.entry(known.fold(word)).or_insert(id);
        }
        known
    }

    /// The row of a word's most frequent spelling.
    pub fn id(&self, word: &str) -> Option<u32> {
        self.ids.get(&self.fold(word)).copied()
    }

    fn fold(&self, word: &str) -> String {
        if self.case_sensitive { word.into() } else { word.to_uppercase() }
    }
}

/// Gives `take` each line that is neither blank nor a comment. Those that it refuses, as not `what`, are counted.
pub fn read_test(path: &Path, what: &str, mut take: impl FnMut(&str) -> bool) -> Result<()> {
    let (mut input, mut taken, mut refused) = (Source::new(path)?.open()?, 0, Vec::new());
    while let Some(line) = input.next_line()? {
        match line.trim_ascii() {
            line if line.is_empty() || line.starts_with('#') => {}
            line if take(line) => taken += 1,
            _ => refused.push(input.line_number()),
        }
    }
    ensure!(taken > 0, "{}: no line has {what}", path.display());
    if let Some(first) = refused.first() {
        eprintln!(
            "note: {}: lines skipped for lack of {what}: {}, such as line {first}",
            path.display(),
            refused.len()
        );
    }
    Ok(())
}
