//! The shapes in which the resident recurrent kernels exist. This mirrors the sizes in `rnn_resident.cuh`.

use std::fmt;
use std::str::FromStr;

use crate::Program;

/// A Hopper cluster has at most this many blocks, and `st.async` needs at least two.
pub const MAX_BLOCKS: usize = 16;
/// A cluster takes a divisor of this many sequences, so idle slots fill a batch up to a multiple of it.
pub const MAX_SEQUENCES: usize = 32;
const MAX_WARPS: usize = 16;
const MAX_SHARED_BYTES: usize = 227 << 10;
/// The depth of two tensor-core products.
const CHUNK: usize = 32;

/// How a cluster is made up. It reads and prints as `BLOCKSxWARPSxSEQUENCES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Blocks in a cluster.
    pub blocks: usize,
    /// Warps in a block.
    pub warps: usize,
    /// Sequences that a cluster takes.
    pub sequences: usize,
}

impl fmt::Display for Layout {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}x{}x{}", self.blocks, self.warps, self.sequences)
    }
}

impl FromStr for Layout {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split('x').map(str::parse).collect::<Vec<_>>()[..] {
            [Ok(blocks), Ok(warps), Ok(sequences)] => Ok(Self { blocks, warps, sequences }),
            _ => Err(format!("a layout is BLOCKSxWARPSxSEQUENCES, such as 5x8x8, not `{text}`")),
        }
    }
}

/// One pass of one recurrence.
#[derive(Clone, Copy, Debug)]
pub struct Recurrence {
    /// `CELL` in the kernels: 0 for an LSTM, 1 for a GRU, 2 for a GRU with its reset gate first.
    pub cell: usize,
    /// The units of a direction.
    pub hidden: usize,
    /// Whether this is the backward pass.
    pub backward: bool,
}

impl Recurrence {
    /// The columns of a gate: whole chunks of a product.
    pub fn padded(self) -> usize {
        self.hidden.next_multiple_of(CHUNK)
    }

    /// Every kernel whose weights fit in registers, less those with a warp that adds nothing.
    pub fn kernels(self) -> impl Iterator<Item = Resident> {
        let cluster_sizes = (2..=MAX_BLOCKS).filter(move |blocks| self.padded().is_multiple_of(8 * blocks));
        let layouts = cluster_sizes.flat_map(|blocks| {
            [8, 16, MAX_SEQUENCES]
                .into_iter()
                .flat_map(move |sequences| (1..=MAX_WARPS).map(move |warps| Layout { blocks, warps, sequences }))
        });
        layouts.map(move |layout| Resident { of: self, layout }).filter(|kernel| kernel.fits() && kernel.is_lean())
    }

    /// The gates of each product in a step.
    fn phases(self) -> &'static [usize] {
        [&[4][..], &[3], &[2, 1]][self.cell]
    }
}

/// A block's share of one product in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    /// The warps that have a part in it.
    pub warps: usize,
    /// The tiles of 16 rows that each of them has.
    pub tiles: usize,
    /// The depth, filled up to whole chunks.
    pub depth: usize,
}

/// A specialisation of `rnn_forward.cu` or `rnn_backward.cu`. They are for bf16, on sm_90.
#[derive(Clone, Copy, Debug)]
pub struct Resident {
    /// What it computes.
    pub of: Recurrence,
    /// How.
    pub layout: Layout,
}

impl Resident {
    /// The source and its constants.
    pub fn program(self) -> Program {
        Program::new(if self.of.backward { "rnn_backward.cu" } else { "rnn_forward.cu" })
            .with("CELL", self.of.cell)
            .with("PADDED", self.of.padded())
            .with("BLOCKS", self.layout.blocks)
            .with("BLOCK_WARPS", self.layout.warps)
            .with("SEQUENCES", self.layout.sequences)
            .with("SPAN", self.span())
            .with("WHOLE_SPANS", self.has_whole_spans().into())
            .with("SHARED_BYTES", self.shared_bytes())
    }

    /// The name of the kernel in that program.
    pub fn name(self) -> &'static str {
        if self.of.backward { "resident_backward" } else { "resident_forward" }
    }

    /// The hidden units that a block owns.
    pub fn units(self) -> usize {
        self.of.padded() / self.layout.blocks
    }

    /// The neighbouring units whose gate maths a thread does.
    pub fn span(self) -> usize {
        (self.layout.sequences * self.units()).div_ceil(32 * self.layout.warps).next_power_of_two().max(2)
    }

    /// The products of a step, each of which has an exchange of its own.
    pub fn products(self) -> impl Iterator<Item = Product> {
        self.of.phases().iter().map(move |gates| {
            let (own, all) = (gates * self.units(), self.of.padded());
            let (rows, depth) = if self.of.backward { (all, own) } else { (own, all) };
            let tiles = rows.div_ceil(16 * self.layout.warps);
            Product { warps: rows.div_ceil(16 * tiles), tiles, depth: depth.next_multiple_of(CHUNK) }
        })
    }

    /// What a block receives in an exchange: h in bf16, or the parts of dh in f32.
    pub fn message_bytes(self) -> usize {
        self.layout.sequences * self.of.padded() * if self.of.backward { 4 } else { 2 }
    }

    /// The size of `Shared`, which the kernels assert.
    pub fn shared_bytes(self) -> usize {
        let (Layout { blocks, warps, sequences }, phases) = (self.layout, self.of.phases());
        let per_thread = phases.iter().sum::<usize>() + usize::from(self.of.cell == 1) + usize::from(self.of.backward);
        let vectors = |depth: usize| sequences * ((depth / CHUNK) | 1) * CHUNK * 2;
        let sums = |rows: usize| sequences * (rows + 4) * 4;
        let (message, staged) = if self.of.backward {
            (blocks * sums(self.units()), 2 * vectors(self.products().map(|product| product.depth).sum()))
        } else {
            (vectors(self.of.padded()), sums(phases[0] * self.units()))
        };
        2 * (message + 8) + staged + per_thread * 32 * warps * self.span() * 4
    }

    /// The registers that a thread should have to spare, if it has enough. `just test-full` compiles the close cases.
    pub fn spare_registers(self) -> Option<usize> {
        // Each quarter of a multiprocessor has 512 for each lane.
        let limit = (512 / self.layout.warps.div_ceil(4) / 8 * 8).min(255);
        let weights: usize = self.products().map(|product| product.tiles * product.depth / 4).sum();
        let sums = 4 * self.products().map(|product| product.tiles).fold(0, usize::max);
        // All else, as found by compiling.
        let (fixed, per_unit, per_unaligned_unit) = match self.of.backward {
            false => (20, 12, 2),
            true => (if self.layout.sequences == 8 { 16 } else { 28 }, 17, 8),
        };
        let working = fixed + self.span() * (per_unit + if self.has_whole_spans() { 0 } else { per_unaligned_unit });
        // The compiler packs less tightly under a limit of its launch bounds than under that of the hardware.
        let slack = if limit < 255 { 16 } else { 0 };
        limit.checked_sub(weights + sums + working + slack)
    }

    fn has_whole_spans(self) -> bool {
        self.of.hidden.is_multiple_of(self.span())
    }

    fn fits(self) -> bool {
        self.span() <= 4 && self.spare_registers().is_some() && self.shared_bytes() <= MAX_SHARED_BYTES
    }

    /// Whether a block with one warp less would leave each more to do.
    fn is_lean(self) -> bool {
        let smaller = Self { layout: Layout { warps: self.layout.warps - 1, ..self.layout }, ..self };
        self.layout.warps == 1 || smaller.span() != self.span() || !smaller.products().eq(self.products())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_size_up_to_a_limit_has_kernels() {
        let fits = |cell, hidden| [false, true].map(|backward| Recurrence { cell, hidden, backward }.kernels().count());
        let limits = [0, 1, 2].map(|cell| (1..).take_while(|&hidden| !fits(cell, hidden).contains(&0)).count());
        assert_eq!(limits, [512, 512, 384]);
    }
}
