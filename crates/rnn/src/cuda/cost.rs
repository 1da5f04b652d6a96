//! The cost model that picks a layout, in clock cycles of a Hopper multiprocessor.
//!
//! Its constants are assumptions, and none has been measured. It only ranks layouts, and `nuggets bench rnn --sweep`
//! shows how well.

use nuggets_kernels::resident::{Product, Resident};

use super::slots::Slot;

/// Between the starts of two `mma` on one of the four tensor cores, and from the start of one to its end.
const MMA_INTERVAL: usize = 7;
const MMA_LATENCY: usize = 32;
/// A multiprocessor's bytes a cycle: from its shared memory, from the rest of its cluster, and from L2.
const SHARED_BANDWIDTH: usize = 128;
const CLUSTER_BANDWIDTH: usize = 32;
const L2_BANDWIDTH: usize = 48;
/// The latencies that no layout changes in an exchange: the remote store, two barriers, shuffles and the gate maths.
const FIXED_LATENCY: usize = 600;
/// For a warp to issue the gate maths, loads and stores of one unit in each lane.
const GATE_MATHS: usize = 60;
/// To start a cluster, before it loads its weights.
const CLUSTER_START: usize = 2000;

/// What a resident kernel costs on a GPU.
#[derive(Clone, Copy)]
pub struct Cost {
    pub kernel: Resident,
    /// The clusters that run at once.
    seats: usize,
    start: usize,
    step: usize,
}

impl Cost {
    /// `None` if no cluster of this size fits.
    pub fn of(kernel: Resident, seats: usize) -> Option<Self> {
        let (groups, warps) = (kernel.layout.sequences / 8, kernel.layout.warps);
        let product = |Product { warps, tiles, depth }| {
            let mmas = tiles * depth / 16;
            let chains = if tiles <= 2 { 2 * tiles } else { tiles };
            let issue = warps.div_ceil(4) * mmas * MMA_INTERVAL;
            // Every warp reads all of 8 sequences' vectors.
            let reading = warps * 8 * depth * 2 / SHARED_BANDWIDTH;
            groups * issue.max(reading).max(mmas / chains * MMA_LATENCY)
        };
        let exchange = FIXED_LATENCY + kernel.message_bytes() / CLUSTER_BANDWIDTH;
        let gates = warps.div_ceil(4) * kernel.span() * GATE_MATHS;
        let weight_bytes: usize = kernel.products().map(|each| each.warps * each.tiles * 16 * each.depth * 2).sum();
        (seats > 0).then(|| Self {
            kernel,
            seats,
            start: CLUSTER_START + weight_bytes / L2_BANDWIDTH,
            step: kernel.products().map(|each| product(each) + exchange).sum::<usize>() + gates,
        })
    }

    /// For a batch. Clusters start longest first, each as soon as a seat is free.
    pub fn cycles(&self, slots: &[Slot], directions: usize) -> usize {
        let longest = slots.iter().step_by(self.kernel.layout.sequences).filter_map(Slot::steps);
        let clusters = longest.flat_map(|steps| std::iter::repeat_n(self.start + steps * self.step, directions));
        // Of the first `k × seats + 1` clusters, some seat takes `k + 1`.
        let crowded = clusters.clone().step_by(self.seats).zip(1..).map(|(cycles, turns)| cycles * turns);
        crowded.fold(clusters.sum::<usize>() / self.seats, usize::max)
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::Ragged;
    use nuggets_kernels::resident::Recurrence;

    use super::super::slots::arrange;
    use super::*;

    fn cycles(seats: usize, lengths: impl IntoIterator<Item = usize>) -> usize {
        let of = Recurrence { cell: 0, hidden: 300, backward: false };
        let cost = Cost::of(Resident { of, layout: "5x8x8".parse().unwrap() }, seats).unwrap();
        let mut slots = Vec::new();
        arrange(&Ragged::new(lengths), &mut slots);
        cost.cycles(&slots, 2)
    }

    #[test]
    fn a_second_wave_costs_only_if_its_sequences_are_long() {
        // A hundred sequences make 26 clusters.
        let one_wave = cycles(26, [25; 100]);
        assert_eq!(cycles(26, [25]), one_wave);
        assert_eq!(cycles(24, [25; 100]), 2 * one_wave);
        assert_eq!(cycles(24, (1..=100).map(|index| index / 4)), one_wave);
        assert_eq!(cycles(24, []), 0);
    }
}
