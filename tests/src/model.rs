//! A training pass of a tiny DLRNN or FBRNN, from tensors to tensors.

use nuggets_core::{Matrix, Module, Random, Reference, Scalar};
use nuggets_dense::NO_LABEL;
use nuggets_model::{Architecture, Examples, Form, Head, Lesson, Network, Sentence, Settings, Sizes};
use nuggets_rnn::Recurrent;

use crate::Tensors;

/// Six words, document vectors of two, and three classes.
pub const SIZES: Sizes = Sizes { words: 6, document: 2, classes: 3 };

/// Settings, and sentences to learn from.
#[derive(Clone, Debug)]
pub struct Case {
    /// The network.
    pub settings: Settings,
    /// One batch.
    pub sentences: Vec<Sentence>,
}

impl Case {
    /// Two layers with dropout and word dropout. Some of FBRNN's candidates have an empty context, or two.
    pub fn new(model: Architecture, head: Head) -> Self {
        let settings = Settings {
            head,
            hidden: 3,
            layers: 2,
            word_dim: 3,
            spelling_dim: 0,
            branch_dim: 2,
            dense: 7,
            dropout: 0.2,
            word_dropout: 0.2,
            lazy_adam: true,
            ..Settings::paper(model)
        };
        let shapes = [
            (vec![1, 2, 3, 2, 5], vec![0..1, 0..3, 1..2, 2..3, 2..5, 4..5]),
            (vec![4], std::iter::once(0..1).collect()),
            (vec![3, 0, 1], vec![0..3, 1..2]),
        ];
        let sentences = shapes.into_iter().zip(0..).map(|((forms, candidates), index)| {
            let tokens = (0..forms.len()).map(|token| token..token + 1).collect();
            let items = if model == Architecture::Dlrnn { tokens } else { candidates };
            let labels = (index..).take(items.len()).flat_map(|item| match head {
                Head::Softmax => vec![item % 3],
                Head::Sigmoid => [[NO_LABEL, NO_LABEL], [1, NO_LABEL], [0, 2]][item as usize % 3].into(),
            });
            Sentence { document: index % 2, key: 10 + index, forms, labels: labels.collect(), items, spans: Vec::new() }
        });
        Self { settings, sentences: sentences.collect() }
    }

    /// Random weights, large enough that no gradient is lost in rounding.
    pub fn draw(&self, seed: u64) -> Tensors {
        let mut tensors = Tensors::default();
        for parameter in Network::new(&Reference, &self.settings, SIZES).unwrap().parameters() {
            tensors.draw(&parameter.name, parameter.value.shape(), Random::new(seed));
        }
        tensors
    }

    /// The sentences on a device.
    pub fn examples<D: Recurrent>(&self, device: &D) -> Examples<D> {
        let forms = (0..SIZES.words as u32).map(|word| Form { word, spelling: (word % 2..3).collect() }).collect();
        let documents = Random::new(9).uniform([2, SIZES.document], 1.0).mapv(Scalar::of);
        Examples {
            sentences: self.sentences.clone(),
            forms,
            documents: Matrix::from_view(device, documents.view()).unwrap(),
        }
    }

    /// The logits without dropout, and the mean loss and all gradients with it.
    pub fn run<D: Recurrent>(&self, device: &D, given: &Tensors) -> Tensors {
        let (examples, batch) = (self.examples(device), Vec::from_iter(0..self.sentences.len()));
        let mut network = Network::new(device, &self.settings, SIZES).unwrap();
        given.upload_values(device, &mut network);
        let (mut found, mut loss) = (Tensors::default(), Matrix::zeros(device, [1, 1]).unwrap());
        found.download(device, "logits", network.infer(device, &examples, &batch).unwrap());
        network.learn(device, &examples, &batch, Lesson { random: Random::new(3), loss: &mut loss }).unwrap();
        found.download(device, "loss", &loss);
        let items = found.0["logits"].nrows();
        *found.0.get_mut("loss").unwrap() /= items as f64;
        found.download_gradients(device, &network);
        found
    }
}
