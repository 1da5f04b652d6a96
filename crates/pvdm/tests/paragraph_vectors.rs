//! PV-DM through its public interface: the CPU against the reference, pure inference, checkpoints and errors.

use ndarray::{Array2, ArrayView1, s};
use nuggets_core::{Precision, Ragged, Random, Reference, Scalar, check};
use nuggets_pvdm::{Context, Model, ParagraphVectors, Parts, Settings, Trainer};
use nuggets_sgns::{Chunk, Learner, Settings as Common};
use nuggets_simd::{Cpu, Isa};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// The largest error of f32 against f64, relative to the largest value, after some thousand steps.
const TOLERANCE: f64 = 1e-4;
const CONTEXTS: [Context; 2] = [Context::Mean, Context::Concatenate];
const COUNTS: [u64; 60] = [1; _];

fn cpu(threads: usize) -> Cpu {
    Cpu::with(Isa::best(), Precision::F32, threads).unwrap()
}

/// Documents that each draw on their own dozen of the words.
fn corpus(lengths: &[usize]) -> (Vec<u32>, Ragged) {
    let mut words = Vec::new();
    for (document, &length) in (0..).zip(lengths) {
        let (topic, text) = (Random::new(1).at(document), Random::new(2).at(document));
        words.extend((0..length as u64).map(|at| topic.at(text.at(at).below(12) as u64).below(COUNTS.len()) as u32));
    }
    (words, Ragged::new(lengths.iter().copied()))
}

fn train<D: ParagraphVectors>(device: &D, lengths: &[usize], settings: &Settings) -> (Model<D>, Array2<D::Scalar>) {
    let (words, documents) = corpus(lengths);
    Model::train_in_memory(device, &COUNTS, &words, &documents, settings).unwrap()
}

/// The losses, all that training makes, and the vectors that inference then gives.
fn outcome<D: ParagraphVectors>(device: &D, lengths: &[usize], settings: &Settings) -> Vec<Vec<f64>> {
    let (words, documents) = corpus(lengths);
    let mut trainer = Trainer::new(device, &COUNTS, words.len() as u64, lengths.len(), settings).unwrap();
    let losses = trainer.learn_epochs(Chunk::new(&words, &documents), settings.common.epochs).unwrap();
    let (model, trained) = trainer.finish().unwrap();
    let Parts { inputs, outputs, .. } = model.to_parts(device).unwrap();
    let losses = Array2::from_shape_fn([losses.len(), 1], |(epoch, _)| Scalar::of(losses[epoch].mean()));
    let matrices = [losses, inputs, outputs, trained, model.infer(device, &words, &documents).unwrap()];
    matrices.map(|matrix| matrix.into_iter().map(Into::into).collect()).into()
}

fn assert_conforms(lengths: &[usize], settings: &Settings) {
    let expected = outcome(&Reference, lengths, settings);
    for isa in Isa::available() {
        let found = outcome(&Cpu::with(isa, Precision::F32, 1).unwrap(), lengths, settings);
        for (index, (expected, found)) in expected.iter().zip(found).enumerate() {
            let error = check::max_error(expected.iter().copied(), found);
            assert!(error < TOLERANCE, "{isa}, result {index}: {error}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_instruction_set_matches_the_reference(
        (dim, context) in (select(&[1, 15, 16, 17, 33, 100, 128, 150, 270][..]), select(&CONTEXTS[..])),
        (window, negative) in (1..6usize, select(&[1, 3, 4, 5, 6, 15, 16][..])),
        mut lengths in prop::collection::vec(select(&[0, 1, 2, 11][..]), 0..5),
        seed: u64,
    ) {
        lengths.insert(lengths.len() / 2, 40);
        let (sample, epochs, alpha) = (0.005, 3, 0.1);
        let common = Common { dim, window, negative, sample, epochs, alpha, seed, ..Common::default() };
        assert_conforms(&lengths, &Settings { context, common });
    }
}

#[test]
fn a_document_of_many_parts_matches_the_reference() {
    for context in CONTEXTS {
        assert_conforms(
            &[2, 9000, 3],
            &Settings { context, common: Common { dim: 5, epochs: 1, ..Settings::default().common } },
        );
    }
}

fn cosine(a: ArrayView1<f32>, b: ArrayView1<f32>) -> f32 {
    a.dot(&b) / (a.dot(&a) * b.dot(&b)).sqrt()
}

#[test]
fn inferred_documents_find_themselves() {
    let lengths = [300; 60];
    let (words, documents) = corpus(&lengths);
    for (threads, context) in [(1, Context::Mean), (4, Context::Mean), (2, Context::Concatenate)] {
        let settings =
            Settings { context, common: Common { dim: 32, window: 2, sample: 0.0, ..Settings::default().common } };
        let (model, trained) = train(&cpu(threads), &lengths, &settings);
        for (own, inferred) in model.infer(&cpu(threads), &words, &documents).unwrap().outer_iter().enumerate() {
            let likeness = |document: &usize| cosine(inferred, trained.row(*document));
            let nearest = (0..lengths.len()).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            assert_eq!(nearest, Some(own), "{context} on {threads} threads");
        }
    }
}

#[test]
fn inference_depends_on_the_whole_text_and_on_nothing_else() {
    for context in CONTEXTS {
        let settings =
            Settings { context, common: Common { dim: 20, window: 2, sample: 0.0, ..Settings::default().common } };
        let (model, _) = train(&cpu(1), &[300; 60], &settings);
        let infer_alone = |words: &[u32]| model.infer(&cpu(1), words, &Ragged::new([words.len()])).unwrap();
        let (words, documents) = corpus(&[30, 0, 1, 12_000, 7]);
        let together = model.infer(&cpu(3), &words, &documents).unwrap();
        for (vector, range) in together.outer_iter().zip(documents.ranges()) {
            assert_eq!(infer_alone(&words[range.clone()]).row(0), vector);
            assert_eq!(vector.iter().all(|&value| value == 0.0), range.is_empty());
        }

        // A new ending pulls the vector towards that of the ending alone.
        let (long, ending) = (&words[documents.range(3)], words[documents.range(0)].repeat(100));
        let likeness = |words: &[u32]| cosine(infer_alone(words).row(0), infer_alone(&ending).row(0));
        assert!(likeness(&[long, &ending].concat()) > likeness(long) + 0.1);
        assert_eq!(model.infer(&cpu(2), &[], &Ragged::default()).unwrap().dim(), (0, 20));
    }
}

#[test]
fn deterministic_training_repeats_on_any_threads() {
    let settings = Settings {
        context: Context::Mean,
        common: Common { dim: 20, epochs: 2, deterministic: true, ..Settings::default().common },
    };
    assert_eq!(outcome(&cpu(1), &[3000; 5], &settings), outcome(&cpu(3), &[3000; 5], &settings));
}

#[test]
fn parts_restore_a_model_and_are_checked() {
    let (cpu, (words, documents)) = (cpu(1), corpus(&[50]));
    for context in CONTEXTS {
        let (model, _) =
            train(&cpu, &[100; 4], &Settings { context, common: Common { dim: 17, ..Settings::default().common } });
        let parts = model.to_parts(&cpu).unwrap();
        let restored = Model::from_parts(&cpu, parts.clone()).unwrap();
        assert_eq!(restored.infer(&cpu, &words, &documents).unwrap(), model.infer(&cpu, &words, &documents).unwrap());

        let refusal = |parts| Model::from_parts(&cpu, parts).err().unwrap().to_string();
        let narrow = Parts { outputs: parts.outputs.slice(s![.., ..3]).to_owned(), ..parts.clone() };
        assert!(refusal(narrow).contains("output table has shape [60, 3]"));
        assert!(refusal(Parts { inputs: &parts.inputs * f32::NAN, ..parts }).contains("not finite"));
        assert!(model.infer(&cpu, &[60], &Ragged::new([1])).unwrap_err().to_string().contains("word id 60"));
    }
}
