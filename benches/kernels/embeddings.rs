use criterion::{Criterion, Throughput};
use nuggets_core::{Ragged, Random};
use nuggets_simd::Cpu;

use crate::time;

const VOCABULARY: usize = 10_000;

/// One epoch over random text in which a word's frequency falls with its rank, as in real text.
pub fn epochs(criterion: &mut Criterion, cpu: &Cpu) {
    let documents = Ragged::new([500; 1000]);
    let rank = |place: u64| (VOCABULARY as f64).powf(Random::new(1).at(place).unit()) as u32 - 1;
    let words: Vec<u32> = (0..documents.tokens() as u64).map(rank).collect();
    let mut counts = vec![1; VOCABULARY];
    words.iter().for_each(|&word| counts[word as usize] += 1);

    let mut group = criterion.benchmark_group("embeddings");
    group.throughput(Throughput::Elements(words.len() as u64));
    let common = nuggets_sgns::Settings { dim: 100, epochs: 1, ..Default::default() };
    group.bench_function("sgns", |bencher| {
        time(bencher, cpu, || nuggets_sgns::train_in_memory(cpu, &counts, &words, &documents, &common).map(drop));
    });
    let settings = nuggets_pvdm::Settings { common, ..Default::default() };
    group.bench_function("pvdm", |bencher| {
        time(bencher, cpu, || {
            nuggets_pvdm::Model::train_in_memory(cpu, &counts, &words, &documents, &settings).map(drop)
        });
    });
}
