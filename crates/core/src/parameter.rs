use ndarray::{Array2, ArrayView2};

use crate::{Array, Device, Matrix, Random, Result, Scalar};

/// A trained matrix and its gradient. A bias is a single row.
pub struct Parameter<D: Device> {
    /// The name that PyTorch would give it.
    pub name: String,
    /// The master weights.
    pub value: Matrix<D>,
    /// The gradient from the latest backward pass, which overwrites it. Empty until then.
    pub gradient: Matrix<D>,
    /// For a sparse gradient, the rows of `value` that its rows belong to, ascending. All others have none.
    pub gradient_rows: Option<Array<D, u32>>,
}

impl<D: Device> Parameter<D> {
    /// A parameter with the given values.
    pub fn new(device: &D, name: impl Into<String>, value: ArrayView2<D::Scalar>) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            value: Matrix::from_view(device, value)?,
            gradient: Matrix::default(),
            gradient_rows: None,
        })
    }

    /// A parameter of zeros.
    pub fn zeros(device: &D, name: impl Into<String>, shape: [usize; 2]) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            value: Matrix::zeros(device, shape)?,
            gradient: Matrix::default(),
            gradient_rows: None,
        })
    }

    /// A parameter drawn uniformly from `-bound..bound`. Each name gets its own stream of `random`.
    pub fn uniform(device: &D, name: impl Into<String>, shape: [usize; 2], bound: f64, random: Random) -> Result<Self> {
        // Allocating on the device first turns an absurd size into an error.
        let mut parameter = Self::zeros(device, name, shape)?;
        let drawn: Array2<f64> = random.named(&parameter.name).uniform(shape, bound);
        parameter.value.assign(device, drawn.mapv(Scalar::of).view())?;
        Ok(parameter)
    }

    /// Gives the gradient the shape of the value, before a backward pass writes it.
    pub fn prepare_gradient(&mut self, device: &D) -> Result<()> {
        self.gradient.resize(device, self.value.shape())
    }
}

/// Something with parameters, which it always lists in the same order.
///
/// A module may keep packed copies of its weights. Mutable access marks them stale, so an old copy is never used.
pub trait Module<D: Device> {
    /// The parameters.
    fn parameters(&self) -> impl Iterator<Item = &Parameter<D>>;
    /// The parameters, for an update.
    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter<D>>;

    /// Puts `prefix` and a dot before each parameter's name, as a PyTorch module does for its children.
    #[must_use]
    fn named(mut self, prefix: &str) -> Self
    where
        Self: Sized,
    {
        self.parameters_mut().for_each(|parameter| parameter.name = format!("{prefix}.{}", parameter.name));
        self
    }
}

impl<D: Device> Module<D> for Parameter<D> {
    fn parameters(&self) -> impl Iterator<Item = &Parameter<D>> {
        std::iter::once(self)
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter<D>> {
        std::iter::once(self)
    }
}

impl<D: Device, M: Module<D>> Module<D> for Option<M> {
    fn parameters(&self) -> impl Iterator<Item = &Parameter<D>> {
        self.iter().flat_map(M::parameters)
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter<D>> {
        self.iter_mut().flat_map(M::parameters_mut)
    }
}
