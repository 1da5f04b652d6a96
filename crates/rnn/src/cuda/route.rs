//! Which kernels run a pass: the cheapest by the cost model, unless the user says otherwise.

use std::str::FromStr;
use std::{env, fmt};

use nuggets_core::{Error, Precision, Ragged, Result};
use nuggets_cuda::Cuda;
use nuggets_kernels::resident::{Layout, Recurrence, Resident};

use super::Sizes;
use super::cost::Cost;
use super::slots::{self, Slot};
use crate::Rnn;

/// The kernels that run the steps of a pass on a GPU. It reads and prints as `steps`, or as a layout such as `5x8x8`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// A launch for each step, replayed from graphs. This serves every size, precision and GPU.
    Steps,
    /// One launch, in clusters that keep the recurrent weights in registers. This needs Hopper and bf16.
    Resident(Layout),
}

impl fmt::Display for Route {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Steps => out.pad("steps"),
            Self::Resident(layout) => out.pad(&layout.to_string()),
        }
    }
}

impl FromStr for Route {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "steps" { Ok(Self::Steps) } else { text.parse().map(Self::Resident) }
    }
}

/// One of the two passes over the steps. Each takes a route of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Leg {
    /// Computes the output. `NUGGETS_RNN_FORWARD` sets its route for a whole process.
    Forward,
    /// Computes the gradients. `NUGGETS_RNN_BACKWARD` sets its route for a whole process.
    Backward,
}

impl Rnn<Cuda> {
    /// Every route that a pass can take on this GPU. The first is the one that the cost model picks for `batch`.
    pub fn routes(&self, cuda: &Cuda, leg: Leg, batch: &Ragged) -> Vec<Route> {
        let (sizes, mut order) = (Sizes::of(self.config()), Vec::new());
        slots::arrange(batch, &mut order);
        let mut costs = candidates(cuda, sizes, leg);
        costs.sort_by_key(|cost| cost.cycles(&order, sizes.directions));
        costs.iter().map(|cost| Route::Resident(cost.kernel.layout)).chain([Route::Steps]).collect()
    }

    /// Makes a pass take one of its [`routes`](Self::routes) from now on, or with `None` the cheapest for each batch.
    pub fn set_route(&mut self, cuda: &Cuda, leg: Leg, route: Option<Route>) -> Result<()> {
        let choice = Choice::new(cuda, Sizes::of(self.config()), leg, route)?;
        self.layers.iter_mut().for_each(|layer| layer.workspace.choices[leg as usize] = Some(choice.clone()));
        Ok(())
    }
}

/// The resident kernels among which a pass chooses. With none, it takes the steps.
#[derive(Clone)]
pub struct Choice(Vec<Cost>);

impl Choice {
    /// Honours the pass's environment variable.
    pub fn by_default(cuda: &Cuda, sizes: Sizes, leg: Leg) -> Result<Self> {
        let name = if leg == Leg::Forward { "NUGGETS_RNN_FORWARD" } else { "NUGGETS_RNN_BACKWARD" };
        let route = env::var(name).ok().filter(|text| !text.is_empty()).map(|text| text.parse()).transpose();
        Self::new(
            cuda,
            sizes,
            leg,
            route.map_err(|cause| Error::Invalid(format!("{name} is not `steps`, and {cause}")))?,
        )
    }

    fn new(cuda: &Cuda, sizes: Sizes, leg: Leg, route: Option<Route>) -> Result<Self> {
        let all = candidates(cuda, sizes, leg);
        match route {
            Some(Route::Steps) => Ok(Self(Vec::new())),
            Some(Route::Resident(layout)) => {
                let found = all.iter().find(|cost| cost.kernel.layout == layout).ok_or_else(|| {
                    let legal: String = all.iter().map(|cost| format!(" {}", cost.kernel.layout)).collect();
                    Error::Invalid(format!(
                        "the {leg} pass has no layout {layout} for {} units in {} on this GPU; it can take: steps{legal}",
                        sizes.hidden,
                        cuda.precision()
                    ))
                });
                Ok(Self(vec![*found?]))
            }
            None => Ok(Self(all)),
        }
    }

    pub fn cheapest(&self, slots: &[Slot], directions: usize) -> Option<Resident> {
        self.0.iter().min_by_key(|cost| cost.cycles(slots, directions)).map(|cost| cost.kernel)
    }
}

fn candidates(cuda: &Cuda, sizes: Sizes, leg: Leg) -> Vec<Cost> {
    let recurrence = Recurrence { cell: sizes.cell, hidden: sizes.hidden, backward: leg == Leg::Backward };
    let kernels = recurrence.kernels().filter(|_| cuda.precision() == Precision::Bf16);
    kernels.filter_map(|kernel| Cost::of(kernel, cuda.cluster_seats(kernel.layout.blocks))).collect()
}
