//! Layers that PyTorch has saved.

use half::{bf16, f16};
use ndarray::Array2;
use nuggets_core::{Error, Module, Random, Result, Scalar, require};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::layer::parameter_shapes;
use crate::{Cell, Config, Directions, Recurrent, Rnn};

const FIRST_WEIGHT: &str = "weight_ih_l0";

impl<D: Recurrent> Rnn<D> {
    /// Loads the `state_dict` of a `torch.nn.LSTM` or `torch.nn.GRU` from the bytes of a safetensors file.
    ///
    /// The cell, the sizes, the depth and the directions all follow from the tensors, which may have any floating-point
    /// type from 16 bits up. `prefix` is what their names begin with: `""` for a layer that was saved alone, or
    /// `"encoder."` for a model's child of that name.
    ///
    /// ```no_run
    /// use nuggets_rnn::{Cpu, Precision, Ragged, Rnn, ndarray::Array2};
    ///
    /// // In Python: safetensors.torch.save_file(lstm.state_dict(), "lstm.safetensors")
    /// let cpu = Cpu::new(Precision::F32)?;
    /// let mut lstm = Rnn::from_safetensors(&cpu, &std::fs::read("lstm.safetensors")?, "")?;
    /// let output = lstm.run(&cpu, &Ragged::new([5, 2]), Array2::ones((7, lstm.config().input)).view())?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_safetensors(device: &D, bytes: &[u8], prefix: &str) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes)
            .map_err(|cause| Error::Invalid(format!("this is no whole safetensors file: {cause}")))?;
        let saved = Saved { file, prefix };
        let mut rnn = Self::new(device, saved.config()?, Random::new(0))?;
        let has_biases = rnn.parameters().any(|each| each.name.starts_with("bias") && saved.has(&each.name));
        for parameter in rnn.parameters_mut() {
            let (name, shape) = (&parameter.name, parameter.value.shape());
            let is_saved = has_biases || !name.starts_with("bias");
            let values = if is_saved { saved.matrix(name, shape)? } else { Array2::zeros(shape) };
            parameter.value.assign(device, values.view())?;
        }
        Ok(rnn)
    }
}

struct Saved<'a> {
    file: SafeTensors<'a>,
    prefix: &'a str,
}

impl Saved<'_> {
    /// Fails unless the file has every weight matrix of the result, so a stack is never much larger than its file.
    fn config(&self) -> Result<Config> {
        let mut prefixes: Vec<_> =
            self.file.names().into_iter().filter_map(|name| name.strip_suffix(FIRST_WEIGHT)).collect();
        prefixes.sort_unstable();
        require!(self.has(FIRST_WEIGHT), "no layer has the prefix {:?}; the file's have {prefixes:?}", self.prefix);
        require!(!self.has("weight_hr_l0"), "an LSTM with `proj_size` is not supported");
        let ([_, input], [rows, hidden]) = (self.shape(FIRST_WEIGHT)?, self.shape("weight_hh_l0")?);
        let cell = [Cell::Lstm, Cell::Gru].into_iter().find(|cell| cell.gates().checked_mul(hidden) == Some(rows));
        let cell = cell.ok_or_else(|| {
            Error::Invalid(format!("weight_hh_l0 has shape [{rows}, {hidden}], which is neither an LSTM's nor a GRU's"))
        })?;
        let layers = (0..).take_while(|layer| self.has(&format!("weight_ih_l{layer}"))).count();
        let directions = if self.has("weight_ih_l0_reverse") { Directions::Both } else { Directions::Forward };
        let config = Config { cell, input, hidden, layers, directions };
        for layer in 0..layers {
            let [input, hidden, ..] =
                parameter_shapes(Config { input: if layer == 0 { input } else { config.output() }, ..config });
            for suffix in &["", "_reverse"][..directions.count()] {
                self.expect_shape(&format!("weight_ih_l{layer}{suffix}"), input)?;
                self.expect_shape(&format!("weight_hh_l{layer}{suffix}"), hidden)?;
            }
        }
        Ok(config)
    }

    fn tensor(&self, name: &str) -> Result<TensorView<'_>> {
        let name = format!("{}{name}", self.prefix);
        self.file.tensor(&name).map_err(|_| Error::Invalid(format!("the file has no {name}")))
    }

    fn has(&self, name: &str) -> bool {
        self.tensor(name).is_ok()
    }

    /// A bias is one row.
    fn shape(&self, name: &str) -> Result<[usize; 2]> {
        match *self.tensor(name)?.shape() {
            [columns] => Ok([1, columns]),
            [rows, columns] => Ok([rows, columns]),
            _ => Err(Error::Invalid(format!("{name} is not a matrix"))),
        }
    }

    fn expect_shape(&self, name: &str, expected: [usize; 2]) -> Result<()> {
        let found = self.shape(name)?;
        if found == expected { Ok(()) } else { Err(Error::Shape { what: name.into(), expected, found }) }
    }

    fn matrix<T: Scalar>(&self, name: &str, shape: [usize; 2]) -> Result<Array2<T>> {
        self.expect_shape(name, shape)?;
        let tensor = self.tensor(name)?;
        let values = match tensor.dtype() {
            Dtype::F64 => decode(tensor.data(), f64::from_le_bytes),
            Dtype::F32 => decode(tensor.data(), f32::from_le_bytes),
            Dtype::F16 => decode(tensor.data(), f16::from_le_bytes),
            Dtype::BF16 => decode(tensor.data(), bf16::from_le_bytes),
            other => return Err(Error::Invalid(format!("{name} has type {other}, not F64, F32, F16 or BF16"))),
        };
        require!(values.iter().all(|value: &T| value.is_finite()), "{name} holds a value that is not finite");
        Ok(Array2::from_shape_vec(shape, values).expect("the file's sizes agree with its shapes"))
    }
}

fn decode<const N: usize, S: Into<f64>, T: Scalar>(bytes: &[u8], number: fn([u8; N]) -> S) -> Vec<T> {
    bytes.as_chunks().0.iter().map(|&bytes| T::of(number(bytes).into())).collect()
}

#[cfg(test)]
mod tests {
    use nuggets_core::Reference;

    use super::*;

    /// Loads tensors of bfloat16 ones.
    fn load(shapes: &[(&str, &[usize])], prefix: &str) -> Result<Rnn<Reference>> {
        let ones = bf16::ONE.to_le_bytes().repeat(64);
        let tensors = shapes.iter().map(|&(name, shape)| {
            (name, TensorView::new(Dtype::BF16, shape.into(), &ones[..2 * shape.iter().product::<usize>()]).unwrap())
        });
        Rnn::from_safetensors(&Reference, &safetensors::serialize(tensors, None).unwrap(), prefix)
    }

    #[test]
    fn a_child_gru_without_biases_gets_zeros_for_them() {
        let gru = load(&[("a.weight_ih_l0", &[6, 5]), ("a.weight_hh_l0", &[6, 2]), ("b", &[1])], "a.").unwrap();
        assert_eq!(gru.config(), Config::new(Cell::Gru, 5, 2));
        assert_eq!(Vec::from_iter(gru.parameters().map(|each| each.value.view().sum())), [30.0, 12.0, 0.0, 0.0]);
    }

    #[test]
    fn what_does_not_fit_is_named() {
        let (input, hidden) = ((FIRST_WEIGHT, &[8, 5][..]), ("weight_hh_l0", &[8, 2][..]));
        for (shapes, cause) in [
            (&[("rnn.weight_ih_l0", &[8, 5][..])][..], r#"the file's have ["rnn."]"#),
            (&[input], "the file has no weight_hh_l0"),
            (&[input, ("weight_hh_l0", &[2, 2])], "neither an LSTM's nor a GRU's"),
            (&[input, hidden, ("weight_hr_l0", &[1, 2])], "proj_size"),
            (&[input, hidden, ("bias_ih_l0", &[8])], "the file has no bias_hh_l0"),
            (&[input, hidden, ("weight_ih_l1", &[8, 3])], "weight_ih_l1 has shape [8, 3], but [8, 2] is needed"),
            (&[(FIRST_WEIGHT, &[0, 1 << 40]), hidden], "weight_ih_l0 has shape"),
        ] {
            let error = load(shapes, "").err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
