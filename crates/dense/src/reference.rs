//! The dense kernels as their equations.

use ndarray::{Array1, Axis, Zip, s};
use nuggets_core::{Array, Matrix, Module, Parameter, Reference, Result};

use crate::{AdamStep, Blend, Dense, Dropout, Linear, Loss, Mask, Moments, Rectify, RowSum};

type Values = Matrix<Reference>;

impl Dense for Reference {
    type LinearCache = ();

    fn linear(&self, layer: &mut Linear<Self>, input: &Values, output: &mut Values) -> Result<()> {
        let mut output = output.view_mut();
        output.assign(&input.view().dot(&layer.weight.value.view().t()));
        if let Some(bias) = &layer.bias {
            output += &bias.value.view();
        }
        Ok(())
    }

    fn linear_backward(
        &self,
        layer: &mut Linear<Self>,
        input: &Values,
        output_gradient: &Values,
        input_gradient: Option<&mut Values>,
    ) -> Result<()> {
        let dy = output_gradient.view();
        layer.weight.gradient.view_mut().assign(&dy.t().dot(&input.view()));
        if let Some(bias) = &mut layer.bias {
            bias.gradient.view_mut().assign(&dy.sum_axis(Axis(0)));
        }
        if let Some(dx) = input_gradient {
            dx.view_mut().assign(&dy.dot(&layer.weight.value.view()));
        }
        Ok(())
    }

    fn sum_rows(&self, sum: RowSum<Self>, source: &Values, target: &mut Values) -> Result<()> {
        let source = source.view().slice_move(s![.., sum.source_column..sum.source_column + sum.width]);
        let mut target = target.view_mut().slice_move(s![.., sum.target_column..sum.target_column + sum.width]);
        if !sum.accumulate {
            target.fill(0.0);
        }
        let factors = |mask: Option<Mask<Self>>, row| {
            Array1::from_shape_fn(sum.width, |column| mask.map_or(1.0, |mask| mask.of_row(row)(column)))
        };
        for (index, mut row) in target.outer_iter_mut().enumerate() {
            let (bounds, members) = sum.groups.on_host();
            for &member in &members[bounds[index] as usize..bounds[index + 1] as usize] {
                row += &(&source.row(member as usize) * factors(sum.source_mask, member as usize));
            }
            row *= &factors(sum.target_mask, index);
        }
        Ok(())
    }

    fn dropout(&self, dropout: Dropout<Self>, values: &mut Values) -> Result<()> {
        let width = values.columns().max(1);
        for (index, row) in values.as_mut_slice().chunks_mut(width).enumerate() {
            let factor = Mask::from(dropout).of_row::<f64>(index);
            row.iter_mut().enumerate().for_each(|(column, value)| *value *= factor(column));
        }
        Ok(())
    }

    fn rectify(&self, Rectify { values, gate }: Rectify<Self>) -> Result<()> {
        let gate = gate.unwrap_or(values).to_array(self)?;
        values.view_mut().zip_mut_with(&gate, |value, &gate| *value = if gate <= 0.0 { 0.0 } else { *value });
        Ok(())
    }

    fn cross_entropy(
        &self,
        loss: Loss,
        logits: &mut Values,
        labels: &Array<Self, u32>,
        total: &mut Values,
    ) -> Result<()> {
        let (rows, total) = (logits.rows() as f64, &mut total.as_mut_slice()[0]);
        for (mut row, labels) in logits.view_mut().outer_iter_mut().zip(labels.view().outer_iter()) {
            let largest = row.fold(f64::NEG_INFINITY, |largest, &logit| largest.max(logit));
            let log_sum = largest + row.mapv(|logit| (logit - largest).exp()).sum().ln();
            for (class, logit) in row.iter_mut().enumerate() {
                let target = f64::from(labels.iter().any(|&label| label as usize == class));
                let (probability, cost) = match loss {
                    Loss::Softmax => ((*logit - log_sum).exp(), target * (log_sum - *logit)),
                    Loss::Sigmoid => {
                        (1.0 / (1.0 + (-*logit).exp()), logit.max(0.0) + (-logit.abs()).exp().ln_1p() - target * *logit)
                    }
                };
                *total += cost;
                *logit = (probability - target) / rows;
            }
        }
        Ok(())
    }

    fn adam(&self, step: AdamStep, module: &mut impl Module<Self>, moments: &mut [Moments<Self>]) -> Result<()> {
        let clip = step.clip(module.parameters().map(|each| each.gradient.view().pow2().sum()).sum());
        module.parameters_mut().zip(moments).for_each(|(parameter, moments)| update(step, clip, parameter, moments));
        Ok(())
    }

    fn blend(&self, Blend { target, source, share }: Blend<Self>) -> Result<()> {
        target.view_mut().zip_mut_with(&source.view(), |target, source| *target += share * (source - *target));
        Ok(())
    }
}

fn update(step: AdamStep, clip: f64, parameter: &mut Parameter<Reference>, moments: &mut Moments<Reference>) {
    let settings = step.settings;
    for (index, gradient) in parameter.gradient.view().outer_iter().enumerate() {
        let row = parameter.gradient_rows.as_ref().map_or(index, |rows| rows.as_slice()[index] as usize);
        Zip::from(parameter.value.view_mut().row_mut(row))
            .and(moments.mean.view_mut().row_mut(row))
            .and(moments.square.view_mut().row_mut(row))
            .and(&(&gradient * clip))
            .for_each(|value, mean, square, &gradient| {
                *mean += (1.0 - settings.betas[0]) * (gradient - *mean);
                *square += (1.0 - settings.betas[1]) * (gradient * gradient - *square);
                let spread = (*square / step.corrections[1]).sqrt() + settings.epsilon;
                *value -= settings.learning_rate * *mean / step.corrections[0] / spread;
            });
    }
}
