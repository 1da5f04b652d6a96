use ndarray::ArrayView2;
use nuggets_core::{Array, Matrix, Module, Parameter, Random, Result, require};
use nuggets_dense::{Linear, Loss};
use nuggets_rnn::Recurrent;

use super::{Batch, module};
use crate::Head;

/// The last linear layer and the loss.
pub struct OutputLayer<D: Recurrent> {
    linear: Linear<D>,
    loss: Loss,
    /// After a training pass, their gradient.
    pub logits: Matrix<D>,
    staged_labels: Vec<u32>,
    labels: Array<D, u32>,
}

module!(OutputLayer: linear);

impl<D: Recurrent> OutputLayer<D> {
    pub fn new(device: &D, head: Head, features: usize, classes: usize, random: Random) -> Result<Self> {
        Ok(Self {
            linear: Linear::new(device, features, classes, random.named("output"))?.named("output"),
            loss: if head == Head::Sigmoid { Loss::Sigmoid } else { Loss::Softmax },
            logits: Matrix::default(),
            staged_labels: Vec::new(),
            labels: Array::default(),
        })
    }

    pub fn lay_out(&mut self, device: &D, batch: Batch<D>) -> Result<()> {
        if !batch.is_training() {
            return Ok(());
        }
        self.staged_labels.clear();
        self.staged_labels.extend(batch.sentences().flat_map(|sentence| &sentence.labels));
        let (items, labels) =
            (batch.sentences().map(|sentence| sentence.items.len()).sum::<usize>(), self.staged_labels.len());
        require!(items > 0 && labels.is_multiple_of(items), "a batch has {labels} labels for {items} items");
        let labels = ArrayView2::from_shape((items, labels / items), &self.staged_labels).expect("the sizes divide");
        self.labels.assign(device, labels)
    }

    /// Computes the logits. Given a `total`, also adds the loss to it and writes the gradient of the features.
    pub fn run(
        &mut self,
        device: &D,
        features: &Matrix<D>,
        total: Option<&mut Matrix<D>>,
        gradient: &mut Matrix<D>,
    ) -> Result<()> {
        self.linear.forward(device, features, &mut self.logits)?;
        let Some(total) = total else { return Ok(()) };
        self.loss.differentiate(device, &mut self.logits, &self.labels, total)?;
        self.linear.backward(device, features, &self.logits, Some(gradient))
    }
}
