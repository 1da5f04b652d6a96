//! A vector file, searched by cosine.

use std::path::Path;

use anyhow::{Result, ensure};
use ndarray::{Array2, ArrayView2, ArrayViewMut1, Axis, s};
use nuggets_text::{Vectors, Vocabulary};
use rayon::prelude::*;

/// The queries and the rows of one matrix product, whose result stays in the cache.
const BLOCK: [usize; 2] = [256, 512];

/// A row's id, and its cosine with a query.
pub type Neighbour = (u32, f32);

#[derive(clap::Args)]
pub struct Threads {
    /// CPU threads [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    /// Starts the threads that all searches use.
    pub fn start(&self) -> Result<()> {
        Ok(rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from)).build_global()?)
    }
}

/// Vectors of length 1. One that was zero stays so, and has a cosine of 0 with every other.
pub struct Space {
    pub keys: Vocabulary,
    pub rows: Array2<f32>,
}

impl Space {
    /// Reads a vector file, and says what it held.
    pub fn read(path: &Path) -> Result<Self> {
        let (Vectors { words, mut values }, summary) = Vectors::read_with_summary(path)?;
        eprintln!("{}: {summary}", path.display());
        ensure!(!words.is_empty(), "{}: the file has no vectors", path.display());
        values.rows_mut().into_iter().for_each(normalise);
        Ok(Self { keys: words, rows: values })
    }

    /// Makes `query` the direction of the sum of some rows, less some others.
    pub fn combine(&self, plus: &[u32], minus: &[u32], mut query: ArrayViewMut1<f32>) {
        query.fill(0.0);
        plus.iter().for_each(|&id| query += &self.rows.row(id as usize));
        minus.iter().for_each(|&id| query -= &self.rows.row(id as usize));
        normalise(query);
    }

    /// For each query, the `top` nearest of the first `rows` that are not `left_out` for it. Ties keep their order.
    pub fn nearest(
        &self,
        queries: ArrayView2<f32>,
        rows: usize,
        top: usize,
        left_out: impl Fn(usize, u32) -> bool + Sync,
    ) -> Vec<Vec<Neighbour>> {
        let (rows, mut found) = (self.rows.slice(s![..rows, ..]), vec![Vec::new(); queries.nrows()]);
        found.par_chunks_mut(BLOCK[0]).enumerate().for_each(|(batch, found)| {
            let first_query = batch * BLOCK[0];
            let queries = queries.slice(s![first_query..first_query + found.len(), ..]);
            let mut floors = vec![f32::NEG_INFINITY; found.len()];
            for (first_row, rows) in (0..).step_by(BLOCK[1]).zip(rows.axis_chunks_iter(Axis(0), BLOCK[1])) {
                for (query, cosines) in queries.dot(&rows.t()).outer_iter().enumerate() {
                    let (found, floor) = (&mut found[query], &mut floors[query]);
                    let near = (first_row..).zip(cosines.iter().copied()).filter(|&(_, cosine)| cosine > *floor);
                    found.extend(near.filter(|&(id, _)| !left_out(first_query + query, id)));
                    if found.len() / 2 >= top {
                        keep_nearest(found, top);
                        *floor = found[top - 1].1;
                    }
                }
            }
            found.iter_mut().for_each(|found| keep_nearest(found, top));
        });
        found
    }
}

fn keep_nearest(neighbours: &mut Vec<Neighbour>, top: usize) {
    neighbours.sort_by(|a, b| b.1.total_cmp(&a.1));
    neighbours.truncate(top);
    neighbours.shrink_to(top.saturating_mul(2));
}

/// The length is taken in f64, where no square of an f32 overflows or vanishes.
fn normalise(mut vector: ArrayViewMut1<f32>) {
    let length = vector.fold(0.0, |sum, &value| sum + f64::from(value).powi(2)).sqrt();
    if length > 0.0 {
        vector.mapv_inplace(|value| (f64::from(value) * length.recip()) as f32);
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::Random;

    use super::*;

    #[test]
    fn a_search_in_blocks_finds_what_sorting_does() {
        // Whole numbers make the products exact, with many ties.
        let draw = |seed, rows| Random::new(seed).uniform([rows, 3], 9.0).mapv(|value| value.round() as f32 + 0.5);
        let (space, queries) = (Space { keys: Vocabulary::default(), rows: draw(1, 1300) }, draw(2, 300));
        let left_out = |query: usize, id: u32| query % 7 == id as usize % 7;
        for top in [1, 5, 2000] {
            for (query, found) in space.nearest(queries.view(), 1200, top, left_out).into_iter().enumerate() {
                let all = (0..1200).zip(space.rows.dot(&queries.row(query)));
                let mut expected: Vec<_> = all.filter(|&(id, _)| !left_out(query, id)).collect();
                keep_nearest(&mut expected, top);
                assert_eq!(found, expected);
            }
        }
    }
}
