//! The primitives of `ptx.cuh` against their stated meaning: the PTX on a GPU, and its CPU twins on the emulator.

#![allow(unsafe_code)]

use std::fmt::Write;
use std::{env, fs};

use half::bf16;
use ndarray::Array2;
use nuggets_core::{Array, Matrix, Random, Result};
use nuggets_cuda::Grid;
use nuggets_kernels::PRIMITIVES;
use nuggets_tests::devices::gpus;

/// `NUGGETS_RECORD` names a file for the bits of each input and its results.
#[test]
#[ignore = "needs CUDA"]
fn elementary_functions_keep_their_bounds() -> Result<()> {
    let (cuda, mut record) = (&gpus()[0], String::from("# x bf16 exp2 reciprocal log2(|x|)\n"));
    // The second kind are exact in bf16, or ties.
    let drawn = [2.0, 100.0].into_iter().flat_map(|bound| Random::new(1).uniform([500, 1], bound)).map(|x| x as f32);
    let inputs: Vec<_> = drawn.chain((256..768_u16).map(|steps| f32::from(steps) / 512.0)).collect();
    let (mut given, mut results) = (Array::default(), Matrix::zeros(cuda, [inputs.len(), 4])?);
    given.assign_column(cuda, &inputs)?;
    // SAFETY: each input has four results.
    unsafe { cuda.launch(PRIMITIVES, "elementary", Grid::each(inputs.len()), (&given, inputs.len(), &mut results))? };
    let results = results.to_array(cuda)?;
    if let Some(path) = env::var_os("NUGGETS_RECORD") {
        for (x, row) in inputs.iter().zip(results.outer_iter()) {
            let bits: Vec<_> = [x].into_iter().chain(&row).map(|value| format!("{:08x}", value.to_bits())).collect();
            writeln!(record, "{}", bits.join(" ")).unwrap();
        }
        fs::write(path, record).unwrap();
    }
    for (&x, row) in inputs.iter().zip(results.outer_iter()) {
        let units = |found: f32, exact: f64| found.to_bits().abs_diff((exact as f32).to_bits());
        assert_eq!(row[0], bf16::from_f32(x).to_f32(), "rounding {x}");
        assert!(units(row[1], f64::from(x).exp2()) <= 2, "2^{x} is not {}", row[1]);
        assert!(units(row[2], f64::from(x).recip()) <= 1, "1/{x} is not {}", row[2]);
        let error = (f64::from(row[3]) - f64::from(x.abs()).log2()).abs();
        assert!(error <= 2f64.powi(-22) || !(0.5..=2.0).contains(&x.abs()), "log2 |{x}| is not {}", row[3]);
    }
    Ok(())
}

#[test]
#[ignore = "needs CUDA"]
fn no_addition_is_lost_and_a_thread_reads_its_own() -> Result<()> {
    let (cuda, threads) = (&gpus()[0], 64 * Grid::THREADS);
    let [mut total, mut own, mut copies] = [1, threads, threads].map(|rows| Matrix::zeros(cuda, [rows, 4]).unwrap());
    for launches in 1..=2 {
        // SAFETY: each thread has a row of `own` and of `copies`.
        unsafe { cuda.launch(PRIMITIVES, "accumulate", Grid::each(threads), (&mut total, &mut own, &mut copies))? };
        let sums = |rows, times: usize| Array2::from_shape_fn([rows, 4], |(_, column)| (times * (column + 1)) as f32);
        assert_eq!(total.to_array(cuda)?, sums(1, launches * threads));
        assert_eq!(copies.to_array(cuda)?, sums(threads, launches));
    }
    Ok(())
}

#[test]
#[ignore = "needs Hopper"]
fn the_blocks_of_a_cluster_exchange_values() -> Result<()> {
    const CLUSTERS: usize = 3;
    const ROUNDS: i32 = 5;
    let (cuda, given) =
        (&gpus()[0], Array2::from_shape_fn([2 * CLUSTERS, 128], |(block, i)| (1000 * block + i) as i32));
    let (mut values, grid) = (Array::from_view(cuda, given.view())?, Grid::clusters(CLUSTERS, 2).threads(32));
    // SAFETY: each thread has four values, and the shared memory has room for the mailbox.
    unsafe { cuda.launch(PRIMITIVES, "exchange", grid.shared(2048), (&mut values, ROUNDS))? };
    assert_eq!(values.to_array(cuda)?, Array2::from_shape_fn(given.dim(), |(block, i)| given[[block ^ 1, i]] + ROUNDS));
    Ok(())
}
