use std::ops::Range;

use nuggets_core::{Matrix, Module, Parameter, Ragged, Random, Result};
use nuggets_dense::Linear;
use nuggets_rnn::{Config, Input, InputGradient, Output, OutputGradient, Recurrent, Rnn, Tape};

use super::{Batch, Column, module};
use crate::Sentence;

/// An RNN whose input is each token joined to a vector that is constant over the sequence, with dropout on its output.
///
/// The constant's share of `W x` is the same at every token, so it is computed once, as a per-sequence bias.
pub struct Encoder<D: Recurrent> {
    rnn: Rnn<D>,
    /// The columns of the first layer's input weights that face the constant.
    constant: Option<Linear<D>>,
    sequences: Ragged,
    token_keys: Column<D>,
    sequence_keys: Column<D>,
    bias: Matrix<D>,
    bias_gradient: Matrix<D>,
}

module!(Encoder: rnn, constant);

/// A training pass that awaits its gradient.
pub struct Trace<'a, D: Recurrent> {
    tape: Tape<'a, D>,
    batch: Batch<'a, D>,
    constant: Option<&'a mut Linear<D>>,
    constants: &'a Matrix<D>,
    token_keys: &'a Column<D>,
    sequence_keys: &'a Column<D>,
    bias_gradient: &'a mut Matrix<D>,
}

impl<D: Recurrent> Encoder<D> {
    pub fn new(device: &D, config: Config, constant_dim: usize, random: Random) -> Result<Self> {
        let constant = (constant_dim > 0).then(|| Linear::new(device, constant_dim, config.bias_width(), random));
        Ok(Self {
            rnn: Rnn::new(device, config, random)?,
            constant: constant.transpose()?.map(|linear| linear.without_bias().named("constant")),
            sequences: Ragged::default(),
            token_keys: Column::default(),
            sequence_keys: Column::default(),
            bias: Matrix::default(),
            bias_gradient: Matrix::default(),
        })
    }

    pub fn has_constant(&self) -> bool {
        self.constant.is_some()
    }

    /// Sets the sequences of the next pass: stretches of sentences.
    pub fn lay_out<'s>(
        &mut self,
        device: &D,
        runs: impl Iterator<Item = (&'s Sentence, Range<usize>)> + Clone,
    ) -> Result<()> {
        self.sequences.clear();
        runs.clone().for_each(|(_, tokens)| self.sequences.push(tokens.len()));
        self.sequence_keys.assign(device, runs.clone().map(|(sentence, _)| sentence.key))?;
        self.token_keys
            .assign(device, runs.flat_map(|(sentence, tokens)| tokens.map(|token| sentence.token_key(token))))
    }

    /// Encodes `tokens`, given a row of `constants` for each sequence. Returns a trace in training.
    pub fn forward<'a>(
        &'a mut self,
        device: &D,
        batch: Batch<'a, D>,
        tokens: &'a Matrix<D>,
        constants: &'a mut Matrix<D>,
        states: &mut Matrix<D>,
    ) -> Result<Option<Trace<'a, D>>> {
        let Self { rnn, constant, sequences, token_keys, sequence_keys, bias, bias_gradient } = self;
        if let Some(linear) = constant {
            batch.drop_out(device, "constant", sequence_keys, constants)?;
            linear.forward(device, constants, bias)?;
        }
        let input = Input {
            sequence_bias: constant.is_some().then_some(bias),
            dropout: batch.dropout("layers", token_keys),
            ..Input::new(sequences, tokens)
        };
        if !batch.is_training() {
            return rnn.infer(device, input, Output::new(states)).map(|()| None);
        }
        let tape = rnn.forward(device, input, Output::new(states))?;
        batch.drop_out(device, "states", token_keys, states)?;
        Ok(Some(Trace {
            tape,
            batch,
            constant: constant.as_mut(),
            constants,
            token_keys,
            sequence_keys,
            bias_gradient,
        }))
    }
}

impl<D: Recurrent> Trace<'_, D> {
    /// Turns the gradient of the states into those of the parameters, the tokens and, if wanted, the constants.
    pub fn backward(
        self,
        device: &D,
        states: &mut Matrix<D>,
        tokens: &mut Matrix<D>,
        mut constants: Option<&mut Matrix<D>>,
    ) -> Result<()> {
        self.batch.drop_out(device, "states", self.token_keys, states)?;
        let sequence_bias = self.constant.is_some().then_some(&mut *self.bias_gradient);
        self.tape.backward(
            device,
            OutputGradient::new(states),
            InputGradient { sequence_bias, ..InputGradient::new(tokens) },
        )?;
        let Some(linear) = self.constant else { return Ok(()) };
        linear.backward(device, self.constants, self.bias_gradient, constants.as_deref_mut())?;
        constants.map_or(Ok(()), |gradient| self.batch.drop_out(device, "constant", self.sequence_keys, gradient))
    }
}
