//! `W x`, which does not depend on the recurrence.

use std::ops::Range;

use nuggets_core::Result;
use nuggets_simd::gemm::{Piece, Product, gathered};
use nuggets_simd::{Cpu, Grid, Rows, Simd};

use super::shard::{Job, Schedule};

const PHASE: &str = "input projection";

/// The projections of a step's rows.
#[derive(Clone, Copy)]
pub struct Projected<'a> {
    pub table: Rows<'a>,
    /// Each slot's row of the table.
    pub places: &'a [usize],
}

/// A shard's next few steps, projected just before they run so that they are still in the cache.
#[derive(Default)]
pub struct Chunk {
    product: Product,
    table: Grid,
    rows: Range<usize>,
    places: Vec<usize>,
}

impl Chunk {
    pub fn reserve<S: Simd>(&mut self, s: S, job: Job) -> Result<()> {
        let height = job.tokens.len().min(Piece::MAX_ROWS.max(job.group.sequences.len()));
        self.rows = 0..0;
        self.product.reserve(s, &job.team, [height, job.config.input], PHASE)?;
        self.table.resize(height, job.config.cell.gates() * job.width)
    }

    /// Steps must be asked for in order.
    #[inline(always)]
    pub fn step<'a, S: Simd>(
        &'a mut self,
        s: S,
        job: Job,
        tokens: Rows,
        distinct: Option<&'a Distinct>,
        step: usize,
    ) -> Projected<'a> {
        let (steps, rows) = (&job.group.steps, job.group.steps.range(step));
        self.places.clear();
        if let Some(distinct) = distinct {
            self.places.extend(job.tokens[rows].iter().map(|&token| distinct.places[token]));
            return Projected { table: distinct.tables[job.direction].all(), places: &self.places };
        }
        if rows.end > self.rows.end {
            let ends = (step + 1..steps.sequences()).map(|later| steps.range(later).end);
            let end = ends.take_while(|end| end - rows.start <= Piece::MAX_ROWS).last();
            self.rows = rows.start..end.unwrap_or(rows.end);
            let left = gathered(
                self.rows.len(),
                #[inline(always)]
                |row| tokens.row(job.tokens[rows.start + row]),
            );
            let (weights, table) = (job.weights().input.forward.all(), self.table.rows_mut(0..self.rows.len()));
            self.product.write(s, &job.team, &left, weights, None, table);
        }
        self.places.extend(rows.start - self.rows.start..rows.end - self.rows.start);
        Projected { table: self.table.all(), places: &self.places }
    }
}

/// The rows of a table that a batch looks up, each projected once.
#[derive(Default)]
pub struct Distinct {
    product: Product,
    /// For each direction, a row for each of `used`.
    tables: [Grid; 2],
    used: Vec<usize>,
    /// The place in `used` of each row of the table. Stale where `used` does not name the row at that place.
    row_places: Vec<usize>,
    /// The same for each token.
    places: Vec<usize>,
}

impl Distinct {
    pub fn project<S: Simd>(
        &mut self,
        s: S,
        cpu: &Cpu,
        schedule: &Schedule,
        table: Rows,
        looked_up: &[u32],
    ) -> Result<&Self> {
        let Self { product, tables, used, row_places, places } = self;
        row_places.resize(table.height(), 0);
        used.clear();
        places.clear();
        places.extend(looked_up.iter().map(|&row| row as usize).map(|row| {
            if used.get(row_places[row]) != Some(&row) {
                row_places[row] = used.len();
                used.push(row);
            }
            row_places[row]
        }));
        let left = gathered(
            used.len(),
            #[inline(always)]
            |place| table.row(used[place]),
        );
        product.reserve(s, cpu, [used.len(), table.width()], PHASE)?;
        for (projected, packed) in tables.iter_mut().zip(schedule.packed) {
            projected.resize(used.len(), schedule.config.cell.gates() * schedule.width)?;
            product.write(s, cpu, &left, packed.input.forward.all(), None, projected.all_mut());
        }
        drop(left);
        Ok(self)
    }
}
