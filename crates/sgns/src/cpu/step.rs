use std::ops::Range;

use nuggets_core::{HostBuffer, Result};
use nuggets_simd::{LANES, Simd, Vector, blocks};

use super::HotRows;
use super::logistic::Logistic;
use super::rows::Row;
use super::tiles::{accumulate, dots};
use crate::{Loss, Negatives, Settings, Window};

const LANE_NUMBERS: [f32; LANES] = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];

/// The negative-sampling step of a window: some hidden vectors each tell its word from its noise words.
///
/// [`predict`](Self::predict) finds the slope `g` of every pair of a hidden vector `h` and a target `v`, as derived
/// at [`reference::predict`](crate::reference::predict). The other two calls then apply `g v` and `g h`, in that order.
pub struct Step<'a, S: Simd> {
    s: S,
    /// The noise words that each hidden vector has to itself.
    own_noise: usize,
    /// The output rows of the word, then of the noise words.
    targets: Vec<Row<'a>>,
    /// For each pair, its product. The pairs are listed target by target, so those with the word come first.
    products: HostBuffer<[f32; LANES]>,
    /// For each pair, its slope downhill times the learning rate.
    slopes: Vec<f32>,
    logistic: Logistic<S>,
    predictions: u64,
}

/// Hidden vectors that each pair with the same targets.
struct Group {
    hidden: Range<usize>,
    targets: Range<usize>,
    first_pair: usize,
}

impl<'a, S: Simd> Step<'a, S> {
    /// Makes room for windows with up to `max_hidden` hidden vectors.
    #[inline(always)]
    pub fn new(s: S, settings: &Settings, max_hidden: usize) -> Result<Self> {
        let pairs = (max_hidden * (1 + settings.negative)).next_multiple_of(LANES);
        Ok(Self {
            s,
            own_noise: if settings.negatives == Negatives::PerPair { settings.negative } else { 0 },
            targets: Vec::with_capacity(1 + settings.noise_words(max_hidden)),
            products: HostBuffer::zeros(pairs)?,
            slopes: vec![0.0; pairs],
            logistic: Logistic::new(s),
            predictions: 0,
        })
    }

    /// Scores every pair, and adds up the loss.
    #[inline(always)]
    pub fn predict(&mut self, hidden: &[Row], window: Window, outputs: &'a HotRows<S>) {
        let s = self.s;
        self.targets.clear();
        self.targets.push(outputs.row(window.word));
        for &word in window.noise {
            self.targets.push(outputs.row(word));
        }

        let mut pairs = 0;
        for group in self.groups(hidden.len()) {
            let (hidden, targets) = (&hidden[group.hidden], &self.targets[group.targets]);
            dots(s, hidden, targets, &mut self.products[group.first_pair..], [1, hidden.len()]);
            pairs += hidden.len() * targets.len();
        }

        let batches = self.products.as_chunks().0.iter().zip(self.slopes.chunks_exact_mut(LANES));
        for (batch, (products, slopes)) in batches.take(blocks(pairs)).enumerate() {
            // The label is 1 for the word, -1 for noise and 0 past the last pair.
            let pair = s.load(&LANE_NUMBERS) + (batch * LANES) as f32;
            let y = 1.0 - s.splat(2.0).zero_where_less(pair, hidden.len() as f32)
                + s.splat(1.0).zero_where_less(pair, pairs as f32);
            (self.logistic.descent(Vector::sums(s, products), y) * window.rate as f32).store(slopes);
        }
        self.predictions += hidden.len() as u64;
    }

    /// Adds the step for each hidden vector to its row of `sinks`.
    #[inline(always)]
    pub fn descend_hidden(&self, sinks: &[Row]) {
        for group in self.groups(sinks.len()) {
            let (sinks, targets) = (&sinks[group.hidden], &self.targets[group.targets]);
            accumulate(self.s, sinks, targets, &self.slopes[group.first_pair..], [1, sinks.len()]);
        }
    }

    /// Takes the step for the targets.
    #[inline(always)]
    pub fn descend_outputs(&self, hidden: &[Row]) {
        for group in self.groups(hidden.len()) {
            let (hidden, targets) = (&hidden[group.hidden], &self.targets[group.targets]);
            accumulate(self.s, targets, hidden, &self.slopes[group.first_pair..], [hidden.len(), 1]);
        }
    }

    /// The loss of all predictions so far.
    #[inline(always)]
    pub fn loss(&self) -> Loss {
        Loss { total: self.logistic.total(), predictions: self.predictions }
    }

    /// All hidden vectors with the targets that they share, then each with its own.
    #[inline(always)]
    fn groups(&self, hidden: usize) -> impl Iterator<Item = Group> + use<S> {
        let own = self.own_noise;
        let shared = self.targets.len() - hidden * own;
        let apart = (0..if own > 0 { hidden } else { 0 }).map(move |index| Group {
            hidden: index..index + 1,
            targets: shared + index * own..shared + (index + 1) * own,
            first_pair: shared * hidden + index * own,
        });
        std::iter::once(Group { hidden: 0..hidden, targets: 0..shared, first_pair: 0 }).chain(apart)
    }
}
