//! Skip-gram's step.

use nuggets_core::{HostBuffer, Result};
use nuggets_simd::{LANES, SharedRow, Simd, blocks};

use super::tiles::{Lookahead, Pairs};
use super::{Logistic, Part, Stepper};
use crate::{Loss, Negatives, Settings};

/// How many targets past a window's are prefetched; with fresh noise words for each pair, how many pairs.
const TARGETS_AHEAD: usize = 12;
/// How many windows before it comes within reach a word's row is prefetched.
const WORDS_AHEAD: usize = 2;
const LANE_NUMBERS: [f32; LANES] = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];

/// One thread's steps, in which each context word is a hidden vector.
pub struct Step<'a, S: Simd> {
    s: S,
    window: usize,
    /// The lines in a row.
    width: usize,
    /// The noise words that each hidden vector has to itself.
    own_noise: usize,
    context: Vec<SharedRow<'a>>,
    /// The step for the targets needs the context rows as they were before their own. Each group takes its own.
    snapshots: HostBuffer<[f32; LANES]>,
    /// For each pair, its product. The pairs are listed target by target, so those with the word come first.
    products: HostBuffer<[f32; LANES]>,
    /// For each pair, its slope downhill times the learning rate.
    slopes: HostBuffer<f32>,
    logistic: Logistic<S>,
}

impl<S: Simd> Step<'_, S> {
    #[inline(always)]
    pub fn new(s: S, settings: &Settings) -> Result<Self> {
        let hidden = 2 * settings.window;
        let pairs = (hidden * (1 + settings.negative)).next_multiple_of(LANES);
        Ok(Self {
            s,
            window: settings.window,
            width: blocks(settings.dim),
            own_noise: if settings.negatives == Negatives::PerPair { settings.negative } else { 0 },
            context: vec![SharedRow::default(); hidden],
            snapshots: HostBuffer::zeros(2 * hidden * blocks(settings.dim))?,
            products: HostBuffer::zeros(pairs)?,
            slopes: HostBuffer::zeros(pairs)?,
            logistic: Logistic::new(s),
        })
    }
}

impl<'a, S: Simd> Stepper<'a> for Step<'a, S> {
    #[inline(always)]
    fn step_through(&mut self, Part { entries, inputs, targets }: Part<'a, '_>) {
        let (s, width, own, mut lookahead) = (self.s, self.width, self.own_noise, Lookahead::new(targets));
        let (snapshots, products, slopes) = (&mut *self.snapshots, &mut *self.products, &mut *self.slopes);
        for entry in entries {
            lookahead.extend(s, entry.targets.end, entry.targets.end + TARGETS_AHEAD * (1 + own));
            let context = &mut self.context[..entry.span.len() - 1];
            for (row, place) in context.iter_mut().zip(entry.span.clone()) {
                *row = inputs[place + usize::from(place >= entry.middle)];
            }
            let window = Window { context, targets: &targets[entry.targets.clone()], own };
            for group in 0..window.groups() {
                let (pairs, first, row) = window.group(s, group);
                pairs.dots(&mut products[first..], &mut snapshots[row * width..], &mut lookahead);
            }

            let predictions = window.context.len();
            let pairs = predictions * (window.shared() + own);
            let (mut pair, ends) = (s.load(&LANE_NUMBERS), [predictions, pairs].map(|end| end as i32 as f32));
            for batch in 0..blocks(pairs) {
                let y = 1.0 - s.splat(2.0).zero_where_less(pair, ends[0]) + s.splat(1.0).zero_where_less(pair, ends[1]);
                let descent = self.logistic.descent(&products.as_chunks().0[batch], y);
                (descent * entry.rate as f32).store(&mut slopes[batch * LANES..][..LANES]);
                pair = pair + LANES as f32;
            }
            self.logistic.count(predictions);
            // This fills the wait for the slopes.
            if let Some(coming) = inputs.get(entry.middle + self.window + WORDS_AHEAD) {
                coming.prefetch(s);
            }

            for group in 0..window.groups() {
                let (pairs, first, _) = window.group(s, group);
                pairs.descend_hidden(&slopes[first..], &mut lookahead);
            }
            for group in 0..window.groups() {
                let (pairs, first, row) = window.group(s, group);
                pairs.descend_targets(&slopes[first..], &snapshots[row * width..], &mut lookahead);
            }
        }
    }

    #[inline(always)]
    fn loss(&self) -> Loss {
        self.logistic.loss()
    }
}

/// The rows of a window. They fall into groups: all hidden vectors with the targets that they share, then each with
/// its `own` noise words.
struct Window<'a> {
    context: &'a [SharedRow<'a>],
    targets: &'a [SharedRow<'a>],
    own: usize,
}

impl<'a> Window<'a> {
    #[inline(always)]
    fn shared(&self) -> usize {
        self.targets.len() - self.context.len() * self.own
    }

    #[inline(always)]
    fn groups(&self) -> usize {
        if self.own == 0 { 1 } else { 1 + self.context.len() }
    }

    /// The rows of a group, the index of its first pair, and that of its first hidden vector among those of all groups.
    #[inline(always)]
    fn group<S: Simd>(&self, s: S, index: usize) -> (Pairs<'a, S>, usize, usize) {
        let (all, shared, own) = (self.context.len(), self.shared(), self.own);
        let Some(row) = index.checked_sub(1) else {
            return (Pairs { s, hidden: self.context, targets: &self.targets[..shared] }, 0, 0);
        };
        let (hidden, targets) = (&self.context[row..=row], &self.targets[shared + row * own..][..own]);
        (Pairs { s, hidden, targets }, shared * all + row * own, all + row)
    }
}
