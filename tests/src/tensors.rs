use std::collections::BTreeMap;

use ndarray::Array2;
use nuggets_core::{Device, Matrix, Module, Random, Scalar, check};

/// Named f64 matrices. The gradient of `x` is called `grad.x`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tensors(pub BTreeMap<String, Array2<f64>>);

impl Tensors {
    /// Adds a matrix drawn from `-1..1`.
    pub fn draw(&mut self, name: &str, shape: [usize; 2], random: Random) {
        self.0.insert(name.into(), random.named(name).uniform(shape, 1.0));
    }

    /// One of the matrices on a device, if it is there.
    pub fn upload<D: Device>(&self, device: &D, name: &str) -> Option<Matrix<D>> {
        self.0.get(name).map(|values| Matrix::from_view(device, values.mapv(Scalar::of).view()).unwrap())
    }

    /// Adds a matrix from a device.
    pub fn download<D: Device>(&mut self, device: &D, name: &str, matrix: &Matrix<D>) {
        self.0.insert(name.into(), matrix.to_array(device).unwrap().mapv(Into::into));
    }

    /// Adds the values of a module's parameters.
    pub fn download_values<D: Device>(&mut self, device: &D, module: &impl Module<D>) {
        module.parameters().for_each(|parameter| self.download(device, &parameter.name, &parameter.value));
    }

    /// Adds the gradients of a module's parameters, with sparse ones filled out.
    pub fn download_gradients<D: Device>(&mut self, device: &D, module: &impl Module<D>) {
        for parameter in module.parameters() {
            let mut gradient: Array2<f64> = parameter.gradient.to_array(device).unwrap().mapv(Into::into);
            if let Some(rows) = &parameter.gradient_rows {
                let sparse = std::mem::replace(&mut gradient, Array2::zeros(parameter.value.shape()));
                for (&row, values) in rows.to_array(device).unwrap().iter().zip(sparse.outer_iter()) {
                    gradient.row_mut(row as usize).assign(&values);
                }
            }
            self.0.insert(format!("grad.{}", parameter.name), gradient);
        }
    }

    /// Sets a module's parameters.
    pub fn upload_values<D: Device>(&self, device: &D, module: &mut impl Module<D>) {
        module.parameters_mut().for_each(|parameter| parameter.value = self.upload(device, &parameter.name).unwrap());
    }

    /// Asserts that each matrix `found` is here too, with the same shape and nearly the same values. NaN fails.
    pub fn assert_close(&self, found: &Self, tolerance: f64, label: &str) {
        assert!(!found.0.is_empty(), "{label}: nothing to compare");
        for (name, found) in &found.0 {
            let expected = &self.0[name];
            assert_eq!(expected.dim(), found.dim(), "{label}: {name}");
            // Inputs are near 1, so a result of a few tiny values is cancellation, and its error is not relative to it.
            let floor = [0.1];
            let error = check::max_error(expected.iter().copied().chain(floor), found.iter().copied().chain(floor));
            assert!(error < tolerance, "{label}: {name} is off by {error:e}");
        }
    }

    /// The relative error of each `grad.x` that `run` returns for an `x` in here, against central differences.
    ///
    /// The loss is the result called `loss`, plus each result `y` weighted by the `grad.y` in here.
    pub fn gradient_errors(&self, run: impl Fn(&Self) -> Self) -> BTreeMap<String, f64> {
        let loss = |results: Self| -> f64 {
            let weighted =
                results.0.iter().filter_map(|(name, y)| Some((self.0.get(&format!("grad.{name}"))? * y).sum()));
            weighted.chain(results.0.get("loss").map(|loss| loss.sum())).sum()
        };
        let analytic = run(self);
        let errors = self.0.iter().filter_map(|(name, values)| {
            let gradient: Vec<f64> = analytic.0.get(&format!("grad.{name}"))?.iter().copied().collect();
            let mut moved = self.clone();
            let error = check::gradient_error(values.as_slice().unwrap(), &gradient, |shifted| {
                moved.0.get_mut(name).unwrap().as_slice_mut().unwrap().copy_from_slice(shifted);
                loss(run(&moved))
            });
            Some((name.clone(), error))
        });
        errors.collect()
    }

    /// Asserts that `run` returns `count` gradients, each within 1e-6 of central differences.
    pub fn assert_gradients(&self, count: usize, run: impl Fn(&Self) -> Self) {
        let errors = self.gradient_errors(run);
        assert!(errors.len() == count && errors.values().all(|&error| error < 1e-6), "{errors:#?}");
    }
}
