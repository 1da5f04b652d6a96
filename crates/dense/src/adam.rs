use nuggets_core::{Device, Matrix, Module, Result};

use crate::Dense;

/// The settings of [`Adam`]. The defaults are PyTorch's, with no clipping.
#[derive(Clone, Copy, Debug)]
pub struct AdamSettings {
    /// The step size.
    pub learning_rate: f64,
    /// The decay of the gradient's running mean, and of its square's.
    pub betas: [f64; 2],
    /// Keeps the divisor from zero.
    pub epsilon: f64,
    /// Gradients whose joint norm is larger are scaled down to it.
    pub max_norm: f64,
}

impl Default for AdamSettings {
    fn default() -> Self {
        Self { learning_rate: 1e-3, betas: [0.9, 0.999], epsilon: 1e-8, max_norm: f64::INFINITY }
    }
}

/// The running means that Adam keeps for a parameter.
pub struct Moments<D: Device> {
    /// Of the gradient.
    pub mean: Matrix<D>,
    /// Of its square.
    pub square: Matrix<D>,
}

/// All that one update needs besides the parameters and their moments.
#[derive(Clone, Copy)]
pub struct AdamStep {
    /// The optimiser's settings.
    pub settings: AdamSettings,
    /// `1 - beta^step` for both moments.
    pub corrections: [f64; 2],
}

impl AdamStep {
    /// The factor that clips gradients of this squared norm.
    pub(crate) fn clip(&self, squared_norm: f64) -> f64 {
        (self.settings.max_norm / (squared_norm.sqrt() + 1e-6)).min(1.0)
    }

    /// `1 - beta` for both moments, and the step size and epsilon, into which both bias corrections move.
    pub(crate) fn rates(&self) -> [f32; 4] {
        let (AdamSettings { learning_rate, betas, epsilon, .. }, spread) = (self.settings, self.corrections[1].sqrt());
        [1.0 - betas[0], 1.0 - betas[1], learning_rate * spread / self.corrections[0], epsilon * spread]
            .map(|x| x as f32)
    }
}

/// The Adam optimiser, with gradient clipping. It is lazy where a gradient is sparse.
pub struct Adam<D: Device> {
    /// The settings, which may change between steps.
    pub settings: AdamSettings,
    steps: u64,
    moments: Vec<Moments<D>>,
}

impl<D: Dense> Adam<D> {
    /// An optimiser that has taken no step.
    pub fn new(settings: AdamSettings) -> Self {
        Self { settings, steps: 0, moments: Vec::new() }
    }

    /// An optimiser that goes on from these [`moments`](Self::moments), after so many steps.
    pub fn resume(settings: AdamSettings, steps: u64, moments: Vec<Moments<D>>) -> Self {
        Self { settings, steps, moments }
    }

    /// The running means of each parameter, in the module's order. There are none before the first step.
    pub fn moments(&self) -> &[Moments<D>] {
        &self.moments
    }

    /// Updates the parameters of `module`, which must be the same one at every step, from their gradients.
    pub fn step(&mut self, device: &D, module: &mut impl Module<D>) -> Result<()> {
        for (index, parameter) in module.parameters().enumerate() {
            let shape = parameter.value.shape();
            if index == self.moments.len() {
                self.moments
                    .push(Moments { mean: Matrix::zeros(device, shape)?, square: Matrix::zeros(device, shape)? });
            }
            parameter.value.expect_shape(&parameter.name, self.moments[index].mean.shape())?;
            parameter.value.expect_shape(&parameter.name, self.moments[index].square.shape())?;
            let rows = parameter.gradient_rows.as_ref().map_or(shape[0], |rows| rows.rows());
            parameter.gradient.expect_shape("a parameter's gradient", [rows, shape[1]])?;
        }
        self.steps += 1;
        let corrections = self.settings.betas.map(|beta| 1.0 - beta.powf(self.steps as f64));
        device.adam(AdamStep { settings: self.settings, corrections }, module, &mut self.moments)
    }
}
