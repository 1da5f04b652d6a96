//! Operations that are bound by memory: plain loops over rows, which the compiler vectorises, spread over threads.

use nuggets_simd::{Cpu, Rows, RowsMut, Simd};

use crate::{Dropout, Mask, RowSum};

pub fn sum_rows<S: Simd>(s: S, cpu: &Cpu, sum: RowSum<Cpu>, source: Rows, target: RowsMut) {
    let source = source.columns(sum.source_column..sum.source_column + sum.width);
    let target = target.columns(sum.target_column..sum.target_column + sum.width);
    cpu.for_each_row(
        s,
        target,
        #[inline(always)]
        |index, row| {
            if !sum.accumulate {
                row.fill(0.0);
            }
            for &member in sum.groups.group(index) {
                let pairs = row.iter_mut().zip(source.row(member as usize));
                match sum.source_mask {
                    Some(mask) => {
                        let factor = mask.of_row::<f32>(member as usize);
                        pairs.enumerate().for_each(|(column, (total, value))| *total += value * factor(column));
                    }
                    None => pairs.for_each(|(total, value)| *total += value),
                }
            }
            if let Some(mask) = sum.target_mask {
                mask.apply_to_row(index, row);
            }
        },
    );
}

pub fn dropout<S: Simd>(s: S, cpu: &Cpu, dropout: Dropout<Cpu>, values: RowsMut) {
    cpu.for_each_row(
        s,
        values,
        #[inline(always)]
        |index, row| Mask::from(dropout).apply_to_row(index, row),
    );
}

pub fn rectify<S: Simd>(s: S, cpu: &Cpu, values: RowsMut, gate: Option<Rows>) {
    let pass = |value: f32, gate: f32| if gate <= 0.0 { 0.0 } else { value };
    cpu.for_each_row(
        s,
        values,
        #[inline(always)]
        |index, row| match gate {
            Some(gate) => row.iter_mut().zip(gate.row(index)).for_each(|(value, &gate)| *value = pass(*value, gate)),
            None => row.iter_mut().for_each(|value| *value = pass(*value, *value)),
        },
    );
}

pub fn blend<S: Simd>(s: S, cpu: &Cpu, target: RowsMut, source: Rows, share: f32) {
    cpu.for_each_row(
        s,
        target,
        #[inline(always)]
        |index, row| {
            row.iter_mut().zip(source.row(index)).for_each(|(target, source)| *target += share * (source - *target));
        },
    );
}
