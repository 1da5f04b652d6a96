//! The emulator catches faults that are planted in the resident kernels' exchanges, and stands for one card's
//! occupancy.
//!
//! Run with `tests/emulator/run` and `--include-ignored`.

use std::ffi::OsStr;

use nuggets_core::{Precision, Ragged, Random};
use nuggets_cuda::Cuda;
use nuggets_rnn::{Cell, Config, Directions, Leg, Rnn};
use nuggets_tests::faults::{self, assert_fails, planted, small_lstm, with_kernels};

const WAIT: &str = "wait_for_phase(inbox.filled[round % 2], round / 2 % 2);";
/// Against the reference, or between inference and training.
const WRONG_ANSWER: &[&str] = &["NaN", "is off by", "left == right"];

#[test]
#[ignore = "needs the emulator"]
fn a_small_lstm_matches_the_reference() {
    faults::check_a_small_lstm();
}

/// Runs in clusters of two blocks of two warps, under each of twelve schedules.
fn under_many_schedules(variable: (&str, &OsStr)) -> Vec<Result<String, String>> {
    let [forward, backward] = ["NUGGETS_RNN_FORWARD", "NUGGETS_RNN_BACKWARD"].map(|name| (name, "2x2x8".as_ref()));
    let run = |seed: String| small_lstm(&[], &[variable, forward, backward, ("EMULATOR_SEED", seed.as_ref())]);
    (1..=12).map(|seed| run(seed.to_string())).collect()
}

/// How many schedules catch a fault. Each must give one of `symptoms`.
#[track_caller]
fn catches(file: &str, old: &str, new: &str, symptoms: &[&str]) -> usize {
    let results = under_many_schedules(with_kernels(&planted(file, old, new)));
    let messages: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    for message in &messages {
        assert!(symptoms.iter().any(|symptom| message.contains(symptom)), "none of {symptoms:?} in:\n{message}");
    }
    messages.len()
}

#[test]
#[ignore = "needs the emulator"]
fn the_shipped_kernels_pass_under_every_schedule() {
    for result in under_many_schedules(("EMULATOR_FAULT", "".as_ref())) {
        result.unwrap();
    }
}

#[test]
#[ignore = "needs the emulator"]
fn a_missing_wait_is_caught_under_every_schedule() {
    assert_eq!(catches("cluster.cuh", WAIT, "", &["second arrival"]), 12);
    assert_eq!(catches("cluster.cuh", WAIT, &format!("if (threadIdx.x < WARP) {WAIT}"), WRONG_ANSWER), 12);
}

#[test]
#[ignore = "needs the emulator"]
fn a_wrong_count_of_bytes_is_caught_under_every_schedule() {
    assert_eq!(catches("cluster.cuh", "2], BYTES)", "2], BYTES + 16)", &["resident_forward: deadlock"]), 12);
}

#[test]
#[ignore = "needs the emulator"]
fn a_store_that_nobody_waits_for_is_caught() {
    let symptoms = ["ends without waiting"];
    assert!(catches("rnn_forward.cu", "if (step + 1 < steps) broadcast(h);", "broadcast(h);", &symptoms) > 0);
}

#[test]
#[ignore = "needs the emulator"]
fn a_store_to_a_block_that_has_not_started_is_caught_under_every_schedule() {
    let symptoms = ["before it is initialised"];
    assert_eq!(catches("cluster.cuh", "cluster_sync();  // before anybody sends", "", &symptoms), 12);
}

/// This is a race: a schedule in which every block has read before any sends gives the right answer.
#[test]
#[ignore = "needs the emulator"]
fn a_single_buffer_for_messages_is_caught_under_most_schedules() {
    assert!(catches("cluster.cuh", "messages[round % 2]", "messages[0]", WRONG_ANSWER) >= 9);
}

/// This takes a warp that falls a whole step behind, as only some schedules allow.
#[test]
#[ignore = "needs the emulator"]
fn a_single_buffer_for_du_is_caught() {
    assert!(catches("rnn_backward.cu", "du[at_step % 2]", "du[0]", WRONG_ANSWER) > 0);
}

#[test]
#[ignore = "needs the emulator"]
fn a_gpu_without_clusters_takes_the_steps_and_refuses_a_layout() {
    let ampere = ("EMULATOR_FAULT", "ampere".as_ref());
    small_lstm(&[], &[ampere]).unwrap();
    assert_fails(small_lstm(&[], &[ampere, ("NUGGETS_RNN_FORWARD", "2x2x8".as_ref())]), &["it can take: steps\""]);
    assert_fails(small_lstm(&[], &[("NUGGETS_RNN_BACKWARD", "fast".as_ref())]), &["NUGGETS_RNN_BACKWARD", "5x8x8"]);
}

/// docs/hopper.md quotes these.
#[test]
#[ignore = "needs the emulator"]
fn the_layout_follows_the_batch() {
    let cuda = Cuda::new(0, Precision::Bf16).unwrap();
    let config = Config { directions: Directions::Both, ..Config::new(Cell::Lstm, 300, 300) };
    let rnn = Rnn::new(&cuda, config, Random::new(0)).unwrap();
    let batches = [Ragged::new([25; 100]), Ragged::new((1..=100).map(|index| index / 2)), Ragged::new([25; 8])];
    let picks =
        batches.map(|batch| [Leg::Forward, Leg::Backward].map(|leg| rnn.routes(&cuda, leg, &batch)[0].to_string()));
    assert_eq!(picks, [["8x10x16", "8x10x16"], ["8x10x8", "8x7x8"], ["10x4x8", "10x4x8"]]);
}
