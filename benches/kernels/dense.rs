use criterion::Criterion;
use nuggets_core::{Matrix, Parameter, Random};
use nuggets_dense::{Adam, AdamSettings, Linear};
use nuggets_simd::Cpu;

use crate::{random_matrix, time};

const ROWS: usize = 2500;

pub fn linear(criterion: &mut Criterion, cpu: &Cpu) {
    let mut group = criterion.benchmark_group(format!("linear/{}", cpu.precision()));
    for (inputs, outputs) in [(300, 1200), (600, 21)] {
        let mut layer = Linear::new(cpu, inputs, outputs, Random::new(1)).expect("the layer fits");
        let (input, upstream) = (random_matrix(cpu, [ROWS, inputs], 1.0), random_matrix(cpu, [ROWS, outputs], 1.0));
        let mut result = Matrix::default();
        group.bench_function(format!("forward/{inputs}x{outputs}"), |bencher| {
            time(bencher, cpu, || layer.forward(cpu, &input, &mut result));
        });
        group.bench_function(format!("backward/{inputs}x{outputs}"), |bencher| {
            time(bencher, cpu, || layer.backward(cpu, &input, &upstream, Some(&mut result)));
        });
    }
}

pub fn adam(criterion: &mut Criterion, cpu: &Cpu) {
    let shape = [20_000, 200];
    let mut table = Parameter::uniform(cpu, "table", shape, 0.1, Random::new(1)).expect("the table fits");
    table.gradient = random_matrix(cpu, shape, 0.01);
    let mut adam = Adam::new(AdamSettings::default());
    criterion.bench_function("adam/20000x200", |bencher| time(bencher, cpu, || adam.step(cpu, &mut table)));
}
