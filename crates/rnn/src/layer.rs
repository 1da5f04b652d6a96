use nuggets_core::{Matrix, Parameter, Random, Result};
use nuggets_dense::{Dense, Gather};

use crate::{Config, Input, InputGradient, Output, OutputGradient};

/// What a forward pass is for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Pass {
    /// Only the output is wanted.
    Infer,
    /// A backward pass follows.
    Train,
}

/// The recurrent kernels of a device, a layer at a time.
///
/// [`Rnn`](crate::Rnn) checks every shape and sizes every result first, passes only this layer's state, and applies
/// dropout itself.
pub trait Recurrent: Dense {
    /// A layer's weights in the form that the kernels read.
    type Packed: Default + Send;
    /// What a forward pass leaves for the backward pass, and the scratch space of both.
    type Workspace: Default + Send;

    /// Brings the packed weights that `pass` needs up to date.
    fn pack(&self, layer: &mut Layer<Self>, pass: Pass) -> Result<()>;

    /// Runs every direction over every sequence.
    fn forward(&self, layer: &mut Layer<Self>, input: Input<Self>, output: Output<Self>, pass: Pass) -> Result<()>;

    /// Inference on the tokens that `lookup` takes from `input.tokens`.
    fn infer_looked_up(
        &self,
        layer: &mut Layer<Self>,
        input: Input<Self>,
        lookup: &Gather<Self>,
        output: Output<Self>,
    ) -> Result<()> {
        layer.look_up_and_infer(self, input, lookup, output)
    }

    /// Differentiates the latest forward pass, which had this `input`. Overwrites the layer's gradients.
    fn backward(
        &self,
        layer: &mut Layer<Self>,
        input: Input<Self>,
        upstream: OutputGradient<Self>,
        gradient: InputGradient<Self>,
    ) -> Result<()>;
}

/// One layer of an [`Rnn`](crate::Rnn), as its device sees it.
pub struct Layer<D: Recurrent> {
    pub(crate) config: Config,
    /// One for each direction.
    pub(crate) weights: Vec<Weights<D>>,
    pub(crate) packed: D::Packed,
    pub(crate) workspace: D::Workspace,
    looked_up: Matrix<D>,
}

/// The parameters of one direction. Each has a block of `hidden` rows, or columns for a bias, for each gate.
pub(crate) struct Weights<D: Recurrent> {
    pub input: Parameter<D>,
    pub hidden: Parameter<D>,
    pub input_bias: Parameter<D>,
    pub hidden_bias: Parameter<D>,
}

impl<D: Recurrent> Layer<D> {
    /// Layer number `index` of a stack, named and initialised as in PyTorch.
    pub(crate) fn new(device: &D, stack: Config, index: usize, random: Random) -> Result<Self> {
        let config = Config { input: if index == 0 { stack.input } else { stack.output() }, layers: 1, ..stack };
        let [input, hidden, input_bias, hidden_bias] = parameter_shapes(config);
        let bound = (config.hidden as f64).sqrt().recip();
        let direction = |suffix| {
            let parameter =
                |name, shape| Parameter::uniform(device, format!("{name}_l{index}{suffix}"), shape, bound, random);
            Ok(Weights {
                input: parameter("weight_ih", input)?,
                hidden: parameter("weight_hh", hidden)?,
                input_bias: parameter("bias_ih", input_bias)?,
                hidden_bias: parameter("bias_hh", hidden_bias)?,
            })
        };
        let weights =
            ["", "_reverse"].into_iter().take(config.directions.count()).map(direction).collect::<Result<_>>()?;
        Ok(Self {
            config,
            weights,
            packed: Default::default(),
            workspace: Default::default(),
            looked_up: Matrix::default(),
        })
    }

    pub(crate) fn look_up_and_infer(
        &mut self,
        device: &D,
        input: Input<D>,
        lookup: &Gather<D>,
        output: Output<D>,
    ) -> Result<()> {
        let mut tokens = std::mem::take(&mut self.looked_up);
        lookup.forward(device, input.tokens, &mut tokens)?;
        device.forward(self, Input { tokens: &tokens, ..input }, output, Pass::Infer)?;
        self.looked_up = tokens;
        Ok(())
    }

    /// Fails if a caller has replaced a parameter by one of another shape.
    pub(crate) fn check_shapes(&self) -> Result<()> {
        let shapes = parameter_shapes(self.config).into_iter().cycle();
        self.parameters()
            .zip(shapes)
            .try_for_each(|(parameter, shape)| parameter.value.expect_shape(&parameter.name, shape))
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Parameter<D>> {
        self.weights.iter().flat_map(|w| [&w.input, &w.hidden, &w.input_bias, &w.hidden_bias])
    }

    pub(crate) fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter<D>> {
        self.weights.iter_mut().flat_map(|w| [&mut w.input, &mut w.hidden, &mut w.input_bias, &mut w.hidden_bias])
    }
}

pub(crate) fn parameter_shapes(config: Config) -> [[usize; 2]; 4] {
    let rows = config.cell.gates().saturating_mul(config.hidden);
    [[rows, config.input], [rows, config.hidden], [1, rows], [1, rows]]
}
