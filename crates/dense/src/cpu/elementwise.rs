//! Operations that are bound by memory, a row at a time, spread over threads.

use nuggets_simd::gemm::Source;
use nuggets_simd::{Cpu, LANES, Rows, RowsMut, Simd, Vector};

use crate::{Dropout, Mask, RowSum};

/// A lookup reads its source in no order that the CPU could foresee.
const AHEAD_MEMBERS: usize = 4;

pub fn sum_rows<S: Simd>(s: S, cpu: &Cpu, sum: RowSum<Cpu>, source: Rows, target: RowsMut) {
    let source = source.columns(sum.source_column..sum.source_column + sum.width);
    let target = target.columns(sum.target_column..sum.target_column + sum.width);
    let (bounds, members) = sum.groups.on_host();
    cpu.for_each_row(
        s,
        target,
        #[inline(always)]
        |index, row| {
            let group = bounds[index] as usize..bounds[index + 1] as usize;
            if group.is_empty() && !sum.accumulate {
                return row.fill(0.0);
            }
            for place in group.clone() {
                if let Some(&later) = members.get(place + AHEAD_MEMBERS) {
                    source.fetch(later as usize);
                }
                let (member, is_first) = (members[place] as usize, place == group.start && !sum.accumulate);
                let (values, mask) = (source.row(member), sum.source_mask.map(|mask| mask.of_row(member)));
                update(
                    s,
                    row,
                    #[inline(always)]
                    |block, total| {
                        let value = s.load_block(values, block);
                        let value = if let Some(mask) = &mask { value * factors(s, mask, block) } else { value };
                        if is_first { value } else { total + value }
                    },
                );
            }
            if let Some(mask) = sum.target_mask {
                apply(s, mask, index, row);
            }
        },
    );
}

pub fn dropout<S: Simd>(s: S, cpu: &Cpu, dropout: Dropout<Cpu>, values: RowsMut) {
    cpu.for_each_row(
        s,
        values,
        #[inline(always)]
        |index, row| apply(s, dropout.into(), index, row),
    );
}

#[inline(always)]
fn apply<S: Simd>(s: S, mask: Mask<Cpu>, index: usize, row: &mut [f32]) {
    let mask = mask.of_row(index);
    update(
        s,
        row,
        #[inline(always)]
        |block, value| value * factors(s, &mask, block),
    );
}

/// Replaces each block of a row by `change(block, old)`. Left to itself, the compiler ends each row with a slow loop.
#[inline(always)]
fn update<S: Simd>(s: S, row: &mut [f32], change: impl Fn(usize, Vector<S>) -> Vector<S>) {
    let (whole, rest) = row.as_chunks_mut::<LANES>();
    for (block, lanes) in whole.iter_mut().enumerate() {
        *lanes = change(block, s.load(lanes)).to_array();
    }
    if !rest.is_empty() {
        change(whole.len(), s.load(rest)).store(rest);
    }
}

#[inline(always)]
fn factors<S: Simd>(s: S, mask: &impl Fn(usize) -> f32, block: usize) -> Vector<S> {
    let mut lanes = [0.0; LANES];
    for (lane, factor) in lanes.iter_mut().enumerate() {
        *factor = mask(block * LANES + lane);
    }
    s.load(&lanes)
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
