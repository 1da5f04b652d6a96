//! What only the emulator can show: that it catches planted faults, how opening fails, and what a step costs.
//!
//! Run with `tests/emulator/run` and `--include-ignored`.

#![allow(unsafe_code)]

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use nuggets_core::{Array, Device, Matrix, Precision, Ragged, Random, Reference};
use nuggets_cuda::{Cuda, Timer};
use nuggets_dense::{Adam, AdamSettings, Loss};
use nuggets_kernels::SOURCES;
use nuggets_rnn::{Cell, Config, Input, InputGradient, Output, OutputGradient, Rnn};
use nuggets_tests::devices::tolerance;
use nuggets_tests::rnn::Case;
use strum::VariantArray;
use tempfile::{TempDir, tempdir};

/// The other tests run this one in a process of its own, with something broken.
#[test]
#[ignore = "needs the emulator"]
fn a_small_lstm_matches_the_reference() {
    let cuda = Cuda::new(0, Precision::Bf16).unwrap_or_else(|error| panic!("refused: {error}"));
    let config = Config::new(Cell::Lstm, 5, 7);
    let case = Case { config, lengths: vec![3, 2], states: true, sequence_bias: false, dropout: 0.0 };
    let given = case.draw(1);
    case.run(&Reference, &given).assert_close(&case.run(&cuda, &given), tolerance(Precision::Bf16), "lstm");
}

/// Runs the small LSTM, through `wrapper` if there is one, and returns what it printed if it failed.
fn small_lstm(wrapper: &[&str], variables: &[(&str, &OsStr)]) -> Result<(), String> {
    let output = Command::new("env")
        .args(wrapper)
        .arg(env::current_exe().unwrap())
        .args(["--ignored", "--nocapture", "--exact", "a_small_lstm_matches_the_reference"])
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let passed = output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed");
    if passed { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

#[track_caller]
fn assert_fails(result: Result<(), String>, phrases: &[&str]) {
    let message = result.expect_err("the fault went unnoticed");
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} not in:\n{message}");
}

/// The shipped kernels, with one edit.
fn planted(file: &str, old: &str, new: &str) -> TempDir {
    let folder = tempdir().unwrap();
    for &(name, text) in SOURCES {
        assert!(name != file || text.matches(old).count() == 1, "{file} must hold `{old}` once");
        fs::write(folder.path().join(name), if name == file { text.replace(old, new) } else { text.into() }).unwrap();
    }
    folder
}

fn with_kernels(folder: &TempDir) -> (&str, &OsStr) {
    ("NUGGETS_KERNELS", folder.path().as_os_str())
}

#[test]
#[ignore = "needs the emulator"]
fn a_removed_barrier_is_caught_under_every_seed() {
    let kernels = planted("rnn_product.cuh", "__syncthreads();", "");
    for seed in ["1", "2", "3", "4", "5"] {
        let seed = ("EMULATOR_SEED", seed.as_ref());
        small_lstm(&[], &[seed]).unwrap();
        assert_fails(small_lstm(&[], &[with_kernels(&kernels), seed]), &["NaN"]);
    }
}

#[test]
#[ignore = "needs the emulator"]
fn a_barrier_that_some_threads_skip_is_caught() {
    let kernels = planted("device.cu", "float sums[4] = {};", "float sums[4] = {}; if (g == 0) __syncthreads();");
    assert_fails(small_lstm(&[], &[with_kernels(&kernels)]), &["known_answer: deadlock", "LAUNCH_FAILED"]);
}

#[test]
#[ignore = "needs the emulator"]
fn a_read_of_unwritten_memory_is_caught() {
    // The padding is left unwritten. It only ever meets zero weights, so fresh memory of zeros would hide this.
    let kernels = planted("device.cu", "if (e.exists)", "if (e.exists && e.column < columns)");
    assert_fails(small_lstm(&[], &[with_kernels(&kernels)]), &["NaN"]);
}

#[test]
#[ignore = "needs the emulator"]
fn an_overrun_is_caught_at_its_line() {
    let kernels = planted("device.cu", "if (e.exists)", "if (e.index <= rows * padded)");
    let sanitized = [concat!(env!("CARGO_MANIFEST_DIR"), "/emulator/run"), "--sanitize"];
    assert_fails(small_lstm(&sanitized, &[with_kernels(&kernels)]), &["heap-buffer-overflow", "device.cu:7"]);
}

#[test]
#[ignore = "needs the emulator"]
fn a_kernel_that_does_not_compile_shows_the_log() {
    let kernels = planted("device.cu", "float sums[4]", "flaot sums[4]");
    assert_fails(small_lstm(&[], &[with_kernels(&kernels)]), &["refused: cannot compile device.cu", "flaot"]);
}

#[test]
#[ignore = "needs the emulator"]
fn an_unfit_machine_is_refused_with_advice() {
    for (fault, cause, advice) in [
        ("no-gpu", "no GPU is visible", "check nvidia-smi"),
        ("ancient-driver", "supports CUDA 11.4, but 12.8 is needed", "update it"),
        ("old-driver", "supports CUDA 13.0, but the NVRTC found is 99.0", "update the driver"),
        ("old-gpu", "compute capability 7.0, but 8.0", "use --device cpu"),
        ("full", "out of memory", "stop other programs"),
        ("wrong-mma", "wrong answer to a known product", "use --device cpu"),
    ] {
        assert_fails(small_lstm(&[], &[("EMULATOR_FAULT", fault.as_ref())]), &["refused: ", cause, advice]);
    }
}

#[test]
#[ignore = "needs the emulator"]
fn a_missing_library_is_refused_with_advice() {
    for (library, message) in [
        ("cuda", "refused: no NVIDIA driver (libcuda) was found; install one"),
        ("nvrtc", "refused: NVRTC was not found; install"),
        ("cublas", "refused: cuBLAS was not found; install"),
    ] {
        // The loader stops at an empty file, so this also hides a real installation.
        let folder = tempdir().unwrap();
        cudarc::get_lib_name_candidates(library)
            .iter()
            .for_each(|name| fs::write(folder.path().join(name), "").unwrap());
        let path = format!("{}:{}", folder.path().display(), env::var("LD_LIBRARY_PATH").unwrap());
        assert_fails(small_lstm(&[], &[("LD_LIBRARY_PATH", path.as_ref())]), &[message]);
    }
}

#[test]
#[ignore = "needs the emulator"]
fn a_damaged_cache_is_mended_and_an_unusable_one_ignored() {
    let cache = tempdir().unwrap();
    let run = |folder: &Path| small_lstm(&[], &[("NUGGETS_CUDA_CACHE", folder.as_os_str())]).unwrap();
    run(cache.path());
    let entry = fs::read_dir(&cache).unwrap().next().unwrap().unwrap().path();
    let whole = fs::read(&entry).unwrap();
    fs::write(&entry, &whole[..whole.len() - 5]).unwrap();
    run(cache.path());
    assert_eq!(fs::read(&entry).unwrap(), whole);
    run(&entry.join("under a file"));
}

#[test]
#[ignore = "needs the emulator"]
fn the_emulator_says_what_it_is_and_yields_no_timing() {
    let cuda = Cuda::new(0, Precision::F32).unwrap();
    assert!(cuda.description().to_string().starts_with("Emulator (not a GPU), compute capability 8.0"));
    let error = Timer::new(&cuda).unwrap().time(|| Ok(())).unwrap_err();
    assert_eq!(error.to_string(), "cannot read the GPU's clock: CUDA_ERROR_NOT_SUPPORTED");
}

#[test]
#[ignore = "needs the emulator"]
fn a_warm_training_step_neither_allocates_nor_waits() -> nuggets_core::Result<()> {
    let cuda = &Cuda::new(0, Precision::Bf16)?;
    for &cell in Cell::VARIANTS {
        let mut rnn = Rnn::new(cuda, Config { layers: 2, ..Config::new(cell, 5, 7) }, Random::new(0))?;
        let (mut adam, mut loss) = (Adam::new(AdamSettings::default()), Matrix::zeros(cuda, [1, 1])?);
        let ([mut tokens, mut output, mut gradient], mut labels) =
            ([(); 3].map(|()| Matrix::default()), Array::default());
        let mut step = |lengths: [usize; 2]| {
            let batch = Ragged::new(lengths);
            tokens.assign(cuda, ndarray::Array2::ones((batch.tokens(), 5)).view())?;
            labels.assign_column(cuda, &vec![1; batch.tokens()])?;
            let tape = rnn.forward(cuda, Input::new(&batch, &tokens), Output::new(&mut output))?;
            Loss::Softmax.differentiate(cuda, &mut output, &labels, &mut loss)?;
            tape.backward(cuda, OutputGradient::new(&output), InputGradient::new(&mut gradient))?;
            adam.step(cuda, &mut rnn)
        };
        step([4, 3])?;
        let warm = Counters::now();
        step([2, 4])?;
        let after = Counters::now();
        assert_eq!((after.allocations, after.waits), (warm.allocations, warm.waits));
        assert!(after.launches > warm.launches);
        cuda.synchronize()?;
        assert_eq!(Counters::now().waits, warm.waits + 1);
    }
    Ok(())
}

/// What this thread has asked of the stand-in driver.
#[derive(Default)]
#[repr(C)]
struct Counters {
    allocations: usize,
    waits: usize,
    launches: usize,
}

impl Counters {
    fn now() -> Self {
        let mut counters = Self::default();
        // SAFETY: this is the function's signature in driver.cpp.
        unsafe {
            cudarc::driver::sys::culib().get::<extern "C" fn(&mut Self)>(b"emulator_counters").unwrap()(&mut counters)
        };
        counters
    }
}
