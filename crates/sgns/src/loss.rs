use std::ops::AddAssign;

/// The negative-sampling loss of some predictions, each taken just before the step that it causes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Loss {
    /// The sum, in nats.
    pub total: f64,
    /// How many words were predicted, each against its noise words.
    pub predictions: u64,
}

impl Loss {
    /// The loss of one prediction, on average. An untrained model has `(1 + negative) ln 2`.
    pub fn mean(&self) -> f64 {
        self.total / self.predictions.max(1) as f64
    }
}

impl AddAssign for Loss {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.predictions += other.predictions;
    }
}
