//! The machine's ceiling, measured.

use std::hint::black_box;
use std::time::Instant;

use crate::{Cpu, LANES, Simd, dispatch};

const ROUNDS: usize = 1 << 19;
const TRIALS: usize = 12;

impl Cpu {
    /// The GFLOP/s of all threads on a loop of multiplies that never leaves the registers: the best of several trials.
    pub fn peak_gflops(&self) -> f64 {
        (0..TRIALS).map(|_| dispatch!(self, s => trial(s, self))).fold(0.0, f64::max)
    }
}

fn trial<S: Simd>(s: S, cpu: &Cpu) -> f64 {
    let (start, chains) = (Instant::now(), 6 * S::TILE_VECTORS);
    cpu.for_each(
        s,
        0..cpu.threads(),
        #[inline(always)]
        |_| {
            // As many independent sums as the micro-kernel has, which hides the instruction's latency.
            let (mut sums, factor) = (black_box([s.broadcast(0.0); 24]), black_box(s.broadcast(0.0)));
            for _ in 0..ROUNDS {
                for sum in &mut sums[..6 * S::TILE_VECTORS] {
                    *sum = s.dot(factor, factor, *sum);
                }
            }
            black_box(sums);
        },
    );
    (2 * ROUNDS * chains * LANES * S::PER_WORD * cpu.threads()) as f64 / start.elapsed().as_secs_f64() / 1e9
}
