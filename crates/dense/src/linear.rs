use nuggets_core::{Matrix, Module, Parameter, Random, Result};

use crate::Dense;

/// A fully connected layer, `y = x Wᵀ + b`, laid out and initialised as `torch.nn.Linear`.
pub struct Linear<D: Dense> {
    pub(crate) weight: Parameter<D>,
    pub(crate) bias: Option<Parameter<D>>,
    pub(crate) cache: D::LinearCache,
    pub(crate) stale: bool,
}

impl<D: Dense> Linear<D> {
    /// A layer with random weights.
    pub fn new(device: &D, inputs: usize, outputs: usize, random: Random) -> Result<Self> {
        let bound = (inputs.max(1) as f64).sqrt().recip();
        Ok(Self {
            weight: Parameter::uniform(device, "weight", [outputs, inputs], bound, random)?,
            bias: Some(Parameter::uniform(device, "bias", [1, outputs], bound, random)?),
            cache: Default::default(),
            stale: true,
        })
    }

    /// The same layer with no bias.
    #[must_use]
    pub fn without_bias(self) -> Self {
        Self { bias: None, ..self }
    }

    /// Applies the layer to each row of `input`.
    pub fn forward(&mut self, device: &D, input: &Matrix<D>, output: &mut Matrix<D>) -> Result<()> {
        let [outputs, inputs] = self.weight.value.shape();
        input.expect_shape("the linear layer's input", [input.rows(), inputs])?;
        output.resize(device, [input.rows(), outputs])?;
        device.linear(self, input, output)?;
        self.stale = false;
        Ok(())
    }

    /// Overwrites the gradients of the parameters, and of the input if it is wanted.
    pub fn backward(
        &mut self,
        device: &D,
        input: &Matrix<D>,
        output_gradient: &Matrix<D>,
        mut input_gradient: Option<&mut Matrix<D>>,
    ) -> Result<()> {
        let [outputs, inputs] = self.weight.value.shape();
        input.expect_shape("the linear layer's input", [input.rows(), inputs])?;
        output_gradient.expect_shape("the gradient of the linear layer's output", [input.rows(), outputs])?;
        if let Some(gradient) = &mut input_gradient {
            gradient.resize(device, input.shape())?;
        }
        for parameter in std::iter::once(&mut self.weight).chain(&mut self.bias) {
            parameter.prepare_gradient(device)?;
        }
        device.linear_backward(self, input, output_gradient, input_gradient)
    }
}

impl<D: Dense> Module<D> for Linear<D> {
    fn parameters(&self) -> impl Iterator<Item = &Parameter<D>> {
        std::iter::once(&self.weight).chain(&self.bias)
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter<D>> {
        self.stale = true;
        std::iter::once(&mut self.weight).chain(&mut self.bias)
    }
}
