use nuggets_core::{Matrix, Module, Parameter, Random, Result};
use nuggets_dense::Gather;
use nuggets_rnn::{Config, Directions, Recurrent};

use super::encoder::Encoder;
use super::{Batch, Stage, module};
use crate::Settings;

/// DLRNN's body: a bidirectional RNN over each token joined to its document's vector.
pub struct Dlrnn<D: Recurrent> {
    encoder: Encoder<D>,
    document_rows: Gather<D>,
    documents: Matrix<D>,
    states: Matrix<D>,
    states_gradient: Matrix<D>,
}

module!(Dlrnn: encoder);

impl<D: Recurrent> Dlrnn<D> {
    pub fn new(device: &D, settings: &Settings, inputs: usize, document_dim: usize, random: Random) -> Result<Self> {
        let config = Config {
            layers: settings.layers,
            directions: Directions::Both,
            ..Config::new(settings.cell, inputs, settings.hidden)
        };
        Ok(Self {
            encoder: Encoder::new(device, config, document_dim, random)?.named("rnn"),
            document_rows: Gather::default(),
            documents: Matrix::default(),
            states: Matrix::default(),
            states_gradient: Matrix::default(),
        })
    }

    /// Hands each token's features to `classify`, which in training answers with their gradient.
    pub fn run(
        &mut self,
        device: &D,
        batch: Batch<D>,
        tokens: &Matrix<D>,
        classify: impl Stage<D>,
        tokens_gradient: &mut Matrix<D>,
    ) -> Result<()> {
        self.encoder.lay_out(device, batch.sentences().map(|sentence| (sentence, 0..sentence.forms.len())))?;
        if self.encoder.has_constant() {
            self.document_rows.assign(device, batch.sentences().map(|sentence| [sentence.document]))?;
            self.document_rows.forward(device, &batch.examples.documents, &mut self.documents)?;
        }
        let trace = self.encoder.forward(device, batch, tokens, &mut self.documents, &mut self.states)?;
        classify(&self.states, &mut self.states_gradient)?;
        trace.map_or(Ok(()), |trace| trace.backward(device, &mut self.states_gradient, tokens_gradient, None))
    }
}
