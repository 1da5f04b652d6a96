//! Matrix products between two lists of scattered rows: hidden vectors and targets.
//!
//! A tile pairs up to four hidden vectors with up to six targets. It keeps one value for each pair in a register and
//! walks along the rows, so ten loads feed 24 multiply-adds, and a row may have any length.

use std::ops::Range;

use nuggets_simd::{LANES, SharedRow, Simd, Vector};

const TILE_WIDTH: usize = 6;

/// The targets of the coming windows. Tiles prefetch them a line at a time, since a burst would stall the arithmetic.
pub struct Lookahead<'a> {
    rows: &'a [SharedRow<'a>],
    next: usize,
    end: usize,
}

impl<'a> Lookahead<'a> {
    pub fn new(rows: &'a [SharedRow<'a>]) -> Self {
        Self { rows, next: 0, end: 0 }
    }

    /// Fetches what is left of the rows before `needed` at once, and lets the tiles go on as far as `end`.
    #[inline(always)]
    pub fn extend(&mut self, s: impl Simd, needed: usize, end: usize) {
        while self.next < needed {
            self.rows[self.next].prefetch(s);
            self.next += 1;
        }
        self.end = end.min(self.rows.len());
    }

    /// The next rows. When it is far enough ahead, it repeats the last.
    #[inline(always)]
    fn take<const N: usize>(&mut self, lines: usize) -> [SharedRow<'a>; N] {
        let mut taken = [SharedRow::default(); N];
        for row in &mut taken {
            self.next += usize::from(self.next < self.end);
            *row = self.rows[self.next - 1].part(0, lines);
        }
        taken
    }
}

/// Every pair of a hidden vector and a target. Values for the pairs are listed target by target.
#[derive(Clone, Copy)]
pub struct Pairs<'a, S> {
    pub s: S,
    pub hidden: &'a [SharedRow<'a>],
    pub targets: &'a [SharedRow<'a>],
}

/// Calls `tile.$method(..)` on each [`Tile`] of some pairs.
macro_rules! for_each_tile {
    ($pairs:ident, $($call:tt)+) => {{
        let mut left = 0;
        while left < $pairs.targets.len() {
            let mut top = 0;
            while top < $pairs.hidden.len() {
                let (height, width) = ($pairs.hidden.len() - top, $pairs.targets.len() - left);
                for_each_tile!(@height height, width, ($pairs, [top, left]) $($call)+);
                top += S::TILE_VECTORS;
            }
            left += TILE_WIDTH;
        }
    }};
    (@height $height:ident, $($rest:tt)+) => {
        match $height {
            4.. if const { S::TILE_VECTORS >= 4 } => for_each_tile!(@width 4, $($rest)+),
            3.. if const { S::TILE_VECTORS >= 3 } => for_each_tile!(@width 3, $($rest)+),
            2.. if const { S::TILE_VECTORS >= 2 } => for_each_tile!(@width 2, $($rest)+),
            _ => for_each_tile!(@width 1, $($rest)+),
        }
    };
    (@width $height:literal, $width:ident, $arguments:tt $($call:tt)+) => {
        match $width {
            6.. => Tile::<S, $height, 6>::new $arguments.$($call)+,
            5 => Tile::<S, $height, 5>::new $arguments.$($call)+,
            4 => Tile::<S, $height, 4>::new $arguments.$($call)+,
            3 => Tile::<S, $height, 3>::new $arguments.$($call)+,
            2 => Tile::<S, $height, 2>::new $arguments.$($call)+,
            _ => Tile::<S, $height, 1>::new $arguments.$($call)+,
        }
    };
}

impl<S: Simd> Pairs<'_, S> {
    /// Writes each pair's dot product, as a vector whose lanes are still to be summed, and takes the snapshots.
    #[inline(always)]
    pub fn dots(self, products: &mut [[f32; LANES]], snapshots: &mut [[f32; LANES]], lookahead: &mut Lookahead) {
        for_each_tile!(self, dots(products, snapshots, lookahead));
    }

    /// Adds each target, times its slope, to each hidden vector. A row that is listed twice gets both sums.
    #[inline(always)]
    pub fn descend_hidden(self, slopes: &[f32], lookahead: &mut Lookahead) {
        for_each_tile!(self, descend_hidden(slopes, lookahead));
    }

    /// Adds each snapshot, times its slope, to each target.
    #[inline(always)]
    pub fn descend_targets(self, slopes: &[f32], snapshots: &[[f32; LANES]], lookahead: &mut Lookahead) {
        for_each_tile!(self, descend_targets(slopes, snapshots, lookahead));
    }
}

/// Some of the pairs. All rows are cut to one length, so that the loops need no bounds checks.
///
/// Each loop prefetches as many rows as it has registers left for.
struct Tile<'a, S, const HEIGHT: usize, const WIDTH: usize> {
    s: S,
    lines: usize,
    hidden: &'a [SharedRow<'a>],
    targets: [SharedRow<'a>; WIDTH],
    /// Where the value of the first pair is, and how much further that of the next target.
    values: [usize; 2],
    /// Where its snapshots are. They lie line by line, so that one pointer reaches them all.
    snapshots: Range<usize>,
}

impl<'a, S: Simd, const HEIGHT: usize, const WIDTH: usize> Tile<'a, S, HEIGHT, WIDTH> {
    #[inline(always)]
    fn new(pairs: Pairs<'a, S>, [top, left]: [usize; 2]) -> Self {
        let lines = pairs.hidden[top].lines();
        Self {
            s: pairs.s,
            lines,
            hidden: &pairs.hidden[top..],
            targets: cut(&pairs.targets[left..], lines),
            values: [left * pairs.hidden.len() + top, pairs.hidden.len()],
            snapshots: top * lines..(top + HEIGHT) * lines,
        }
    }

    #[inline(always)]
    fn dots(self, products: &mut [[f32; LANES]], snapshots: &mut [[f32; LANES]], lookahead: &mut Lookahead) {
        let (s, hidden, coming) = (self.s, cut::<HEIGHT>(self.hidden, self.lines), lookahead.take::<1>(self.lines));
        let snapshots = &mut snapshots[self.snapshots.clone()].as_chunks_mut::<HEIGHT>().0[..self.lines];
        let mut sums = [[s.splat(0.0); HEIGHT]; WIDTH];
        for (line, snapshots) in (0..self.lines).zip(snapshots) {
            prefetch(s, coming, line);
            let hidden = column(s, &hidden, line);
            for (snapshot, hidden) in snapshots.iter_mut().zip(hidden) {
                *snapshot = hidden.to_array();
            }
            for (sums, target) in sums.iter_mut().zip(self.targets) {
                let target = target.load(s, line);
                for (sum, hidden) in sums.iter_mut().zip(hidden) {
                    *sum = target.mul_add(hidden, *sum);
                }
            }
        }
        for (across, sums) in sums.iter().enumerate() {
            for (product, sum) in products[place::<HEIGHT>(self.values, across)].iter_mut().zip(sums) {
                *product = sum.to_array();
            }
        }
    }

    #[inline(always)]
    fn descend_hidden(self, slopes: &[f32], lookahead: &mut Lookahead) {
        let coming = lookahead.take::<2>(self.lines);
        let (s, hidden, factors) = (self.s, cut::<HEIGHT>(self.hidden, self.lines), self.factors(slopes));
        for line in 0..self.lines {
            prefetch(s, coming, line);
            let targets = column(s, &self.targets, line);
            for (down, hidden) in hidden.iter().enumerate() {
                let mut sum = hidden.load(s, line);
                for (factors, target) in factors.iter().zip(targets) {
                    sum = factors[down].mul_add(target, sum);
                }
                hidden.store(line, sum);
            }
        }
    }

    #[inline(always)]
    fn descend_targets(self, slopes: &[f32], snapshots: &[[f32; LANES]], lookahead: &mut Lookahead) {
        let (s, factors, coming) = (self.s, self.factors(slopes), lookahead.take::<3>(self.lines));
        let snapshots = &snapshots[self.snapshots.clone()].as_chunks::<HEIGHT>().0[..self.lines];
        for (line, snapshots) in (0..self.lines).zip(snapshots) {
            prefetch(s, coming, line);
            let mut hidden = [s.splat(0.0); HEIGHT];
            for (hidden, snapshot) in hidden.iter_mut().zip(snapshots) {
                *hidden = s.load(snapshot);
            }
            for (target, factors) in self.targets.iter().zip(&factors) {
                let mut sum = target.load(s, line);
                for (factor, hidden) in factors.iter().zip(hidden) {
                    sum = factor.mul_add(hidden, sum);
                }
                target.store(line, sum);
            }
        }
    }

    #[inline(always)]
    fn factors(&self, slopes: &[f32]) -> [[Vector<S>; HEIGHT]; WIDTH] {
        let mut factors = [[self.s.splat(0.0); HEIGHT]; WIDTH];
        for (across, factors) in factors.iter_mut().enumerate() {
            for (factor, &slope) in factors.iter_mut().zip(&slopes[place::<HEIGHT>(self.values, across)]) {
                *factor = self.s.splat(slope);
            }
        }
        factors
    }
}

#[inline(always)]
fn prefetch<const N: usize>(s: impl Simd, rows: [SharedRow; N], line: usize) {
    for row in rows {
        row.prefetch_line(s, line);
    }
}

/// The run of `N` values at `index`, among runs that start at `first` and lie `stride` apart.
#[inline(always)]
fn place<const N: usize>([first, stride]: [usize; 2], index: usize) -> Range<usize> {
    first + index * stride..first + index * stride + N
}

/// The first `lines` of the first `N` rows.
#[inline(always)]
fn cut<'a, const N: usize>(rows: &[SharedRow<'a>], lines: usize) -> [SharedRow<'a>; N] {
    let mut cut = [SharedRow::default(); N];
    for (cut, row) in cut.iter_mut().zip(&rows[..N]) {
        *cut = row.part(0, lines);
    }
    cut
}

/// The same line of each row.
#[inline(always)]
fn column<S: Simd, const N: usize>(s: S, rows: &[SharedRow; N], line: usize) -> [Vector<S>; N] {
    let mut column = [s.splat(0.0); N];
    for (vector, row) in column.iter_mut().zip(rows) {
        *vector = row.load(s, line);
    }
    column
}
