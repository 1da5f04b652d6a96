//! What only the emulator can show: that it catches planted faults, how opening fails, and what a step costs.
//!
//! Run with `tests/emulator/run` and `--include-ignored`.

use std::path::Path;
use std::{env, fs};

use nuggets_core::{Array, Device, Matrix, Precision, Ragged, Random};
use nuggets_cuda::{Cuda, Timer};
use nuggets_dense::{Adam, AdamSettings, Loss};
use nuggets_rnn::{Cell, Config, Input, InputGradient, Output, OutputGradient, Rnn};
use nuggets_tests::counters::Counters;
use nuggets_tests::faults::{self, assert_fails, planted, small_lstm, with_kernels};
use strum::VariantArray;
use tempfile::tempdir;

#[test]
#[ignore = "needs the emulator"]
fn a_small_lstm_matches_the_reference() {
    faults::check_a_small_lstm();
}

#[test]
#[ignore = "needs the emulator"]
fn a_removed_barrier_is_caught_under_every_seed() {
    let kernels = planted("rnn_product.cuh", "__syncthreads();", "");
    for seed in ["1", "2", "3", "4", "5"] {
        let seed = ("EMULATOR_SEED", seed.as_ref());
        let steps = ("NUGGETS_RNN_FORWARD", "steps".as_ref());
        small_lstm(&[], &[seed, steps]).unwrap();
        assert_fails(small_lstm(&[], &[with_kernels(&kernels), seed, steps]), &["NaN"]);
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
    assert_fails(small_lstm(&sanitized, &[with_kernels(&kernels)]), &["heap-buffer-overflow", "device.cu:17"]);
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
    assert!(cuda.description().to_string().starts_with("Emulator (not a GPU), compute capability 9.0"));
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
        assert!(after.kernels > warm.kernels);
        cuda.synchronize()?;
        assert_eq!(Counters::now().waits, warm.waits + 1);
    }
    Ok(())
}

#[test]
#[ignore = "needs the emulator"]
fn steps_that_come_again_are_replayed_from_graphs() {
    let cuda = Cuda::new(0, Precision::F32).unwrap();
    let mut rnn = Rnn::new(&cuda, Config::new(Cell::Lstm, 5, 7), Random::new(0)).unwrap();
    let (mut tokens, mut output) = (Matrix::default(), Matrix::default());
    let mut counts = |lengths: &[usize]| {
        let batch = Ragged::new(lengths.iter().copied());
        tokens.resize(&cuda, [batch.tokens(), 5]).unwrap();
        let before = Counters::now();
        rnn.infer(&cuda, Input::new(&batch, &tokens), Output::new(&mut output)).unwrap();
        let spent = Counters::now() - before;
        (spent.kernels, spent.graphs)
    };
    // Besides the steps there are the slots, the operands and the initial state, and at first the weights.
    assert_eq!(counts(&[20, 18, 9]), (4 + 20, 0));
    assert_eq!(counts(&[20, 18, 9]), (3, 2));
    // Other lengths share the graph of the first sixteen steps.
    assert_eq!(counts(&[3, 17]), (3 + 1, 1));
}

#[test]
#[ignore = "needs the emulator"]
fn a_profiler_gets_ranges_and_on_request_lines() {
    let printed = small_lstm(&[], &[("EMULATOR_RANGES", "1".as_ref())]).unwrap();
    assert_eq!(printed, "[rnn pack][rnn forward][rnn pack][rnn forward][rnn backward]");

    let cache = tempdir().unwrap();
    let entries = ["0", "1"].map(|lines| {
        let variables = [("NUGGETS_CUDA_CACHE", cache.path().as_os_str()), ("NUGGETS_CUDA_LINEINFO", lines.as_ref())];
        small_lstm(&[], &variables).unwrap();
        fs::read_dir(&cache).unwrap().count()
    });
    assert_eq!(entries[1], 2 * entries[0], "each program is compiled again");
}
