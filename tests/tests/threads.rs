//! How the CPU divides a recurrent layer between threads: every split is right, and keeps them busy.

use nuggets_core::{Precision, Ragged, Random, Reference};
use nuggets_rnn::{Cell, Config, Directions, Split};
use nuggets_simd::{Cpu, Isa};
use nuggets_tests::devices::tolerance;
use nuggets_tests::rnn::Case;
use strum::VariantArray;

fn both_ways(cell: Cell, input: usize, hidden: usize) -> Config {
    Config { directions: Directions::Both, ..Config::new(cell, input, hidden) }
}

/// Checks the case on each thread count, and returns the splits that it took.
fn check(config: Config, lengths: &[usize], threads: &[usize]) -> Vec<Split> {
    let case = Case { config, lengths: lengths.into(), states: true, sequence_bias: true, dropout: 0.0 };
    let given = case.draw(3);
    let expected = case.run(&Reference, &given);
    let cpus = Precision::VARIANTS
        .iter()
        .flat_map(|&precision| threads.iter().map(move |&threads| Cpu::with(Isa::best(), precision, threads).unwrap()));
    let splits = cpus.map(|cpu| {
        let split = Split::of(&cpu, config, &Ragged::new(lengths.iter().copied()));
        expected.assert_close(&case.run(&cpu, &given), tolerance(cpu.precision()), &format!("{config:?}, {split}"));
        split
    });
    splits.collect()
}

#[test]
fn many_groups_match_the_reference() {
    let lengths: Vec<usize> = (0..200).map(|sequence| sequence % 9).collect();
    for &cell in Cell::VARIANTS {
        let splits = check(both_ways(cell, 20, 70), &lengths, &[3, 16, 64]);
        assert_eq!(Vec::from_iter(splits.iter().map(|split| split.at_once)), [3, 16, 64, 3, 16, 64]);
    }
}

#[test]
fn teams_match_the_reference() {
    for &cell in Cell::VARIANTS {
        let splits = check(both_ways(cell, 70, 421), &[3, 0, 1, 4], &[4, 16, 64]);
        assert!(splits.iter().all(|split| split.team > 1), "{splits:?}");
    }
}

#[test]
fn the_papers_batch_keeps_many_threads_busy() {
    // From 5 to 60 tokens, most of them short.
    let lengths = (0..100).map(|sequence| 5 + (55.0 * Random::new(1).at(sequence).unit().powi(2)) as usize);
    let (config, batch) = (both_ways(Cell::Lstm, 300, 300), Ragged::new(lengths));
    for (threads, least) in [(2, 1.0), (16, 0.95), (64, 0.8)] {
        let cpu = Cpu::with(Isa::best(), Precision::F32, threads).unwrap();
        let balance = Split::of(&cpu, config, &batch).balance(config, &batch, threads);
        assert!((least..=1.0).contains(&balance), "{balance} on {threads} threads");
    }
}
