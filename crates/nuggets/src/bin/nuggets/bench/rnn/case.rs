//! The work that is timed.

use anyhow::Result;
use nuggets::base::{self, Matrix, Module, Ragged, Random, Scalar};
use nuggets::rnn::{Config, Input, InputGradient, Output, OutputGradient, Pass, Recurrent, Rnn};

/// A stack with random weights, inputs and upstream gradients.
pub struct Case<D: Recurrent> {
    pub rnn: Rnn<D>,
    pub batch: Ragged,
    tokens: Matrix<D>,
    upstream: Matrix<D>,
    output: Matrix<D>,
    gradient: Matrix<D>,
}

impl<D: Recurrent> Case<D> {
    pub fn new(device: &D, config: Config, batch: Ragged, random: Random) -> Result<Self> {
        let draw = |name, width| -> Result<Matrix<D>> {
            let mut matrix = Matrix::zeros(device, [batch.tokens(), width])?;
            matrix.assign(device, random.named(name).uniform(matrix.shape(), 1.0).mapv(Scalar::of).view())?;
            Ok(matrix)
        };
        let rnn = Rnn::new(device, config, random)?;
        let (tokens, upstream) = (draw("tokens", config.input)?, draw("upstream", config.output())?);
        Ok(Self { rnn, batch, tokens, upstream, output: Matrix::default(), gradient: Matrix::default() })
    }

    pub fn run(&mut self, device: &D, pass: Pass) -> base::Result<()> {
        let (input, output) = (Input::new(&self.batch, &self.tokens), Output::new(&mut self.output));
        if pass == Pass::Infer {
            return self.rnn.infer(device, input, output);
        }
        // Borrowing the weights for an update makes their packed form stale, as an optimiser step does.
        self.rnn.parameters_mut().for_each(drop);
        let tape = self.rnn.forward(device, input, output)?;
        tape.backward(device, OutputGradient::new(&self.upstream), InputGradient::new(&mut self.gradient))
    }

    /// A product with each weight, and in training two more.
    pub fn flop_per_token(&self, pass: Pass) -> f64 {
        let weights = self.rnn.parameters().filter(|parameter| parameter.name.starts_with("weight"));
        let count: usize = weights.map(|weight| weight.value.rows() * weight.value.columns()).sum();
        count as f64 * if pass == Pass::Train { 6.0 } else { 2.0 }
    }

    /// The output and the input's gradient.
    pub fn answer(&mut self, device: &D, pass: Pass) -> Result<Vec<f64>> {
        self.run(device, pass)?;
        Ok(self.output.to_array(device)?.into_iter().chain(self.gradient.to_array(device)?).map(Into::into).collect())
    }
}
