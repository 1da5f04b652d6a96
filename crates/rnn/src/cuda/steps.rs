//! Runs the steps of a pass, by either route.

use nuggets_core::Result;
use nuggets_cuda::{Address, ByValue, Cuda, Grid};
use nuggets_kernels::RNN_STEPS;

use super::Sizes;
use super::arguments::{Memory, Signals};
use super::route::{Choice, Leg};
use super::slots::{Slot, running};

/// The sequences, and the units, that a block of a step takes.
const TILE: usize = 16;
/// The steps in a graph. With so few, batches of any lengths soon consist of graphs that have been built.
const GRAPH_STEPS: usize = 16;

/// All that the kernels of a pass are told.
pub struct Steps<'a> {
    pub leg: Leg,
    pub sizes: Sizes,
    pub sequences: usize,
    pub slots: &'a [Slot],
    pub memory: Memory,
    pub signals: Signals,
}

impl Steps<'_> {
    /// # Safety
    /// The memory must be sized for these slots, and each signal must be null or have its shape.
    pub unsafe fn run(&self, cuda: &Cuda, choice: &Choice) -> Result<()> {
        let (directions, arguments) = (self.sizes.directions, (ByValue(self.memory), ByValue(self.signals)));
        // SAFETY: the caller vouches for the arguments. No grid reaches past the slots, since idle ones fill them up.
        unsafe {
            if let Some(kernel) = choice.cheapest(self.slots, directions) {
                let clusters = self.sequences.div_ceil(kernel.layout.sequences) * directions;
                let grid = Grid::clusters(clusters, kernel.layout.blocks).threads(32 * kernel.layout.warps as u32);
                return cuda.launch(kernel.program(), kernel.name(), grid.shared(kernel.shared_bytes()), arguments);
            }
            let once = |name| cuda.launch(RNN_STEPS[self.sizes.cell], name, self.each_unit(self.sequences), arguments);
            let mut graphs = (0..self.longest()).step_by(GRAPH_STEPS);
            if self.leg == Leg::Forward {
                once("initial_state")?;
                return graphs.try_for_each(|first| self.run_graph(cuda, first));
            }
            graphs.rev().try_for_each(|first| self.run_graph(cuda, first))?;
            if self.signals.initial[0] != Address::NULL {
                once("initial_gradient")?;
            }
            once("sum_sequences")
        }
    }

    /// # Safety
    /// As for [`run`](Self::run).
    unsafe fn run_graph(&self, cuda: &Cuda, first: usize) -> Result<()> {
        let (end, is_forward) = (self.longest().min(first + GRAPH_STEPS), self.leg == Leg::Forward);
        let steps = (0..end - first).map(|turn| if is_forward { first + turn } else { end - 1 - turn });
        let (memory, signals, phases) = (ByValue(self.memory), ByValue(self.signals), self.sizes.phases);
        let series = steps.flat_map(|step| (0..phases).map(move |phase| (memory, signals, step as i32, phase)));
        let (name, grid) =
            (if is_forward { "forward" } else { "backward" }, self.each_unit(running(self.slots, first)));
        // SAFETY: the caller vouches for the arguments.
        unsafe { cuda.launch_series(RNN_STEPS[self.sizes.cell], name, grid, series) }
    }

    fn longest(&self) -> usize {
        self.slots.first().and_then(Slot::steps).unwrap_or(0)
    }

    /// A thread for each unit of each direction of the first slots.
    fn each_unit(&self, slots: usize) -> Grid {
        Grid::blocks([slots.div_ceil(TILE), self.sizes.padded / TILE, self.sizes.directions])
    }
}
