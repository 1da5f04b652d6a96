//! Progress on standard error.

use std::fmt::Display;
use std::io::{self, Write};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};

/// Prints a line. Unlike `eprintln!` it survives a closed pipe, as when Ctrl-C has ended a `tee` before us.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// A bar with rate and time left. It shows only on a terminal, and clears itself when dropped.
pub struct Progress(ProgressBar);

impl Progress {
    /// Starts a `task` of `total` `units`. Without a total it shows the count and the rate.
    pub fn new(task: &str, total: Option<u64>, units: &str) -> Self {
        let template = match total {
            Some(_) => format!("{task} {{wide_bar}} {{percent:>3}}%  {{rate}} {units}/s  {{eta}} left"),
            None => format!("{task} {{human_pos}} {units}  {{rate}} {units}/s"),
        };
        let style = ProgressStyle::with_template(&template).expect("the template is valid").with_key(
            "rate",
            |state: &ProgressState, text: &mut dyn std::fmt::Write| {
                let _ = write!(text, "{}", HumanCount(state.per_sec() as u64));
            },
        );
        let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
        Self(bar.with_style(style).with_finish(ProgressFinish::AndClear))
    }

    /// Counts finished units.
    pub fn advance(&self, units: usize) {
        self.0.inc(units as u64);
    }

    /// Prints a line that stays, on a terminal or not.
    pub fn say(&self, line: impl Display) {
        self.0.suspend(|| say(line));
    }
}
