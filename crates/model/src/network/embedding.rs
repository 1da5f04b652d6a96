use nuggets_core::{Matrix, Module, Parameter, Random, Result};
use nuggets_dense::{Gather, Sparsity};
use nuggets_rnn::Recurrent;

use super::{Batch, Column, module};
use crate::examples::UNKNOWN;
use crate::{Settings, spelling};

/// A token's vector: its word's, then the sum of its spelling features'.
pub struct Embedding<D: Recurrent> {
    pub words: Parameter<D>,
    spelling: Option<Parameter<D>>,
    word_dropout: f64,
    sparsity: Sparsity,
    word_rows: Gather<D>,
    spelling_rows: Gather<D>,
    keys: Column<D>,
}

module!(Embedding: words, spelling);

impl<D: Recurrent> Embedding<D> {
    pub fn new(device: &D, settings: &Settings, words: usize, random: Random) -> Result<Self> {
        // Spelling starts at zero, so a feature that training never saw adds nothing.
        let spelling = (settings.spelling_dim > 0)
            .then(|| Parameter::zeros(device, "spelling.weight", [spelling::ROWS, settings.spelling_dim]));
        Ok(Self {
            words: Parameter::uniform(device, "words.weight", [words, settings.word_dim], 0.1, random)?,
            spelling: spelling.transpose()?,
            word_dropout: settings.word_dropout,
            sparsity: if settings.lazy_adam { Sparsity::Sparse } else { Sparsity::Dense },
            word_rows: Gather::default(),
            spelling_rows: Gather::default(),
            keys: Column::default(),
        })
    }

    pub fn forward(&mut self, device: &D, batch: Batch<D>, tokens: &mut Matrix<D>) -> Result<()> {
        let forms =
            batch.sentences().flat_map(|sentence| &sentence.forms).map(|&form| &batch.examples.forms[form as usize]);
        self.keys.assign(
            device,
            batch.sentences().flat_map(|sentence| (0..sentence.forms.len()).map(|token| sentence.token_key(token))),
        )?;
        let noise = batch.within("unknown").noise;
        let forgotten = |key: u32| noise.is_some_and(|noise| noise.random.at(key.into()).unit() < self.word_dropout);
        let words =
            forms.clone().zip(&self.keys.staged).map(|(form, &key)| [if forgotten(key) { UNKNOWN } else { form.word }]);
        self.word_rows.assign(device, words)?;

        let word_dim = self.words.value.columns();
        let spelling_dim = self.spelling.as_ref().map_or(0, |table| table.value.columns());
        tokens.resize(device, [self.word_rows.rows(), word_dim + spelling_dim])?;
        self.word_rows.forward_into(device, &self.words.value, tokens, 0)?;
        if let Some(table) = &self.spelling {
            self.spelling_rows.assign(device, forms.map(|form| form.spelling.iter().copied()))?;
            self.spelling_rows.forward_into(device, &table.value, tokens, word_dim)?;
        }
        batch.drop_out(device, "tokens", &self.keys, tokens)
    }

    pub fn backward(&mut self, device: &D, batch: Batch<D>, gradient: &mut Matrix<D>) -> Result<()> {
        batch.drop_out(device, "tokens", &self.keys, gradient)?;
        if let Some(table) = &mut self.spelling {
            self.spelling_rows.backward_to_table(device, gradient, self.words.value.columns(), table, self.sparsity)?;
        }
        self.word_rows.backward_to_table(device, gradient, 0, &mut self.words, self.sparsity)
    }
}
