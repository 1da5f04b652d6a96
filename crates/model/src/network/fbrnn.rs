//! FBRNN's body, at a cost linear in tokens.
//!
//! The paper runs three RNNs for each candidate. But every left context of a sentence is a prefix of the longest one,
//! every right context is a suffix of the longest, and candidates that start together are prefixes of the longest of
//! them. So each of those longest stretches is read once, and a candidate picks its three states from along the way.

use std::ops::Range;

use nuggets_core::{Matrix, Module, Parameter, Random, Result};
use nuggets_dense::{Gather, Linear, Sparsity, rectify};
use nuggets_rnn::{Config, Directions, Recurrent};

use super::encoder::Encoder;
use super::{Batch, Column, Stage, module};
use crate::Settings;

pub struct Fbrnn<D: Recurrent> {
    left: Branch<D>,
    nugget: Branch<D>,
    right: Branch<D>,
    dense: Linear<D>,
    keys: Column<D>,
    joined: Matrix<D>,
    joined_gradient: Matrix<D>,
    features: Matrix<D>,
    features_gradient: Matrix<D>,
}

module!(Fbrnn: left, nugget, right, dense);

impl<D: Recurrent> Fbrnn<D> {
    pub fn new(device: &D, settings: &Settings, inputs: usize, random: Random) -> Result<Self> {
        let branch = |part| Branch::new(device, settings, part, inputs, random);
        Ok(Self {
            left: branch(Part::Left)?,
            nugget: branch(Part::Nugget)?,
            right: branch(Part::Right)?,
            dense: Linear::new(device, 3 * settings.hidden, settings.dense, random.named("dense"))?.named("dense"),
            keys: Column::default(),
            joined: Matrix::default(),
            joined_gradient: Matrix::default(),
            features: Matrix::default(),
            features_gradient: Matrix::default(),
        })
    }

    /// `rows` has each token's row of the embedding's result.
    pub fn lay_out(&mut self, device: &D, batch: Batch<D>, rows: &[u32]) -> Result<()> {
        self.keys.assign(
            device,
            batch.sentences().flat_map(|sentence| sentence.items.iter().map(|item| sentence.token_key(item.start))),
        )?;
        [&mut self.left, &mut self.nugget, &mut self.right]
            .into_iter()
            .try_for_each(|part| part.lay_out(device, batch, rows))
    }

    /// Hands each candidate's features to `classify`, which in training answers with their gradient.
    pub fn run(
        &mut self,
        device: &D,
        batch: Batch<D>,
        tokens: &Matrix<D>,
        classify: impl Stage<D>,
        tokens_gradient: &mut Matrix<D>,
    ) -> Result<()> {
        let Self { left, nugget, right, dense, keys, joined, joined_gradient, features, features_gradient } = self;
        joined.resize(device, [keys.staged.len(), 3 * left.hidden])?;
        let traces = [
            left.forward(device, batch, tokens, joined)?,
            nugget.forward(device, batch, tokens, joined)?,
            right.forward(device, batch, tokens, joined)?,
        ];
        dense.forward(device, joined, features)?;
        rectify(device, features, None)?;
        batch.drop_out(device, "features", keys, features)?;

        classify(features, features_gradient)?;
        if !batch.is_training() {
            return Ok(());
        }

        batch.drop_out(device, "features", keys, features_gradient)?;
        rectify(device, features_gradient, Some(features))?;
        dense.backward(device, joined, features_gradient, Some(joined_gradient))?;
        traces.into_iter().flatten().try_for_each(|backward| backward(joined_gradient, tokens_gradient))
    }
}

#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
enum Part {
    Left,
    Nugget,
    Right,
}

impl Part {
    /// The tokens that this part's RNN reads for a candidate in a sentence of `len` tokens.
    fn stretch(self, candidate: &Range<usize>, len: usize) -> Range<usize> {
        match self {
            Self::Left => 0..candidate.start,
            Self::Nugget => candidate.clone(),
            Self::Right => candidate.end..len,
        }
    }
}

/// One pass of an RNN over a stretch of a sentence.
struct Run {
    sentence: usize,
    /// The place of the sentence's first token among the batch's tokens.
    first_token: usize,
    tokens: Range<usize>,
}

/// One of the three RNNs, with its branch embedding.
struct Branch<D: Recurrent> {
    part: Part,
    hidden: usize,
    encoder: Encoder<D>,
    embedding: Option<Parameter<D>>,
    runs: Vec<Run>,
    /// The state that each candidate ends on, and its token's key; none for an empty context, which gives zeros.
    last_states: Vec<Option<(u32, u32)>>,
    last_keys: Column<D>,
    /// Of the RNN's tokens and its states, as are the next two.
    lookups: [Gather<D>; 2],
    values: [Matrix<D>; 2],
    gradients: [Matrix<D>; 2],
}

module!(Branch: encoder, embedding);

impl<D: Recurrent> Branch<D> {
    fn new(device: &D, settings: &Settings, part: Part, inputs: usize, random: Random) -> Result<Self> {
        let directions = if part == Part::Right { Directions::Backward } else { Directions::Forward };
        let config =
            Config { layers: settings.layers, directions, ..Config::new(settings.cell, inputs, settings.hidden) };
        let (random, dim) = (random.named(part.into()), settings.branch_dim);
        let branch = Self {
            part,
            hidden: settings.hidden,
            encoder: Encoder::new(device, config, dim, random)?,
            embedding: (dim > 0).then(|| Parameter::uniform(device, "branch", [1, dim], 0.5, random)).transpose()?,
            runs: Vec::new(),
            last_states: Vec::new(),
            last_keys: Column::default(),
            lookups: Default::default(),
            values: Default::default(),
            gradients: Default::default(),
        };
        Ok(branch.named(part.into()))
    }

    /// Merges the candidates' stretches that begin at the same token into one run.
    fn plan(&mut self, batch: Batch<D>) {
        let part = self.part;
        self.runs.clear();
        self.last_states.clear();
        let (mut first_token, mut first_state) = (0, 0);
        for (&index, sentence) in batch.indices.iter().zip(batch.sentences()) {
            let len = sentence.forms.len();
            for candidates in sentence.items.chunk_by(|a, b| part != Part::Nugget || a.start == b.start) {
                let stretches = candidates.iter().map(|candidate| part.stretch(candidate, len));
                let tokens = stretches.clone().max_by_key(Range::len).expect("a chunk is never empty");
                self.last_states.extend(stretches.map(|mut stretch| {
                    let last_read = if part == Part::Right { stretch.next() } else { stretch.next_back() };
                    last_read.map(|token| ((first_state + token - tokens.start) as u32, sentence.token_key(token)))
                }));
                first_state += tokens.len();
                self.runs.push(Run { sentence: index, first_token, tokens });
            }
            first_token += len;
        }
    }

    fn lay_out(&mut self, device: &D, batch: Batch<D>, rows: &[u32]) -> Result<()> {
        self.plan(batch);
        let Self { encoder, runs, last_states, lookups: [token_rows, state_rows], .. } = self;
        let stretches = runs.iter().map(|run| (&batch.examples.sentences[run.sentence], run.tokens.clone()));
        encoder.lay_out(device, batch, stretches, |_| 0)?;
        token_rows.assign(
            device,
            runs.iter().flat_map(|run| run.tokens.clone().map(|token| [rows[run.first_token + token]])),
        )?;
        state_rows.assign(device, last_states.iter().map(|last| last.map(|(state, _)| state)))?;
        if !batch.is_training() {
            return Ok(());
        }
        self.last_keys.assign(device, last_states.iter().map(|last| last.map_or(0, |(_, key)| key)))?;
        if self.embedding.is_some() {
            encoder.constant_rows.plan_backward(device, 1, Sparsity::Dense)?;
        }
        state_rows.plan_backward(device, token_rows.rows(), Sparsity::Dense)?;
        token_rows.plan_backward(device, rows.len(), Sparsity::Dense)
    }

    /// Writes this part's columns of `joined`. In training, returns the backward pass, which takes the gradient of
    /// `joined` to that of the tokens. The left part's must run first: it overwrites, and the others add.
    fn forward<'a>(
        &'a mut self,
        device: &'a D,
        batch: Batch<'a, D>,
        all_tokens: &'a Matrix<D>,
        joined: &mut Matrix<D>,
    ) -> Result<Option<impl Stage<D> + use<'a, D>>> {
        let Self { encoder, embedding, last_keys, lookups: [token_rows, state_rows], values: [tokens, states], .. } =
            self;
        let (part, batch, last_keys) = (self.part, batch.within(self.part.into()), &*last_keys);
        let (column, all_shape) = (part as usize * self.hidden, all_tokens.shape());
        // Only the states that candidates pick need their dropout.
        let place = move || batch.masked("states", last_keys, column, 0);

        let tokens = if batch.is_training() {
            token_rows.forward(device, all_tokens, tokens)?;
            tokens
        } else {
            all_tokens
        };
        let trace = encoder.forward(
            device,
            batch,
            (tokens, token_rows),
            embedding.as_ref().map(|table| &table.value),
            states,
        )?;
        state_rows.forward_into(device, states, joined, place())?;

        let [tokens, states_gradient] = &mut self.gradients;
        Ok(trace.map(move |trace| {
            move |joined: &Matrix<D>, all_tokens: &mut Matrix<D>| {
                state_rows.backward(device, joined, place(), states.shape(), states_gradient)?;
                trace.backward(device, states_gradient, tokens, embedding.as_mut())?;
                match part {
                    Part::Left => token_rows.backward(device, tokens, 0, all_shape, all_tokens),
                    Part::Nugget | Part::Right => token_rows.add_backward(device, tokens, all_tokens),
                }
            }
        }))
    }
}
