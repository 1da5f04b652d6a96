use nuggets_core::{Matrix, Module, Parameter, Random, Result};
use nuggets_dense::Gather;
use nuggets_rnn::{Config, Directions, Recurrent};

use super::encoder::Encoder;
use super::{Batch, Stage, module};
use crate::Settings;

/// DLRNN's body: a bidirectional RNN over each token joined to its document's vector.
pub struct Dlrnn<D: Recurrent> {
    encoder: Encoder<D>,
    token_rows: Gather<D>,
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
            token_rows: Gather::default(),
            states: Matrix::default(),
            states_gradient: Matrix::default(),
        })
    }

    /// `rows` has each token's row of the embedding's result.
    pub fn lay_out(&mut self, device: &D, batch: Batch<D>, rows: &[u32]) -> Result<()> {
        if !batch.is_training() {
            self.token_rows.assign(device, rows.iter().map(|&row| [row]))?;
        }
        let runs = batch.sentences().map(|sentence| (sentence, 0..sentence.forms.len()));
        self.encoder.lay_out(device, batch, runs, |sentence| sentence.document)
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
        let Self { encoder, token_rows, states, states_gradient } = self;
        let Some(trace) =
            encoder.forward(device, batch, (tokens, token_rows), Some(&batch.examples.documents), states)?
        else {
            return classify(states, states_gradient);
        };
        batch.drop_out(device, "states", trace.token_keys, states)?;
        classify(states, states_gradient)?;
        batch.drop_out(device, "states", trace.token_keys, states_gradient)?;
        trace.backward(device, states_gradient, tokens_gradient, None)
    }
}
