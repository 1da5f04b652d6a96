use ndarray::{Array2, ArrayView2};
use nuggets_core::{Matrix, Module, Parameter, Ragged, Random, Result, require};
use nuggets_dense::{Dropout, Gather};

use crate::{Cell, Config, Input, InputGradient, Layer, Output, OutputGradient, Pass, Recurrent, State};

/// A stack of LSTM or GRU layers, with its packed weights and workspace. Once warm, a pass allocates nothing.
pub struct Rnn<D: Recurrent> {
    config: Config,
    pub(crate) layers: Vec<Layer<D>>,
    /// The outputs of all layers but the top one.
    between: Vec<Matrix<D>>,
    between_gradients: Vec<Matrix<D>>,
    /// What the packed weights are good for; `None` once the parameters may have changed.
    packed_for: Option<Pass>,
}

/// A forward pass that awaits its backward pass. It borrows the weights and the input, so neither can change first.
#[must_use = "use `Rnn::infer` if no backward pass follows"]
pub struct Tape<'a, D: Recurrent> {
    rnn: &'a mut Rnn<D>,
    input: Input<'a, D>,
}

impl<D: Recurrent> Rnn<D> {
    /// A stack with random weights, drawn as PyTorch draws them.
    pub fn new(device: &D, config: Config, random: Random) -> Result<Self> {
        let Config { input, hidden, layers, .. } = config;
        require!(
            input.min(hidden).min(layers) > 0,
            "an RNN needs at least one input, unit and layer, not {input}, {hidden} and {layers}"
        );
        let matrices = || (1..layers).map(|_| Matrix::default()).collect();
        let layers = (0..layers).map(|index| Layer::new(device, config, index, random)).collect::<Result<_>>()?;
        Ok(Self { config, layers, between: matrices(), between_gradients: matrices(), packed_for: None })
    }

    /// The shape of the stack.
    pub fn config(&self) -> Config {
        self.config
    }

    /// The top layer's output for `[tokens, input]` values on the host.
    pub fn run(&mut self, device: &D, batch: &Ragged, tokens: ArrayView2<D::Scalar>) -> Result<Array2<D::Scalar>> {
        let mut output = Matrix::default();
        self.infer(device, Input::new(batch, &Matrix::from_view(device, tokens)?), Output::new(&mut output))?;
        output.to_array(device)
    }

    /// A forward pass that keeps nothing for a backward pass.
    pub fn infer(&mut self, device: &D, input: Input<D>, output: Output<D>) -> Result<()> {
        self.pass(device, input, None, output, Pass::Infer)
    }

    /// Like [`infer`](Self::infer), on the tokens that `lookup` takes from the table `input.tokens`, such as words from
    /// their vectors. The CPU computes `W x` once for each row of the table that is used, however often.
    pub fn infer_looked_up(
        &mut self,
        device: &D,
        input: Input<D>,
        lookup: &Gather<D>,
        output: Output<D>,
    ) -> Result<()> {
        self.pass(device, input, Some(lookup), output, Pass::Infer)
    }

    /// A forward pass for training.
    pub fn forward<'a>(&'a mut self, device: &D, input: Input<'a, D>, output: Output<D>) -> Result<Tape<'a, D>> {
        self.pass(device, input, None, output, Pass::Train)?;
        Ok(Tape { rnn: self, input })
    }

    fn pass(
        &mut self,
        device: &D,
        input: Input<D>,
        lookup: Option<&Gather<D>>,
        mut output: Output<D>,
        pass: Pass,
    ) -> Result<()> {
        let (config, batch) = (self.config, input.batch);
        let rows = lookup.map_or(batch.tokens(), |_| input.tokens.rows());
        input.tokens.expect_shape("the RNN's input", [rows, config.input])?;
        let looked_up = lookup.map_or(batch.tokens(), Gather::rows);
        require!(looked_up == batch.tokens(), "a lookup gives {looked_up} rows for {} tokens", batch.tokens());
        if let Some(bias) = input.sequence_bias {
            bias.expect_shape("the per-sequence bias", [batch.sequences(), config.bias_width()])?;
        }
        check_states(config, batch, "an initial state", input.initial)?;
        size_states(device, config, batch, output.last.as_deref_mut())?;
        if self.packed_for < Some(pass) {
            self.layers.iter().try_for_each(Layer::check_shapes)?;
            self.layers.iter_mut().try_for_each(|layer| device.pack(layer, pass))?;
            self.packed_for = Some(pass);
        }
        for (index, layer) in self.layers.iter_mut().enumerate() {
            let (below, above) = self.between.split_at_mut(index);
            let tokens = above.first_mut().unwrap_or(output.tokens);
            tokens.resize(device, [batch.tokens(), config.output()])?;
            let last = output.last.as_deref_mut().map(|states| &mut states[index..=index]);
            match lookup.filter(|_| index == 0) {
                Some(lookup) => {
                    device.infer_looked_up(layer, layer_input(input, below), lookup, Output { tokens, last })?
                }
                None => device.forward(layer, layer_input(input, below), Output { tokens, last }, pass)?,
            }
            if let Some(tokens) = above.first_mut() {
                drop_out(device, input.dropout, index, tokens)?;
            }
        }
        Ok(())
    }
}

impl<D: Recurrent> Tape<'_, D> {
    /// Overwrites the gradients of the parameters and of the input.
    pub fn backward(self, device: &D, upstream: OutputGradient<D>, mut gradient: InputGradient<D>) -> Result<()> {
        let Self { rnn, input } = self;
        let (config, batch) = (rnn.config, input.batch);
        upstream.tokens.expect_shape("the gradient of the RNN's output", [batch.tokens(), config.output()])?;
        check_states(config, batch, "the gradient of a last state", upstream.last)?;
        size_states(device, config, batch, gradient.initial.as_deref_mut())?;
        if let Some(bias) = &mut gradient.sequence_bias {
            bias.resize(device, [batch.sequences(), config.bias_width()])?;
        }
        for (index, layer) in rnn.layers.iter_mut().enumerate().rev() {
            layer.parameters_mut().try_for_each(|parameter| parameter.prepare_gradient(device))?;
            let (below, above) = rnn.between_gradients.split_at_mut(index);
            let tokens = below.last_mut().unwrap_or(gradient.tokens);
            tokens.resize(device, [batch.tokens(), layer.config.input])?;
            device.backward(
                layer,
                layer_input(input, &rnn.between[..index]),
                OutputGradient {
                    tokens: above.first().unwrap_or(upstream.tokens),
                    last: upstream.last.map(|states| &states[index..=index]),
                },
                InputGradient {
                    tokens,
                    initial: gradient.initial.as_deref_mut().map(|states| &mut states[index..=index]),
                    sequence_bias: gradient.sequence_bias.take_if(|_| index == 0),
                },
            )?;
            if let Some(tokens) = below.last_mut() {
                drop_out(device, input.dropout, index - 1, tokens)?;
            }
        }
        Ok(())
    }
}

impl<D: Recurrent> Module<D> for Rnn<D> {
    fn parameters(&self) -> impl Iterator<Item = &Parameter<D>> {
        self.layers.iter().flat_map(Layer::parameters)
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter<D>> {
        self.packed_for = None;
        self.layers.iter_mut().flat_map(Layer::parameters_mut)
    }
}

/// The input of the layer that stands on the outputs `below`.
fn layer_input<'a, D: Recurrent>(input: Input<'a, D>, below: &'a [Matrix<D>]) -> Input<'a, D> {
    Input {
        initial: input.initial.map(|states| &states[below.len()..=below.len()]),
        sequence_bias: input.sequence_bias.filter(|_| below.is_empty()),
        ..Input::new(input.batch, below.last().unwrap_or(input.tokens))
    }
}

fn drop_out<D: Recurrent>(device: &D, dropout: Option<Dropout<D>>, layer: usize, values: &mut Matrix<D>) -> Result<()> {
    dropout
        .map_or(Ok(()), |dropout| Dropout { random: dropout.random.at(layer as u64), ..dropout }.apply(device, values))
}

fn check_states<D: Recurrent>(config: Config, batch: &Ragged, what: &str, states: Option<&[State<D>]>) -> Result<()> {
    let Some(states) = states else { return Ok(()) };
    require!(states.len() == config.layers, "{} states were given for {} layers", states.len(), config.layers);
    let matrices =
        states.iter().flat_map(|state| [Some(&state.hidden), (config.cell == Cell::Lstm).then_some(&state.cell)]);
    matrices.flatten().try_for_each(|matrix| matrix.expect_shape(what, [batch.sequences(), config.output()]))
}

fn size_states<D: Recurrent>(
    device: &D,
    config: Config,
    batch: &Ragged,
    states: Option<&mut [State<D>]>,
) -> Result<()> {
    let Some(states) = states else { return Ok(()) };
    for state in &mut *states {
        state.hidden.resize(device, [batch.sequences(), config.output()])?;
        state.cell.resize(device, [batch.sequences(), if config.cell == Cell::Lstm { config.output() } else { 0 }])?;
    }
    check_states(config, batch, "a state", Some(states))
}
