//! `nuggets embed nearest`.

use std::io::{self, BufWriter, Write};
use std::num::NonZero;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ndarray::{Array2, Axis};
use serde_json::json;

use super::space::{Neighbour, Space, Threads};

/// The most neighbours that are held before they are printed.
const MAX_HELD: usize = 1 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A vector file: word2vec binary or text, GloVe or fastText .vec, gzipped or not
    vectors: PathBuf,
    /// Words or document keys, whose directions are added
    #[arg(value_name = "KEY", required_unless_present = "each_of")]
    keys: Vec<String>,
    /// A key whose direction is subtracted; may be repeated
    #[arg(long, value_name = "KEY")]
    minus: Vec<String>,
    /// Search for each vector of this file instead, such as those of inferred documents
    #[arg(long, value_name = "FILE", conflicts_with_all = ["keys", "minus"])]
    each_of: Option<PathBuf>,
    /// How many to list
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZero<usize>,
    /// Print a JSON object for each search
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    threads: Threads,
}

pub fn run(args: &Args) -> Result<()> {
    args.threads.start()?;
    let (space, mut out) = (Space::read(&args.vectors)?, BufWriter::new(io::stdout().lock()));
    let (rows, dim) = space.rows.dim();
    let top = args.top.get().min(rows);
    if let Some(path) = &args.each_of {
        let queries = Space::read(path)?;
        let (mut keys, found) = (queries.keys.words(), queries.rows.ncols());
        ensure!(found == dim, "{} has {found} dimensions, but {} has {dim}", path.display(), args.vectors.display());
        for batch in queries.rows.axis_chunks_iter(Axis(0), MAX_HELD.div_ceil(top)) {
            for (neighbours, key) in space.nearest(batch, rows, top, |_, _| false).iter().zip(&mut keys) {
                print(&mut out, &space, Some(key), neighbours, args.json)?;
            }
        }
    } else {
        let id =
            |key: &String| space.keys.id(key).with_context(|| format!("{} has no {key:?}", args.vectors.display()));
        let [plus, minus] = [&args.keys, &args.minus].map(|keys| keys.iter().map(id).collect::<Result<Vec<_>>>());
        let (plus, minus, mut query) = (plus?, minus?, Array2::zeros([1, dim]));
        space.combine(&plus, &minus, query.row_mut(0));
        ensure!(query.iter().any(|&value| value != 0.0), "the vector to search for is zero, so nothing is nearest");
        let found = space.nearest(query.view(), rows, top, |_, id| plus.contains(&id) || minus.contains(&id));
        print(&mut out, &space, None, &found[0], args.json)?;
    }
    Ok(out.flush()?)
}

fn print(out: &mut impl Write, space: &Space, query: Option<&str>, found: &[Neighbour], json: bool) -> io::Result<()> {
    let mut found = found.iter().map(|&(id, cosine)| (space.keys.word(id), cosine));
    if json {
        let nearest: Vec<_> = found.map(|(key, cosine)| json!({ "key": key, "cosine": cosine })).collect();
        return writeln!(out, "{}", json!({ "query": query, "nearest": nearest }));
    }
    let cell = |key: &str| key.replace(char::is_control, " ") + "\t";
    found.try_for_each(|(key, cosine)| writeln!(out, "{}{}{cosine:.4}", query.map(cell).unwrap_or_default(), cell(key)))
}
