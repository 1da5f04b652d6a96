//! Criterion benchmarks of the CPU kernels. `docs/profiling.md` shows how to compare two versions.

mod dense;
mod embeddings;
mod rnn;

use criterion::Criterion;
use nuggets_core::{Device, Matrix, Precision, Random};
use nuggets_simd::Cpu;
use strum::VariantArray;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for &precision in Precision::VARIANTS {
        let cpu = Cpu::new(precision).expect("the threads start");
        rnn::shapes(&mut criterion, &cpu);
        rnn::hard_values(&mut criterion, &cpu);
        dense::linear(&mut criterion, &cpu);
    }
    let cpu = Cpu::new(Precision::F32).expect("the threads start");
    dense::adam(&mut criterion, &cpu);
    embeddings::epochs(&mut criterion, &cpu);
    criterion.final_summary();
}

/// Values between `-bound` and `bound`.
fn random_matrix(cpu: &Cpu, shape: [usize; 2], bound: f64) -> Matrix<Cpu> {
    Matrix::from_view(cpu, Random::new(1).uniform(shape, bound).mapv(|value| value as f32).view()).expect("it fits")
}

/// Times `work` on the device's own threads, as a training loop runs.
fn time(bencher: &mut criterion::Bencher, cpu: &Cpu, mut work: impl FnMut() -> nuggets_core::Result<()> + Send) {
    bencher.iter_custom(|runs| {
        cpu.enter(|| {
            let start = std::time::Instant::now();
            (0..runs).try_for_each(|_| work()).expect("the shapes agree");
            start.elapsed()
        })
    });
}
