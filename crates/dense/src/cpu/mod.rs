//! The dense kernels on SIMD.

mod adam;
mod elementwise;
mod linear;
mod loss;

use nuggets_core::{Array, Matrix, Module, Result};
use nuggets_simd::{Cpu, dispatch};

use crate::{AdamStep, Blend, Dense, Dropout, Linear, Loss, Moments, Rectify, RowSum};

type Values = Matrix<Cpu>;

impl Dense for Cpu {
    type LinearCache = linear::Cache;

    fn linear(&self, layer: &mut Linear<Self>, input: &Values, output: &mut Values) -> Result<()> {
        dispatch!(self, s => linear::forward(s, self, layer, input.into(), output.into()))
    }

    fn linear_backward(
        &self,
        layer: &mut Linear<Self>,
        input: &Values,
        output_gradient: &Values,
        input_gradient: Option<&mut Values>,
    ) -> Result<()> {
        let input_gradient = input_gradient.map(Into::into);
        dispatch!(self, s => linear::backward(s, self, layer, input.into(), output_gradient.into(), input_gradient))
    }

    fn sum_rows(&self, sum: RowSum<Self>, source: &Values, target: &mut Values) -> Result<()> {
        dispatch!(self, s => elementwise::sum_rows(s, self, sum, source.into(), target.into()));
        Ok(())
    }

    fn dropout(&self, dropout: Dropout<Self>, values: &mut Values) -> Result<()> {
        dispatch!(self, s => elementwise::dropout(s, self, dropout, values.into()));
        Ok(())
    }

    fn rectify(&self, Rectify { values, gate }: Rectify<Self>) -> Result<()> {
        dispatch!(self, s => elementwise::rectify(s, self, values.into(), gate.map(Into::into)));
        Ok(())
    }

    fn cross_entropy(
        &self,
        loss: Loss,
        logits: &mut Values,
        labels: &Array<Self, u32>,
        total: &mut Values,
    ) -> Result<()> {
        total.as_mut_slice()[0] += dispatch!(self, s => loss::cross_entropy(s, loss, logits.into(), labels));
        Ok(())
    }

    fn adam(&self, step: AdamStep, module: &mut impl Module<Self>, moments: &mut [Moments<Self>]) -> Result<()> {
        let squares = |values: &Values| dispatch!(self, s => adam::sum_of_squares(s, self, values.as_slice()));
        let clip = step.clip(module.parameters().map(|each| squares(&each.gradient)).sum::<f32>().into()) as f32;
        for (parameter, moments) in module.parameters_mut().zip(moments) {
            dispatch!(self, s => adam::update(s, self, step, clip, parameter, moments));
        }
        Ok(())
    }

    fn blend(&self, Blend { target, source, share }: Blend<Self>) -> Result<()> {
        dispatch!(self, s => elementwise::blend(s, self, target.into(), source.into(), share as f32));
        Ok(())
    }
}
