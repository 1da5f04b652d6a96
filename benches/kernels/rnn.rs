use criterion::{Bencher, Criterion, Throughput};
use nuggets_core::{Matrix, Module, Ragged, Random};
use nuggets_rnn::{Cell, Config, Directions, Input, InputGradient, Output, OutputGradient, Pass, Rnn};
use nuggets_simd::Cpu;

use crate::{random_matrix, time};

/// One shape for each thing that can limit a layer.
pub fn shapes(criterion: &mut Criterion, cpu: &Cpu) {
    let sentences = (0..100).map(|sentence| 5 + (55.0 * Random::new(1).at(sentence).unit().powi(2)) as usize);
    let shapes = [
        ("paper", 300, Ragged::new([25; 100])),
        ("ragged", 300, Ragged::new(sentences)),
        ("one-sentence", 300, Ragged::new([25])),
        ("narrow", 32, Ragged::new([50; 512])),
        ("past-the-cache", 1024, Ragged::new([25; 2])),
    ];
    let mut group = criterion.benchmark_group(format!("rnn/{}", cpu.precision()));
    for (name, size, batch) in &shapes {
        group.throughput(Throughput::Elements(batch.tokens() as u64));
        for (cell, pass) in
            [Cell::Lstm, Cell::Gru].into_iter().flat_map(|cell| [(cell, Pass::Infer), (cell, Pass::Train)])
        {
            group.bench_function(format!("{cell}/{pass}/{name}"), |bencher| {
                let upstream = random_matrix(cpu, [batch.tokens(), 2 * size], 1.0);
                layer(bencher, cpu, (cell, pass), batch, &random_matrix(cpu, [batch.tokens(), *size], 1.0), &upstream);
            });
        }
    }
}

/// The three cases should take the same time.
pub fn hard_values(criterion: &mut Criterion, cpu: &Cpu) {
    let (batch, size) = (Ragged::new([500; 6]), 64);
    let mut group = criterion.benchmark_group(format!("values/{}", cpu.precision()));
    for (name, input_bound, only_last_gradient) in
        [("plain", 1.0, false), ("saturated", 100.0, false), ("vanishing", 1.0, true)]
    {
        let mut upstream = random_matrix(cpu, [batch.tokens(), 2 * size], 1.0);
        for rows in batch.ranges().filter(|_| only_last_gradient) {
            upstream.view_mut().slice_mut(ndarray::s![rows.start..rows.end - 1, ..]).fill(0.0);
        }
        let tokens = random_matrix(cpu, [batch.tokens(), size], input_bound);
        group
            .bench_function(name, |bencher| layer(bencher, cpu, (Cell::Lstm, Pass::Train), &batch, &tokens, &upstream));
    }
}

fn layer(
    bencher: &mut Bencher,
    cpu: &Cpu,
    (cell, pass): (Cell, Pass),
    batch: &Ragged,
    tokens: &Matrix<Cpu>,
    upstream: &Matrix<Cpu>,
) {
    let config = Config { directions: Directions::Both, ..Config::new(cell, tokens.columns(), upstream.columns() / 2) };
    let mut rnn = Rnn::new(cpu, config, Random::new(1)).expect("the layer fits");
    let (input, mut output, mut gradient) = (Input::new(batch, tokens), Matrix::default(), Matrix::default());
    time(bencher, cpu, || {
        if pass == Pass::Infer {
            return rnn.infer(cpu, input, Output::new(&mut output));
        }
        // As after an optimiser step, the weights must be packed again.
        rnn.parameters_mut().for_each(drop);
        let tape = rnn.forward(cpu, input, Output::new(&mut output))?;
        tape.backward(cpu, OutputGradient::new(upstream), InputGradient::new(&mut gradient))
    });
}
