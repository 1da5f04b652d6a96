//! Skip-gram and PV-DM on CUDA against the reference. The CPU's tests are in their own crates.
//!
//! A kernel is compiled for each size, so the sizes are chosen, and only the texts and seeds are drawn.

use ndarray::{Array2, array};
use nuggets_core::{Ragged, Random, Reference, Scalar};
use nuggets_cuda::Cuda;
use nuggets_pvdm::{Context, Inference, ParagraphVectors};
use nuggets_sgns::{Chunk, Crowd, Draws, Hidden, Loss, Negatives, Sampler, Settings, SkipGram, Tables, Weights};
use nuggets_tests::devices::{gpus, tolerance};
use nuggets_tests::{Tensors, seeded};
use proptest::prelude::*;
use proptest::sample::select;

/// Few enough that a window often has a word twice, and enough for a crowd of three.
const WORDS: usize = 48;
/// `dim`, `window` and `negative`: within one `float4`; over several tiles each way; too large for shared memory.
const SIZES: [[usize; 3]; 3] = [[3, 1, 1], [130, 5, 9], [260, 17, 2]];

/// Embeddings are f32 in either precision.
fn cuda() -> &'static Cuda {
    &gpus()[0]
}

/// A chunk from the middle of a corpus, and how to train on it.
#[derive(Clone, Debug)]
struct Case {
    words: Vec<u32>,
    documents: Ragged,
    counts: Vec<u64>,
    settings: Settings,
}

impl Case {
    const FIRST_DOCUMENT: usize = 2;

    fn new(lengths: &[usize], settings: Settings) -> Self {
        let (documents, random) = (Ragged::new(lengths.iter().copied()), Random::new(settings.seed).named("text"));
        let words = (0..documents.tokens() as u64).map(|at| random.at(at).below(WORDS) as u32).collect();
        Self { words, documents, counts: (1..=WORDS as u64).map(|rank| 1000 / rank).collect(), settings }
    }

    fn chunk(&self) -> Chunk<'_> {
        Chunk { words: &self.words, documents: &self.documents, first_document: Self::FIRST_DOCUMENT }
    }

    /// The position is past 32 bits, and the rate falls enough to tell one word's from the next.
    fn draws<'a, D: Tables>(&'a self, sampler: &'a Sampler<D>) -> Draws<'a, D> {
        let (position, decay) = (1 << 33, self.settings.alpha / 1e3);
        let first_rate = self.settings.alpha + decay * position as f64;
        Draws {
            sampler,
            settings: &self.settings,
            stream: Random::new(self.settings.seed),
            position,
            first_rate,
            decay,
        }
    }

    /// The values start large, so that every term matters.
    fn table<D: Tables>(&self, device: &D, name: &str, [rows, slots]: [usize; 2]) -> D::Table {
        let width = slots * self.settings.dim;
        let values = Random::new(self.settings.seed).named(name).uniform([rows, width], (width as f64).powf(-0.25));
        device.table([rows, slots, self.settings.dim], |row, column| Scalar::of(values[[row, column]])).unwrap()
    }

    fn weights<D: Tables>(&self, device: &D, fillers: usize, slots: usize) -> Weights<D> {
        let inputs = self.table(device, "inputs", [WORDS + fillers, 1]);
        Weights { inputs, outputs: self.table(device, "outputs", [WORDS, slots]) }
    }

    fn skip_gram<D: SkipGram>(&self, device: &D) -> Tensors {
        let sampler = Sampler::new(device, &self.counts, &self.settings).unwrap();
        let mut weights = self.weights(device, 0, 1);
        let loss = device.skip_gram(&mut weights, self.chunk(), self.draws(&sampler)).unwrap();
        results(device, loss, &[("inputs", &weights.inputs), ("outputs", &weights.outputs)])
    }

    fn paragraph_vectors<D: ParagraphVectors>(&self, device: &D, context: Context) -> Tensors {
        let (chunk, settings) =
            (self.chunk(), nuggets_pvdm::Settings { context, common: self.settings.clone() }.sampling());
        let sampler = Sampler::new(device, &self.counts, &settings).unwrap();
        let mut weights = match context {
            Context::Mean => self.weights(device, 0, 1),
            Context::Concatenate => self.weights(device, 1, 1 + 2 * settings.window),
        };
        let [mut trained, mut inferred] = [Self::FIRST_DOCUMENT, 0]
            .map(|first| self.table(device, "vectors", [first + self.documents.sequences(), 1]));
        let draws = Draws { settings: &settings, ..self.draws(&sampler) };
        let loss = device.train_documents(&mut weights, &mut trained, context, chunk, draws).unwrap();
        let inference = Inference { sampler: &sampler, settings };
        device.infer_documents(&weights, &mut inferred, context, chunk, &inference).unwrap();
        let Weights { inputs, outputs } = &weights;
        results(device, loss, &[("inputs", inputs), ("outputs", outputs), ("trained", &trained), ("new", &inferred)])
    }
}

fn results<D: Tables>(device: &D, loss: Loss, tables: &[(&str, &D::Table)]) -> Tensors {
    let read = |&(name, table): &(&str, _)| (name.into(), device.read_table(table).unwrap().mapv(Into::into));
    let sums = [("loss".into(), array![[loss.total]]), ("predictions".into(), array![[loss.predictions as f64]])];
    Tensors(tables.iter().map(read).chain(sums).collect())
}

fn assert_close(expected: &Tensors, found: &Tensors) {
    expected.assert_close(found, tolerance(cuda().precision()), "cuda");
}

fn sized([dim, window, negative]: [usize; 3]) -> Settings {
    Settings { dim, window, negative, epochs: 2, alpha: 0.02, deterministic: true, ..Settings::default() }
}

prop_compose! {
    /// A sample of 0.0001 drops so many words that a piece looks far for its context.
    fn cases()(
        sizes in select(&SIZES[..]),
        lengths in prop::collection::vec(select(&[0, 1, 2, 3, 11, 33, 140][..]), 0..5),
        sample in select(&[0.0, 0.01, 0.0001][..]),
        shrink_windows: bool,
        seed: u64,
    ) -> Case {
        Case::new(&lengths, Settings { sample, shrink_windows, seed, ..sized(sizes) })
    }
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    #[ignore = "needs CUDA"]
    fn skip_gram_matches_the_reference(
        mut case in cases(),
        negatives in select(&[Negatives::Shared, Negatives::PerPair][..]),
    ) {
        case.settings.negatives = negatives;
        assert_close(&case.skip_gram(&Reference), &case.skip_gram(cuda()));
    }

    #[test]
    #[ignore = "needs CUDA"]
    fn paragraph_vectors_match_the_reference(
        case in cases(),
        context in select(&[Context::Mean, Context::Concatenate][..]),
    ) {
        assert_close(&case.paragraph_vectors(&Reference, context), &case.paragraph_vectors(cuda(), context));
    }
}

#[test]
#[ignore = "needs CUDA"]
fn every_kernel_matches_on_a_long_document_and_repeats_bit_for_bit() {
    for sizes in SIZES {
        for (negatives, context) in [(Negatives::Shared, Context::Mean), (Negatives::PerPair, Context::Concatenate)] {
            let case = Case::new(&[2, 3 * Crowd::PIECE + 1, 5], Settings { negatives, sample: 0.01, ..sized(sizes) });
            let [first, second] = [(); 2].map(|()| [case.skip_gram(cuda()), case.paragraph_vectors(cuda(), context)]);
            assert_close(&case.skip_gram(&Reference), &first[0]);
            assert_close(&case.paragraph_vectors(&Reference, context), &first[1]);
            assert!(first == second, "{sizes:?}, {negatives}, {context}");
        }
    }
}

/// Only the first document has a pair, so the result does not depend on the order of the warps.
#[test]
#[ignore = "needs CUDA"]
fn rows_in_a_crowd_take_their_share_of_each_step() {
    let settings = Settings { sample: 0.0, deterministic: false, ..sized(SIZES[1]) };
    let mut case = Case::new(&[2, 1, 1], settings.clone());
    (case.words, case.counts[0]) = (vec![0, 47, 1, 2], 1_000_000);
    let (before, sampler) =
        (case.weights(&Reference, 0, 1), Sampler::new(&Reference, &case.counts, &settings).unwrap());
    let step = |after: &Tensors| -> Array2<f64> { &after.0["inputs"] - &before.inputs };
    let (whole, found) = (step(&case.skip_gram(&Reference)), step(&case.skip_gram(cuda())));

    // Word 47 is the context of the first window, and word 0 of the second, whose noise words have moved by then.
    let [share, _] = Crowd::new(&settings, Hidden::Each, WORDS, 3).shares(sampler.usage.as_slice()[0], 0.02);
    let ratio = |row| found.row(row).dot(&whole.row(row)) / whole.row(row).pow2().sum();
    assert!(share < 0.8 && (ratio(0) - f64::from(share)).abs() < 0.01, "{} is not {share}", ratio(0));
    assert!((ratio(47) - 1.0).abs() < 1e-4, "{}", ratio(47));
}

#[test]
#[ignore = "needs CUDA"]
fn what_would_overrun_a_table_is_refused() {
    let case = Case::new(&[3], sized(SIZES[0]));
    let (cuda, sampler) = (cuda(), Sampler::new(cuda(), &case.counts, &case.settings).unwrap());
    let refusal = |fillers, documents, words: &[u32]| {
        let (mut weights, mut vectors) = (case.weights(cuda, fillers, 1), case.table(cuda, "vectors", [documents, 1]));
        let chunk = Chunk { words, ..case.chunk() };
        let result = cuda.train_documents(&mut weights, &mut vectors, Context::Mean, chunk, case.draws(&sampler));
        result.unwrap_err().to_string()
    };
    assert_eq!(refusal(1, 3, &case.words), "the input table has shape [49, 3], but [48, 3] is needed");
    assert_eq!(refusal(0, 2, &case.words), "the table of documents has 2 rows, but 3 are needed");
    assert_eq!(refusal(0, 3, &[0, 48, 1]), "word id 48 is outside the vocabulary of 48 words");
}
