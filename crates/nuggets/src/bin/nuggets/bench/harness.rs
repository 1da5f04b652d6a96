//! What every benchmark shares: its flags, the check of its answer, and its report.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use nuggets::Precision;
use nuggets::base::{self, check};
use nuggets::text::Output;
use nuggets_simd::trace::{self, Phase};
use serde_json::{Value, json};

use super::timing::{Clock, measure};
use crate::device::DeviceArgs;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Harness {
    /// How long to measure for
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    seconds: f64,
    /// Warm up, then run once with the profiler on and no clock, for `ncu --profile-from-start off`
    #[arg(long, conflicts_with_all = ["seconds", "trace"])]
    once: bool,
    /// Write the CPU's phases of one run as a Chrome trace
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The seed of the random weights and inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Print a JSON object for each case
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub device: DeviceArgs,
}

/// What one run does.
pub struct Work {
    /// The case, as a JSON object.
    pub case: Value,
    /// What starts the line of text.
    pub label: String,
    /// How many of what it processes, such as tokens.
    pub amount: (usize, &'static str),
    /// Useful floating-point operations, where they can be counted.
    pub flop: Option<f64>,
}

/// The error of an answer against the reference's. Fails if it is more than rounding explains.
pub fn checked(precision: Precision, expected: &[f64], found: impl IntoIterator<Item = f64>) -> Result<f64> {
    let error = check::max_error(expected.iter().copied(), found);
    ensure!(
        error < if precision == Precision::F32 { 1e-4 } else { 4e-2 },
        "the answer is wrong: it is off by {error:e}"
    );
    Ok(error)
}

impl Harness {
    /// Times `run` and prints the result.
    pub fn report(
        &self,
        device: &impl Clock,
        work: Work,
        mut run: impl FnMut() -> base::Result<()> + Send,
    ) -> Result<()> {
        let Work { case: mut report, label: mut text, amount: (count, unit), flop } = work;
        (report[unit], report["path"]) = (count.into(), device.path().into());
        if self.once {
            run()?;
            device.profile(run)?;
            return self.print(&report, &(text + "ran once, untimed"));
        }

        let trace_file = self.trace.as_ref().map(Output::create).transpose()?;
        let timing = measure(device, Duration::try_from_secs_f64(self.seconds)?, &mut run)?;
        let rate = count as f64 * 1e3 / timing.median_ms;
        report[format!("{unit}_per_second")] = rate.into();
        text += &format!("{timing}  {rate:.0} {unit}/s");
        if let Some(gflops) = flop.map(|flop| flop / timing.median_ms / 1e6) {
            report["gflops"] = gflops.into();
            text += &format!("  {gflops:.0} GFLOP/s");
            if let Some(peak) = device.enter(|| device.peak()) {
                (report["peak_gflops"], report["share_of_peak"]) = (peak.into(), (gflops / peak).into());
                text += &format!(", {:.0}% of the peak of {peak:.0}", 100.0 * gflops / peak);
            }
        }

        let (ran, phases) = device.enter(|| trace::record(run));
        ran?;
        let mut totals = BTreeMap::<_, f64>::new();
        phases.iter().for_each(|phase| *totals.entry(phase.name).or_default() += phase.duration.as_secs_f64() * 1e3);
        text.extend(totals.iter().map(|(name, ms)| format!("\n  {name:18} {ms:9.3} thread-ms")));
        report["phases_thread_ms"] = json!(totals);
        if let Some(mut file) = trace_file {
            writeln!(file, "{}", chrome_trace(&phases))?;
            file.commit()?;
        }
        self.print(&timing.with(report), &text)
    }

    fn print(&self, report: &Value, text: &str) -> Result<()> {
        Ok(if self.json { writeln!(io::stdout(), "{report}") } else { writeln!(io::stdout(), "{text}") }?)
    }
}

fn chrome_trace(phases: &[Phase]) -> Value {
    let origin = phases.iter().map(|phase| phase.start).min();
    let events = phases.iter().map(|phase| {
        let [start, duration] =
            [phase.start - origin.unwrap_or(phase.start), phase.duration].map(|time| time.as_secs_f64() * 1e6);
        json!({"name": phase.name, "ph": "X", "pid": 0, "tid": phase.thread, "ts": start, "dur": duration})
    });
    json!({ "traceEvents": events.collect::<Vec<_>>() })
}
