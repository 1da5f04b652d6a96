//! How large a network would be, worked out before any of it is allocated.

use nuggets_core::require;

use crate::{Architecture, Result, Settings, Sizes, spelling};

/// Sixty times the default DLRNN. Training keeps six numbers for each weight, so this many take about 8 GB.
const MAX_WEIGHTS: usize = 320_000_000;

impl Sizes {
    /// The number of weights. Within the ranges that [`Settings::validate`] allows, it cannot overflow.
    pub(crate) fn weights(self, settings: &Settings) -> usize {
        let Settings { hidden, layers, word_dim, spelling_dim, branch_dim, dense, .. } = *settings;
        let linear = |inputs: usize, outputs: usize| (inputs + 1) * outputs;
        let encoder = |directions: usize, constant: usize| {
            let inputs = word_dim + spelling_dim + constant + (layers - 1) * directions * hidden;
            directions * settings.cell.gates() * hidden * (inputs + layers * (hidden + 2))
        };
        let above_embedding = match settings.model {
            Architecture::Dlrnn => encoder(2, self.document) + linear(2 * hidden, self.classes),
            Architecture::Fbrnn => {
                3 * (encoder(1, branch_dim) + branch_dim) + linear(3 * hidden, dense) + linear(dense, self.classes)
            }
        };
        self.words * word_dim + spelling::ROWS * spelling_dim + above_embedding
    }

    /// Fails if the network would be absurdly large.
    pub(crate) fn validate(self, settings: &Settings) -> Result<()> {
        let [millions, limit] = [self.weights(settings), MAX_WEIGHTS].map(|weights| weights.div_ceil(1_000_000));
        require!(
            millions <= limit,
            "these settings make a network of {millions} million weights, and the limit is {limit} million; \
             lower hidden, layers, dense or spelling-dim"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::{Module, Reference};

    use super::*;
    use crate::Network;

    #[test]
    fn the_count_is_that_of_the_network() {
        let sizes = Sizes { words: 11, document: 13, classes: 17 };
        for (model, layers) in [Architecture::Dlrnn, Architecture::Fbrnn].into_iter().flat_map(|m| [(m, 1), (m, 3)]) {
            let settings = Settings { layers, hidden: 5, word_dim: 7, spelling_dim: 1, ..Settings::new(model) };
            let network = Network::new(&Reference, &settings, sizes).unwrap();
            let built: usize = network.parameters().map(|parameter| parameter.value.view().len()).sum();
            assert_eq!(sizes.weights(&settings), built, "{model} of {layers} layers");
        }
    }
}
