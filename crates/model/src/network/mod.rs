//! The two networks, with manual backprop. Each `run` reads top to bottom as the forward pass, then its mirror image.
//!
//! Before it, each `lay_out` does all of the host's work for the batch. A GPU then gets the lists in one upload, and
//! the kernels with nothing in between.

mod dlrnn;
mod embedding;
mod encoder;
mod fbrnn;
mod output;

use either::Either;
use nuggets_core::{Array, Device, Matrix, Module, Parameter, Random, Result};
use nuggets_dense::{Dropout, Mask, Placement};
use nuggets_rnn::Recurrent;

use crate::{Architecture, Examples, Sentence, Settings};
use dlrnn::Dlrnn;
use embedding::Embedding;
use fbrnn::Fbrnn;
use output::OutputLayer;

/// The sizes that come from the data, not from the settings.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// Rows of the word table.
    pub words: usize,
    /// The length of a document vector; 0 for none.
    pub document: usize,
    /// Logits for each item.
    pub classes: usize,
}

/// What makes a pass a training pass.
pub struct Lesson<'a, D: Device> {
    /// This step's stream of dropout masks.
    pub random: Random,
    /// A single element that the batch's summed loss is added to.
    pub loss: &'a mut Matrix<D>,
}

/// DLRNN or FBRNN, from token ids to logits.
pub struct Network<D: Recurrent> {
    embedding: Embedding<D>,
    body: Body<D>,
    output: OutputLayer<D>,
    dropout: f64,
    tokens: Matrix<D>,
    tokens_gradient: Matrix<D>,
}

impl<D: Recurrent> Network<D> {
    /// A network with random weights.
    pub fn new(device: &D, settings: &Settings, sizes: Sizes) -> Result<Self> {
        let random = Random::new(settings.seed).named("weights");
        let inputs = settings.word_dim + settings.spelling_dim;
        let (body, features) = match settings.model {
            Architecture::Dlrnn => (
                Body::Dlrnn(Box::new(Dlrnn::new(device, settings, inputs, sizes.document, random)?)),
                2 * settings.hidden,
            ),
            Architecture::Fbrnn => {
                (Body::Fbrnn(Box::new(Fbrnn::new(device, settings, inputs, random)?)), settings.dense)
            }
        };
        Ok(Self {
            embedding: Embedding::new(device, settings, sizes.words, random)?,
            body,
            output: OutputLayer::new(device, settings.head, features, sizes.classes, random)?,
            dropout: settings.dropout,
            tokens: Matrix::default(),
            tokens_gradient: Matrix::default(),
        })
    }

    /// The logits of every item of the sentences with these indices.
    pub fn infer(&mut self, device: &D, examples: &Examples<D>, sentences: &[usize]) -> Result<&Matrix<D>> {
        self.run(device, Batch { examples, indices: sentences, noise: None }, None)?;
        Ok(&self.output.logits)
    }

    /// Overwrites every parameter's gradient with that of the mean loss on these sentences. Allocates nothing once warm.
    pub fn learn(&mut self, device: &D, examples: &Examples<D>, sentences: &[usize], lesson: Lesson<D>) -> Result<()> {
        let noise = Some(Noise { rate: self.dropout, random: lesson.random });
        self.run(device, Batch { examples, indices: sentences, noise }, Some(lesson.loss))
    }

    fn run(&mut self, device: &D, batch: Batch<D>, loss: Option<&mut Matrix<D>>) -> Result<()> {
        let Self { embedding, output, tokens, tokens_gradient, .. } = self;
        embedding.lay_out(device, batch)?;
        match &mut self.body {
            Body::Dlrnn(body) => body.lay_out(device, batch, &embedding.rows)?,
            Body::Fbrnn(body) => body.lay_out(device, batch, &embedding.rows)?,
        }
        output.lay_out(device, batch)?;

        embedding.forward(device, batch, tokens)?;
        let classify = |features: &Matrix<D>, gradient: &mut Matrix<D>| output.run(device, features, loss, gradient);
        match &mut self.body {
            Body::Dlrnn(body) => body.run(device, batch, tokens, classify, tokens_gradient)?,
            Body::Fbrnn(body) => body.run(device, batch, tokens, classify, tokens_gradient)?,
        }
        if batch.is_training() { embedding.backward(device, batch, tokens_gradient) } else { Ok(()) }
    }

    /// The word table, which detection fills with only the words at hand.
    pub(crate) fn words_mut(&mut self) -> &mut Parameter<D> {
        &mut self.embedding.words
    }
}

/// Implements [`Module`] by listing the fields that are modules.
macro_rules! module {
    ($type:ident: $first:ident $(, $field:ident)*) => {
        impl<D: Recurrent> Module<D> for $type<D> {
            fn parameters(&self) -> impl Iterator<Item = &Parameter<D>> {
                self.$first.parameters()$(.chain(self.$field.parameters()))*
            }

            fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter<D>> {
                self.$first.parameters_mut()$(.chain(self.$field.parameters_mut()))*
            }
        }
    };
}
use module;

module!(Network: embedding, body, output);

/// What lies between the embedding and the output layer.
enum Body<D: Recurrent> {
    Dlrnn(Box<Dlrnn<D>>),
    Fbrnn(Box<Fbrnn<D>>),
}

impl<D: Recurrent> Module<D> for Body<D> {
    fn parameters(&self) -> impl Iterator<Item = &Parameter<D>> {
        match self {
            Self::Dlrnn(body) => Either::Left(body.parameters()),
            Self::Fbrnn(body) => Either::Right(body.parameters()),
        }
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter<D>> {
        match self {
            Self::Dlrnn(body) => Either::Left(body.parameters_mut()),
            Self::Fbrnn(body) => Either::Right(body.parameters_mut()),
        }
    }
}

/// A part of a pass that reads one matrix and writes a gradient.
trait Stage<D: Device>: FnOnce(&Matrix<D>, &mut Matrix<D>) -> Result<()> {}

impl<D: Device, F: FnOnce(&Matrix<D>, &mut Matrix<D>) -> Result<()>> Stage<D> for F {}

/// The sentences of one pass.
struct Batch<'a, D: Device> {
    examples: &'a Examples<D>,
    indices: &'a [usize],
    /// Present in training.
    noise: Option<Noise>,
}

impl<D: Device> Clone for Batch<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Device> Copy for Batch<'_, D> {}

#[derive(Clone, Copy)]
struct Noise {
    rate: f64,
    random: Random,
}

impl<'a, D: Recurrent> Batch<'a, D> {
    fn sentences(self) -> impl Iterator<Item = &'a Sentence> + Clone {
        self.indices.iter().map(|&index| &self.examples.sentences[index])
    }

    fn is_training(self) -> bool {
        self.noise.is_some()
    }

    /// The same batch with dropout masks of its own.
    fn within(self, part: &str) -> Self {
        Self { noise: self.noise.map(|noise| Noise { random: noise.random.named(part), ..noise }), ..self }
    }

    fn dropout<'k>(self, site: &str, keys: &'k Column<D>) -> Option<Dropout<'k, D>> {
        self.within(site).noise.map(|Noise { rate, random }| Dropout { rate, random, keys: &keys.on_device })
    }

    /// A lookup's place from `column` on, which in training has the site's mask from `mask_column` on.
    fn masked<'k>(self, site: &str, keys: &'k Column<D>, column: usize, mask_column: usize) -> Placement<'k, D> {
        Placement { column, mask: self.dropout(site, keys).map(|dropout| Mask { dropout, first_column: mask_column }) }
    }

    /// In training, masks `values`: forward, and with the same `site` their gradient.
    fn drop_out(self, device: &D, site: &str, keys: &Column<D>, values: &mut Matrix<D>) -> Result<()> {
        self.dropout(site, keys).map_or(Ok(()), |dropout| dropout.apply(device, values))
    }
}

/// Numbers that the host works out for each batch, such as dropout keys.
struct Column<D: Device> {
    staged: Vec<u32>,
    on_device: Array<D, u32>,
}

impl<D: Device> Default for Column<D> {
    fn default() -> Self {
        Self { staged: Vec::new(), on_device: Array::default() }
    }
}

impl<D: Device> Column<D> {
    fn assign(&mut self, device: &D, values: impl Iterator<Item = u32>) -> Result<()> {
        self.staged.clear();
        self.staged.extend(values);
        self.on_device.assign_column(device, &self.staged)
    }
}
