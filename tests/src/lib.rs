//! What the conformance tests share: the list of devices, and named tensors to compare.
//!
//! A test body takes f64 [`Tensors`] and returns f64 `Tensors`, whatever the device. The same body is then compared
//! between devices, with recorded values and with central differences.

pub mod counters;
pub mod devices;
pub mod faults;
pub mod model;
pub mod rnn;
mod tensors;

use proptest::test_runner::{Config, RngSeed};
pub use tensors::Tensors;

/// Settings for a property test that draws the same cases on every run. `PROPTEST_CASES` overrides the count.
pub fn seeded(cases: u32) -> Config {
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 64, ..Config::default() }
}
