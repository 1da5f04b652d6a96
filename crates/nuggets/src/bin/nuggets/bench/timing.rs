//! Repeating a piece of work and summarising its times.

use std::time::{Duration, Instant};

use anyhow::Result;
use nuggets::Device;

const MIN_RUNS: usize = 5;

#[derive(serde::Serialize)]
pub struct Timing {
    pub median_ms: f64,
    /// The first and ninth deciles.
    pub p10_ms: f64,
    pub p90_ms: f64,
    pub runs: usize,
}

/// Warms up for a fifth of `budget`, then runs `work` until the budget is spent.
pub fn measure<D: Device>(device: &D, budget: Duration, mut work: impl FnMut() -> Result<()> + Send) -> Result<Timing> {
    let mut repeat = |budget: Duration, min_runs| -> Result<Vec<f64>> {
        let (begun, mut times) = (Instant::now(), Vec::new());
        while times.len() < min_runs || begun.elapsed() < budget {
            let start = Instant::now();
            work()?;
            device.synchronize()?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        Ok(times)
    };
    let mut times = device.enter(|| repeat(budget / 5, 1).and_then(|_| repeat(budget, MIN_RUNS)))?;
    times.sort_by(f64::total_cmp);
    let decile = |tenths: usize| times[times.len() * tenths / 10];
    Ok(Timing { median_ms: decile(5), p10_ms: decile(1), p90_ms: decile(9), runs: times.len() })
}
