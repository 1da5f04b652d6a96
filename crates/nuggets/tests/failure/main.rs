//! Stopped and killed runs, full disks, and model files that are old, damaged or lying.

#![cfg(unix)]

mod damage;
#[path = "../desk/mod.rs"]
mod desk;
mod resume;
mod version_1;

use std::process::{Command, Output};

use desk::Desk;

impl Desk {
    /// Runs a command after the shell has set some `limits`.
    fn run_within(&self, limits: &str, arguments: &str) -> Output {
        let script = format!("{limits}; exec \"$0\" {arguments}");
        Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_nuggets")]).current_dir(&self.0).output().unwrap()
    }

    /// Runs a command in 256 MB of address space and five seconds of processor time.
    fn run_capped(&self, arguments: &str) -> Output {
        self.run_within("ulimit -v 262144; ulimit -t 5", &format!("{arguments} --threads 1"))
    }

    /// The names of all files, hidden ones included, in order.
    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

fn messages(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

/// Asserts that a command failed with an error, not a panic or a signal, whose message holds `cause`.
#[track_caller]
fn assert_refused(output: &Output, cause: &str) {
    assert!(output.status.code() == Some(1) && messages(output).contains(cause), "expected {cause:?}: {output:?}");
}
