//! What a whole training step asks of a GPU, as counted by the emulator. docs/hopper.md quotes these counts.
//!
//! Run with `tests/emulator/run --traffic` and `--include-ignored`.

use nuggets_core::{Device, Matrix, Precision, Random};
use nuggets_cuda::Cuda;
use nuggets_dense::{Adam, AdamSettings};
use nuggets_model::{Architecture, Examples, Form, Lesson, Network, Sentence, Settings, Sizes};
use nuggets_tests::counters::Counters;

/// Sentences of one length, in which every token is an item, and words are drawn evenly.
struct Workload {
    settings: Settings,
    sizes: Sizes,
    sentences: u32,
    length: usize,
}

impl Workload {
    /// The paper's settings, with Adam lazy on the word table.
    fn papers(model: Architecture) -> Self {
        let settings = Settings { lazy_adam: true, ..Settings::paper(model) };
        Self { settings, sizes: Sizes { words: 20_000, document: 100, classes: 34 }, sentences: 100, length: 25 }
    }

    /// The same launches, on little data.
    fn small(model: Architecture) -> Self {
        let settings = Settings { hidden: 24, word_dim: 16, dense: 16, ..Self::papers(model).settings };
        Self { settings, sizes: Sizes { words: 100, document: 8, classes: 5 }, sentences: 6, length: 5 }
    }

    fn examples(&self, cuda: &Cuda) -> Examples<Cuda> {
        let sentence = |key: u32| {
            let form = |token| Random::new(key.into()).at(token as u64).below(self.sizes.words) as u32;
            let (tokens, labels) = (0..self.length, vec![1; self.length]);
            let (forms, items) = (tokens.clone().map(form).collect(), tokens.map(|token| token..token + 1).collect());
            Sentence { document: key, key, forms, labels, items, spans: Vec::new() }
        };
        Examples {
            sentences: (0..self.sentences).map(sentence).collect(),
            forms: (0..self.sizes.words as u32).map(|word| Form { word, spelling: [0].into() }).collect(),
            documents: Matrix::zeros(cuda, [self.sentences as usize, self.sizes.document]).unwrap(),
        }
    }

    /// What `steps` warm steps queue, and what they have cost once they have run.
    fn count(&self, steps: usize) -> [Counters; 2] {
        let cuda = &Cuda::new(0, Precision::Bf16).unwrap();
        let (examples, batch) = (self.examples(cuda), Vec::from_iter(0..self.sentences as usize));
        let mut network = Network::new(cuda, &self.settings, self.sizes).unwrap();
        let (mut adam, mut loss) = (Adam::new(AdamSettings::default()), Matrix::zeros(cuda, [1, 1]).unwrap());
        let mut train = |steps| {
            for _ in 0..steps {
                network.learn(cuda, &examples, &batch, Lesson { random: Random::new(1), loss: &mut loss }).unwrap();
                adam.step(cuda, &mut network).unwrap();
            }
        };
        train(1);
        cuda.synchronize().unwrap();
        let warm = Counters::now();
        train(steps);
        let queued = Counters::now() - warm;
        cuda.synchronize().unwrap();
        [queued, Counters::now() - warm]
    }

    /// Our kernels and cuBLAS's products; then the KiB uploaded, read and written.
    fn summary(&self) -> ([usize; 2], [usize; 3]) {
        let [_, step] = self.count(1);
        println!("{}: {step:?}", self.settings.model);
        assert_eq!((step.graphs, step.copies), (0, 0));
        (
            [step.kernels, step.products],
            [step.bytes_uploaded, step.bytes_read, step.bytes_written].map(|bytes| bytes >> 10),
        )
    }
}

#[test]
#[ignore = "needs the emulator"]
fn a_small_step_keeps_its_counts() {
    let found = [Architecture::Dlrnn, Architecture::Fbrnn].map(|model| Workload::small(model).summary());
    assert_eq!(found, [([22, 10], [1, 505, 267]), ([61, 27], [6, 770, 434])]);
}

#[test]
#[ignore = "needs the emulator"]
fn the_papers_dlrnn_step_keeps_its_counts() {
    assert_eq!(Workload::papers(Architecture::Dlrnn).summary(), ([22, 10], [79, 199_921, 116_877]));
}

#[test]
#[ignore = "needs the emulator"]
fn the_papers_fbrnn_step_keeps_its_counts() {
    assert_eq!(Workload::papers(Architecture::Fbrnn).summary(), ([62, 27], [440, 185_995, 136_049]));
}

/// The emulator runs nothing until the host waits, so here the host is ten batches ahead.
#[test]
#[ignore = "needs the emulator"]
fn the_host_prepares_later_batches_while_the_first_is_unfinished() {
    for model in [Architecture::Dlrnn, Architecture::Fbrnn] {
        let mut workload = Workload::small(model);
        (workload.settings.layers, workload.settings.spelling_dim) = (2, 4);
        let [queued, finished] = workload.count(10);
        assert_eq!((queued.waits, queued.allocations, finished.waits), (0, 0, 1));
    }
}
