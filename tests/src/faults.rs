//! Runs a small LSTM on the emulator in a process of its own, with something broken.
//!
//! A test file that uses this needs a test called `a_small_lstm_matches_the_reference`, which calls
//! [`check_a_small_lstm`].

use std::ffi::OsStr;
use std::process::Command;
use std::{env, fs};

use nuggets_core::{Precision, Reference};
use nuggets_cuda::Cuda;
use nuggets_kernels::SOURCES;
use nuggets_rnn::{Cell, Config, Directions};
use tempfile::{TempDir, tempdir};

use crate::devices::tolerance;
use crate::rnn::Case;

/// Compares both passes in bf16 with the reference.
pub fn check_a_small_lstm() {
    let cuda = Cuda::new(0, Precision::Bf16).unwrap_or_else(|error| panic!("refused: {error}"));
    let config = Config { directions: Directions::Both, ..Config::new(Cell::Lstm, 5, 29) };
    // Each step is another chance for a planted race to be lost.
    let case = Case { config, lengths: vec![24, 2], states: true, sequence_bias: false, dropout: 0.0 };
    let given = case.draw(1);
    case.run(&Reference, &given).assert_close(&case.run(&cuda, &given), tolerance(Precision::Bf16), "lstm");
}

/// Runs that check, through `wrapper` if there is one. Pass or fail, it returns its standard error.
pub fn small_lstm(wrapper: &[&str], variables: &[(&str, &OsStr)]) -> Result<String, String> {
    let output = Command::new("env")
        .args(wrapper)
        .arg(env::current_exe().unwrap())
        .args(["--ignored", "--nocapture", "--exact", "a_small_lstm_matches_the_reference"])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let passed = output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed");
    let printed = String::from_utf8_lossy(&output.stderr).into();
    if passed { Ok(printed) } else { Err(printed) }
}

/// Asserts that a run failed, and printed all of `phrases`.
#[track_caller]
pub fn assert_fails(result: Result<String, String>, phrases: &[&str]) {
    let message = result.expect_err("the fault went unnoticed");
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} not in:\n{message}");
}

/// The shipped kernels, with one edit.
pub fn planted(file: &str, old: &str, new: &str) -> TempDir {
    let folder = tempdir().unwrap();
    for &(name, text) in SOURCES {
        assert!(name != file || text.matches(old).count() == 1, "{file} must hold `{old}` once");
        fs::write(folder.path().join(name), if name == file { text.replace(old, new) } else { text.into() }).unwrap();
    }
    folder
}

/// The variable that makes a process use those kernels.
pub fn with_kernels(folder: &TempDir) -> (&'static str, &OsStr) {
    ("NUGGETS_KERNELS", folder.path().as_os_str())
}
