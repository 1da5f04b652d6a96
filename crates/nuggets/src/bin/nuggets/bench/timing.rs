//! Repeating a piece of work and summarising its times.

use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Result;
use nuggets::base::Ragged;
use nuggets::rnn::{Config, Split};
use nuggets::{Cpu, Device, base};
use serde_json::{Value, json};

const MIN_RUNS: usize = 5;

#[derive(serde::Serialize)]
pub struct Timing {
    pub median_ms: f64,
    /// The first and ninth deciles.
    pub p10_ms: f64,
    pub p90_ms: f64,
    pub runs: usize,
}

impl Timing {
    /// One JSON object: the fields of `case`, and these.
    pub fn with(&self, mut case: Value) -> Value {
        if let (Value::Object(fields), Value::Object(timing)) = (&mut case, json!(self)) {
            fields.extend(timing);
        }
        case
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { median_ms, p10_ms, p90_ms, runs } = self;
        write!(out, "{median_ms:.3} ms ({p10_ms:.3} to {p90_ms:.3}, {runs} runs)")
    }
}

/// A device with a stopwatch.
pub trait Clock: Device {
    /// Which of the kernels' forms runs.
    fn path(&self) -> String;

    /// The most GFLOP/s that the device can do, if it can measure that.
    fn peak(&self) -> Option<f64> {
        None
    }

    /// How a recurrent layer is divided between threads, and the share of them that this keeps busy.
    fn split(&self, _: Config, _: &Ragged) -> Option<(Split, f64)> {
        None
    }

    /// How long the device takes over `work`.
    fn time(&self, work: impl FnOnce() -> base::Result<()>) -> base::Result<Duration>;

    /// Runs `work` to its end, and has the device's profiler, if there is one, record it.
    fn profile(&self, work: impl FnOnce() -> base::Result<()>) -> base::Result<()> {
        work()
    }
}

impl Clock for Cpu {
    fn path(&self) -> String {
        format!("{}, {} threads", self.isa(), self.threads())
    }

    fn peak(&self) -> Option<f64> {
        Some(self.peak_gflops())
    }

    fn split(&self, config: Config, batch: &Ragged) -> Option<(Split, f64)> {
        let split = Split::of(self, config, batch);
        Some((split, split.balance(config, batch, self.threads())))
    }

    fn time(&self, work: impl FnOnce() -> base::Result<()>) -> base::Result<Duration> {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    }
}

#[cfg(feature = "cuda")]
impl Clock for nuggets::Cuda {
    fn path(&self) -> String {
        format!("cuda, {}", self.description().name)
    }

    fn time(&self, work: impl FnOnce() -> base::Result<()>) -> base::Result<Duration> {
        nuggets::cuda::Timer::new(self)?.time(work)
    }

    fn profile(&self, work: impl FnOnce() -> base::Result<()>) -> base::Result<()> {
        Self::profile(self, work)?
    }
}

/// Warms up for a fifth of `budget`, then runs `work` until the budget is spent.
pub fn measure(
    device: &impl Clock,
    budget: Duration,
    mut work: impl FnMut() -> base::Result<()> + Send,
) -> Result<Timing> {
    let mut repeat = |budget: Duration, min_runs| -> Result<Vec<f64>> {
        let (begun, mut times) = (Instant::now(), Vec::new());
        while times.len() < min_runs || begun.elapsed() < budget {
            times.push(device.time(&mut work)?.as_secs_f64() * 1e3);
        }
        Ok(times)
    };
    let mut times = device.enter(|| repeat(budget / 5, 1).and_then(|_| repeat(budget, MIN_RUNS)))?;
    times.sort_by(f64::total_cmp);
    let decile = |tenths: usize| times[times.len() * tenths / 10];
    Ok(Timing { median_ms: decile(5), p10_ms: decile(1), p90_ms: decile(9), runs: times.len() })
}
