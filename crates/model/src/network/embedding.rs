use foldhash::HashMap;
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
    /// The form of each row of the result.
    forms: Vec<u32>,
    form_rows: HashMap<u32, u32>,
    /// Each token's row of the result.
    pub rows: Vec<u32>,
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
            forms: Vec::new(),
            form_rows: HashMap::default(),
            rows: Vec::new(),
        })
    }

    /// In training each token has a mask, and so a row, of its own. Otherwise the tokens of one form share a row.
    fn choose_rows(&mut self, batch: Batch<D>) {
        let Self { forms, form_rows, rows, .. } = self;
        forms.clear();
        form_rows.clear();
        rows.clear();
        for &form in batch.sentences().flat_map(|sentence| &sentence.forms) {
            let next = forms.len() as u32;
            let row = if batch.is_training() { next } else { *form_rows.entry(form).or_insert(next) };
            forms.extend((row == next).then_some(form));
            rows.push(row);
        }
    }

    pub fn lay_out(&mut self, device: &D, batch: Batch<D>) -> Result<()> {
        self.choose_rows(batch);
        if batch.is_training() {
            let keys =
                batch.sentences().flat_map(|sentence| (0..sentence.forms.len()).map(|token| sentence.token_key(token)));
            self.keys.assign(device, keys)?;
        }
        let forms = self.forms.iter().map(|&form| &batch.examples.forms[form as usize]);
        let noise = batch.within("unknown").noise;
        let forgotten = |row: usize| {
            noise.is_some_and(|noise| noise.random.at(self.keys.staged[row].into()).unit() < self.word_dropout)
        };
        let words = forms.clone().enumerate().map(|(row, form)| [if forgotten(row) { UNKNOWN } else { form.word }]);
        self.word_rows.assign(device, words)?;
        if self.spelling.is_some() {
            self.spelling_rows.assign(device, forms.map(|form| form.spelling.iter().copied()))?;
        }
        let tables = [Some(&self.words), self.spelling.as_ref()].into_iter().flatten().filter(|_| batch.is_training());
        tables
            .zip([&mut self.word_rows, &mut self.spelling_rows])
            .try_for_each(|(table, rows)| rows.plan_backward(device, table.value.rows(), self.sparsity))
    }

    pub fn forward(&self, device: &D, batch: Batch<D>, tokens: &mut Matrix<D>) -> Result<()> {
        let word_dim = self.words.value.columns();
        let spelling_dim = self.spelling.as_ref().map_or(0, |table| table.value.columns());
        let place = |column| batch.masked("tokens", &self.keys, column, column);
        tokens.resize(device, [self.word_rows.rows(), word_dim + spelling_dim])?;
        if let Some(table) = &self.spelling {
            self.spelling_rows.forward_into(device, &table.value, tokens, place(word_dim))?;
        }
        self.word_rows.forward_into(device, &self.words.value, tokens, place(0))
    }

    pub fn backward(&mut self, device: &D, batch: Batch<D>, gradient: &Matrix<D>) -> Result<()> {
        let (word_dim, place) =
            (self.words.value.columns(), |column| batch.masked("tokens", &self.keys, column, column));
        if let Some(table) = &mut self.spelling {
            self.spelling_rows.backward_to_table(device, gradient, place(word_dim), table, self.sparsity)?;
        }
        self.word_rows.backward_to_table(device, gradient, place(0), &mut self.words, self.sparsity)
    }
}
