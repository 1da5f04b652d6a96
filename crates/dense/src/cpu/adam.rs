use nuggets_core::Parameter;
use nuggets_simd::{Cpu, LANES, Rows, RowsMut, Simd, blocks};

use crate::{AdamStep, Moments};

/// A smaller gradient counts as zero: its square, scaled down once more, would be denormal.
const TINY: f32 = 1e-15;

pub fn sum_of_squares<S: Simd>(s: S, cpu: &Cpu, values: &[f32]) -> f32 {
    // The parts do not depend on the threads, so neither does the rounding.
    let mut parts = [0.0; 32];
    let part_len = values.len().div_ceil(parts.len()).max(1 << 16);
    cpu.for_each(
        s,
        values.chunks(part_len).zip(&mut parts),
        #[inline(always)]
        |(values, part)| {
            let mut sum = s.splat(0.0);
            for lanes in values.chunks(LANES) {
                let lanes = s.load(lanes).flush();
                sum += lanes * lanes;
            }
            *part = sum.sum();
        },
    );
    parts.iter().sum()
}

pub fn update<S: Simd>(
    s: S,
    cpu: &Cpu,
    step: AdamStep,
    clip: f32,
    parameter: &mut Parameter<Cpu>,
    moments: &mut Moments<Cpu>,
) {
    let [mean_rate, square_rate, step_size, epsilon] = step.rates();
    let gradient = Rows::from(&parameter.gradient);
    let sparse = parameter.gradient_rows.as_ref().map(|rows| rows.as_slice());
    let first_index = |row| sparse.map_or(row, |rows| rows.partition_point(|&other| (other as usize) < row));
    let [values, means, squares] = [&mut parameter.value, &mut moments.mean, &mut moments.square]
        .map(|matrix| RowsMut::from(matrix).light_bands());
    cpu.for_each(
        s,
        values.zip(means).zip(squares),
        #[inline(always)]
        |(((top, mut values), (_, mut means)), (_, mut squares))| {
            for index in first_index(top)..first_index(top + values.height()) {
                let row = sparse.map_or(index, |rows| rows[index] as usize) - top;
                for block in 0..blocks(values.width()) {
                    let gradient = gradient.load(s, index, block).flush() * clip;
                    let gradient = gradient.zero_where_less(gradient.abs(), TINY);
                    let (mean, square) = (means.load(s, row, block), squares.load(s, row, block));
                    let mean = (mean + mean_rate * (gradient - mean)).flush();
                    let square = square + square_rate * (gradient * gradient - square);
                    let square = square.zero_where_less(square, TINY * TINY);
                    values.store(row, block, values.load(s, row, block) - step_size * mean / (square.sqrt() + epsilon));
                    means.store(row, block, mean);
                    squares.store(row, block, square);
                }
            }
        },
    );
}
