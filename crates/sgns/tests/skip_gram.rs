//! Skip-gram through its public interface: the CPU against the reference, threads, streaming and errors.

use std::f64::consts::LN_2;

use ndarray::Array2;
use nuggets_core::{Precision, Ragged, Random, Reference, Scalar, check};
use nuggets_sgns::{Chunk, Draws, Learner, Negatives, Sampler, Settings, SkipGram, Trainer, Weights, train_in_memory};
use nuggets_simd::{Cpu, Isa};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// The largest error of f32 against f64, relative to the largest value, after some hundred steps.
const TOLERANCE: f64 = 1e-5;
const TOPICS: usize = 4;
const COUNTS: [u64; 10 * TOPICS] = [1; _];

fn cpu(threads: usize) -> Cpu {
    Cpu::with(Isa::best(), Precision::F32, threads).unwrap()
}

/// Documents that each keep to the words of one topic. A word's topic is its id modulo `TOPICS`.
fn corpus(lengths: &[usize]) -> (Vec<u32>, Ragged) {
    let documents = Ragged::new(lengths.iter().copied());
    let word = |document, position| (Random::new(9).at(position as u64).below(10) * TOPICS + document % TOPICS) as u32;
    let words = documents.ranges().enumerate().flat_map(|(document, range)| range.map(move |at| word(document, at)));
    (words.collect(), documents)
}

/// Both tables and the loss after one chunk. The weights start large, so that every term matters.
fn outcome<D: SkipGram>(device: &D, lengths: &[usize], settings: &Settings) -> [Vec<f64>; 3] {
    let ((words, documents), random) = (corpus(lengths), Random::new(settings.seed));
    let table = |name| {
        let values = random.named(name).uniform([COUNTS.len(), settings.dim], 2.0 / (settings.dim as f64).powf(0.25));
        device.table([COUNTS.len(), 1, settings.dim], |row, column| Scalar::of(values[[row, column]])).unwrap()
    };
    let mut weights = Weights { inputs: table("inputs"), outputs: table("outputs") };
    let sampler = Sampler::new(device, &COUNTS, settings).unwrap();
    let draws = Draws::new(&sampler, settings, random, 0, words.len() as u64);
    let loss = device.skip_gram(&mut weights, Chunk::new(&words, &documents), draws).unwrap();
    let read = |table| device.read_table(table).unwrap().into_iter().map(Into::into).collect();
    [read(&weights.inputs), read(&weights.outputs), vec![loss.total, loss.predictions as f64]]
}

fn assert_conforms(lengths: &[usize], settings: &Settings) {
    let expected = outcome(&Reference, lengths, settings);
    for isa in Isa::available() {
        let found = outcome(&Cpu::with(isa, Precision::F32, 1).unwrap(), lengths, settings);
        for (expected, found) in expected.iter().zip(found) {
            let error = check::max_error(expected.iter().copied(), found);
            assert!(error < TOLERANCE, "{isa}: {error}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_instruction_set_matches_the_reference(
        dim in select(&[1, 2, 15, 16, 17, 31, 32, 33, 100, 200][..]),
        window in 1..8usize,
        negative in 1..14usize,
        negatives in select(&[Negatives::Shared, Negatives::PerPair][..]),
        sample in select(&[0.0, 0.005][..]),
        lengths in prop::collection::vec(select(&[0, 1, 2, 3, 11, 40][..]), 0..6),
        seed: u64,
    ) {
        let alpha = 0.005;
        let settings = Settings { dim, window, negative, negatives, sample, seed, alpha, ..Settings::default() };
        assert_conforms(&lengths, &settings);
    }
}

#[test]
fn a_document_of_many_parts_matches_the_reference() {
    assert_conforms(&[3, 9000, 2], &Settings { dim: 17, ..Settings::default() });
}

/// Whether every word is nearer to all words of its topic than to any other.
fn separates_topics(vectors: &Array2<f32>) -> bool {
    let distance = |a: usize, b: usize| (&vectors.row(a) - &vectors.row(b)).pow2().sum();
    let words = 0..vectors.nrows();
    words.clone().all(|word| {
        let (near, far): (Vec<_>, Vec<_>) = words.clone().partition(|other| other % TOPICS == word % TOPICS);
        near.iter().all(|&near| far.iter().all(|&far| distance(word, near) < distance(word, far)))
    })
}

#[test]
fn threads_learn_topics_and_the_loss_falls() {
    // Each thread needs several parts of the text.
    let (shared, per_pair) = (Negatives::Shared, Negatives::PerPair);
    for (threads, negatives, count) in
        [(1, shared, 800), (2, per_pair, 800), (4, shared, 8000), (16, shared, 8000), (64, shared, 11_000)]
    {
        let (words, documents) = corpus(&vec![50; count]);
        let settings = Settings { dim: 20, sample: 0.0, epochs: 2, negatives, ..Settings::default() };
        let mut trainer = Trainer::new(&cpu(threads), &COUNTS, words.len() as u64, &settings).unwrap();
        let losses = trainer.learn_epochs(Chunk::new(&words, &documents), 2).unwrap();
        assert!(losses[1].mean() < losses[0].mean() && losses[0].mean() < 6.0 * LN_2, "{threads}: {losses:?}");
        assert!(separates_topics(&trainer.into_vectors().unwrap()), "{threads} threads");
    }
}

#[test]
fn a_deterministic_run_depends_on_the_seed_but_not_on_threads_or_chunks() {
    let (words, documents) = corpus(&[5000; 3]);
    let settings = Settings { dim: 20, epochs: 2, deterministic: true, ..Settings::default() };
    let train = |threads, settings| train_in_memory(&cpu(threads), &COUNTS, &words, &documents, settings).unwrap();
    let (expected, reseeded) = (train(1, &settings), Settings { seed: 2, ..settings });
    assert_eq!(train(3, &settings), expected);
    assert_ne!(train(1, &reseeded), expected);

    let mut trainer = Trainer::new(&cpu(2), &COUNTS, words.len() as u64, &settings).unwrap();
    for _ in 0..settings.epochs {
        for (first_document, words) in words.chunks(5000).enumerate() {
            trainer.learn(Chunk { words, documents: &Ragged::new([5000]), first_document }).unwrap();
        }
        trainer.finish_epoch().unwrap();
    }
    assert_eq!(trainer.into_vectors().unwrap(), expected);
}

#[test]
fn a_word_deep_in_a_document_is_trained() {
    let settings = Settings { dim: 8, sample: 0.0, epochs: 1, min_alpha: 0.01, ..Settings::default() };
    let (mut words, documents) = corpus(&[50_010]);
    let train = |words: &[u32]| train_in_memory(&cpu(2), &COUNTS, words, &documents, &settings).unwrap();
    let untouched = train(&words);
    words[50_000] = 1;
    let trained = train(&words);
    assert_ne!(trained.row(1), untouched.row(1));
    assert_eq!(trained.row(2), untouched.row(2));
}

#[test]
fn errors_name_their_cause() {
    let (words, documents) = corpus(&[300]);
    let plain = Settings { sample: 0.0, ..Settings::default() };
    let assert_fails = |counts: &[u64], documents: &Ragged, settings: &Settings, cause: &str| {
        let error = train_in_memory(&cpu(1), counts, &words, documents, settings).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    };
    assert_fails(&[], &documents, &plain, "the vocabulary is empty");
    assert_fails(&[1, 1], &documents, &plain, "outside the vocabulary of 2 words");
    assert_fails(&COUNTS, &Ragged::new([7]), &plain, "add up to 7, but there are 300");
    assert_fails(&COUNTS, &Ragged::new([1; 300]), &plain, "nothing was trained");
    for (settings, cause) in [
        (Settings { negative: 0, ..plain }, "negative must be"),
        (Settings { epochs: 0, ..plain }, "epochs must be"),
        (Settings { sample: f64::NAN, ..plain }, "sample must be"),
        (Settings { alpha: 50.0, ..plain }, "diverged in epoch 1"),
    ] {
        assert_fails(&COUNTS, &documents, &settings, cause);
    }
}
