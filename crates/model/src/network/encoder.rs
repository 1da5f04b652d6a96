use std::ops::Range;

use nuggets_core::{Matrix, Module, Parameter, Ragged, Random, Result};
use nuggets_dense::{Gather, Linear, Sparsity};
use nuggets_rnn::{Config, Input, InputGradient, Output, OutputGradient, Recurrent, Rnn, Tape};

use super::{Batch, Column, module};
use crate::Sentence;

/// An RNN whose input is each token joined to a vector that is constant over the sequence.
///
/// The constant's share of `W x` is the same at every token, so it is computed once, as a per-sequence bias.
pub struct Encoder<D: Recurrent> {
    rnn: Rnn<D>,
    /// The columns of the first layer's input weights that face the constant.
    constant: Option<Linear<D>>,
    sequences: Ragged,
    token_keys: Column<D>,
    sequence_keys: Column<D>,
    /// Each sequence's row in the table of constants.
    pub constant_rows: Gather<D>,
    constants: Matrix<D>,
    constants_gradient: Matrix<D>,
    bias: Matrix<D>,
    bias_gradient: Matrix<D>,
}

module!(Encoder: rnn, constant);

/// A training pass that awaits its gradient.
pub struct Trace<'a, D: Recurrent> {
    tape: Tape<'a, D>,
    batch: Batch<'a, D>,
    constant: Option<&'a mut Linear<D>>,
    constant_rows: &'a mut Gather<D>,
    constants: &'a Matrix<D>,
    constants_gradient: &'a mut Matrix<D>,
    pub token_keys: &'a Column<D>,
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
            constant_rows: Gather::default(),
            constants: Matrix::default(),
            constants_gradient: Matrix::default(),
            bias: Matrix::default(),
            bias_gradient: Matrix::default(),
        })
    }

    /// Sets the sequences of the next pass: stretches of sentences, each with a row of the table of constants.
    pub fn lay_out<'s>(
        &mut self,
        device: &D,
        batch: Batch<D>,
        runs: impl Iterator<Item = (&'s Sentence, Range<usize>)> + Clone,
        constant_row: impl Fn(&Sentence) -> u32,
    ) -> Result<()> {
        self.sequences.clear();
        runs.clone().for_each(|(_, tokens)| self.sequences.push(tokens.len()));
        if self.constant.is_some() {
            self.sequence_keys.assign(device, runs.clone().map(|(sentence, _)| sentence.key))?;
            self.constant_rows.assign(device, runs.clone().map(|(sentence, _)| [constant_row(sentence)]))?;
        }
        let keys = runs.flat_map(|(sentence, tokens)| tokens.map(|token| sentence.token_key(token)));
        if batch.is_training() { self.token_keys.assign(device, keys) } else { Ok(()) }
    }

    /// Encodes `tokens`, given the `table` of constants if there are any. Returns a trace in training. Inference reads
    /// the tokens through `token_rows`.
    pub fn forward<'a>(
        &'a mut self,
        device: &D,
        batch: Batch<'a, D>,
        (tokens, token_rows): (&'a Matrix<D>, &Gather<D>),
        table: Option<&Matrix<D>>,
        states: &mut Matrix<D>,
    ) -> Result<Option<Trace<'a, D>>> {
        let Self { rnn, constant, sequences, token_keys, sequence_keys, constant_rows, constants, bias, .. } = self;
        if let Some((linear, table)) = constant.as_mut().zip(table) {
            constants.resize(device, [sequences.sequences(), table.columns()])?;
            constant_rows.forward_into(device, table, constants, batch.masked("constant", sequence_keys, 0, 0))?;
            linear.forward(device, constants, bias)?;
        }
        let input = Input {
            sequence_bias: constant.is_some().then_some(bias),
            dropout: batch.dropout("layers", token_keys),
            ..Input::new(sequences, tokens)
        };
        if !batch.is_training() {
            return rnn.infer_looked_up(device, input, token_rows, Output::new(states)).map(|()| None);
        }
        let tape = rnn.forward(device, input, Output::new(states))?;
        Ok(Some(Trace {
            tape,
            batch,
            constant: constant.as_mut(),
            constant_rows,
            constants,
            constants_gradient: &mut self.constants_gradient,
            token_keys,
            sequence_keys,
            bias_gradient: &mut self.bias_gradient,
        }))
    }
}

impl<D: Recurrent> Trace<'_, D> {
    /// Turns the gradient of the states into those of the parameters, the tokens and, if it is trained, the table.
    pub fn backward(
        self,
        device: &D,
        states: &Matrix<D>,
        tokens: &mut Matrix<D>,
        table: Option<&mut Parameter<D>>,
    ) -> Result<()> {
        let sequence_bias = self.constant.is_some().then_some(&mut *self.bias_gradient);
        self.tape.backward(
            device,
            OutputGradient::new(states),
            InputGradient { sequence_bias, ..InputGradient::new(tokens) },
        )?;
        let Some(linear) = self.constant else { return Ok(()) };
        let wanted = table.is_some().then_some(&mut *self.constants_gradient);
        linear.backward(device, self.constants, self.bias_gradient, wanted)?;
        let Some(table) = table else { return Ok(()) };
        let place = self.batch.masked("constant", self.sequence_keys, 0, 0);
        self.constant_rows.backward_to_table(device, self.constants_gradient, place, table, Sparsity::Dense)
    }
}
