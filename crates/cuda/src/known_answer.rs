//! One small product through the inline PTX, which no test without a GPU can run.

use half::bf16;
use nuggets_core::{Array, Device, Random, Result};
use nuggets_kernels::DEVICE;

use crate::status::demand;
use crate::{Cuda, Grid};

const DEPTH: usize = 16;

pub fn check(cuda: &Cuda) -> Result<()> {
    // Integers of 10 bits have to be rounded to become bf16, and their sums are exact in f32, in any order.
    let draw = |rows: usize| -> Vec<f32> {
        (0..rows * DEPTH).map(|index| Random::new(rows as u64).at(index as u64).below(1200) as f32 - 600.0).collect()
    };
    let (a, b) = (draw(16), draw(8));
    let round = |&value: &f32| bf16::from_f32(value).to_f32();
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| round(a) * round(b)).sum::<f32>();
    let expected = a.chunks(DEPTH).flat_map(|a| b.chunks(DEPTH).map(move |b| dot(a, b)));

    let (mut left, mut right, mut product) = (Array::default(), Array::default(), cuda.zeros(16 * 8)?);
    left.assign_column(cuda, &a)?;
    right.assign_column(cuda, &b)?;
    // SAFETY: the matrices have the kernel's fixed shapes.
    unsafe { cuda.launch(DEVICE, "known_answer", Grid::blocks([1, 1, 1]).threads(32), (&left, &right, &mut product))? };
    let mut found = [0.0_f32; 16 * 8];
    cuda.read(&product, &mut found)?;
    demand!(
        expected.eq(found),
        "the tensor cores gave a wrong answer to a known product; use --device cpu, and report this with: {}",
        cuda.description()
    );
    Ok(())
}
