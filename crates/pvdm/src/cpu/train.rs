//! PV-DM's step in training.

use nuggets_core::{HostBuffer, Result};
use nuggets_sgns::cpu::{Logistic, Part, Stepper};
use nuggets_sgns::{Loss, Settings};
use nuggets_simd::{LANES, SharedRow, SharedRows, Simd, blocks};

use super::{Scores, WORDS_AHEAD, coming_targets};
use crate::Context;

/// One thread's steps.
pub struct Step<'a, S: Simd> {
    s: S,
    reach: usize,
    documents: SharedRows<'a>,
    /// In a concatenation, the row for places past a document's ends.
    filler: Option<SharedRow<'a>>,
    /// In a concatenation, the row of each slot.
    slots: Vec<SharedRow<'a>>,
    hidden: HostBuffer<[f32; LANES]>,
    scores: Scores,
    logistic: Logistic<S>,
}

impl<'a, S: Simd> Step<'a, S> {
    #[inline(always)]
    pub fn new(s: S, settings: &Settings, documents: SharedRows<'a>, filler: Option<SharedRow<'a>>) -> Result<Self> {
        let slots = if filler.is_some() { 1 + 2 * settings.window } else { 1 };
        Ok(Self {
            s,
            reach: settings.window,
            documents,
            filler,
            slots: Vec::with_capacity(slots),
            hidden: HostBuffer::zeros(slots * blocks(settings.dim))?,
            scores: Scores::new(settings)?,
            logistic: Logistic::new(s),
        })
    }
}

impl<'a, S: Simd> Stepper<'a> for Step<'a, S> {
    #[inline(always)]
    fn step_through(&mut self, Part { entries, inputs, targets }: Part<'a, '_>) {
        let (s, width, hidden) = (self.s, self.documents.width(), &mut *self.hidden);
        let Scores { labels, products, slopes } = &mut self.scores;
        let (labels, products, slopes) = (labels.as_chunks::<LANES>().0, &mut **products, &mut **slopes);
        for entry in entries {
            if let Some(coming) = inputs.get(entry.middle + self.reach + WORDS_AHEAD) {
                coming.prefetch(s);
            }
            let coming = coming_targets(targets, entry);
            let targets = &targets[entry.targets.clone()];
            // With the document in the word's place, a mean's vectors are one run of the inputs.
            let word = std::mem::replace(&mut inputs[entry.middle], self.documents.row(entry.document));
            let (vectors, slots, per_slot) = match self.filler {
                None => (&inputs[entry.span.clone()], 1, entry.span.len()),
                Some(filler) => {
                    let sides = [&inputs[entry.span.start..entry.middle], &inputs[entry.middle + 1..entry.span.end]];
                    self.slots.clear();
                    self.slots.push(inputs[entry.middle]);
                    self.slots.extend(Context::Concatenate.join(sides, self.reach, filler));
                    (&self.slots[..], self.slots.len(), 1)
                }
            };
            let slot = |index: usize| Slot {
                s,
                vectors: &vectors[index * per_slot..][..per_slot],
                targets,
                first_line: index * width,
            };

            for index in 0..slots {
                let slot = slot(index);
                for_each_strip!(width, slot.score(hidden, products, coming));
            }
            for (batch, labels) in labels.iter().enumerate() {
                let descent = self.logistic.descent(&products.as_chunks().0[batch], s.load(labels));
                (descent * entry.rate as f32).store(&mut slopes[batch * LANES..][..LANES]);
            }
            for index in 0..slots {
                let slot = slot(index);
                for_each_strip!(width, slot.descend(hidden, slopes));
            }
            inputs[entry.middle] = word;
        }
        self.logistic.count(entries.len());
    }

    #[inline(always)]
    fn loss(&self) -> Loss {
        self.logistic.loss()
    }
}

/// A part of the hidden vector that is the mean of some `vectors`: all of it, or one slot of a concatenation.
#[derive(Clone, Copy)]
struct Slot<'a, S> {
    s: S,
    vectors: &'a [SharedRow<'a>],
    targets: &'a [SharedRow<'a>],
    /// Where the slot starts in the hidden vector and in each target.
    first_line: usize,
}

impl<S: Simd> Slot<'_, S> {
    /// Makes a strip of `hidden`, adds its part of each product, and prefetches that part of as many `coming` targets.
    #[inline(always)]
    fn score<const LINES: usize>(
        self,
        start: usize,
        hidden: &mut [[f32; LANES]],
        products: &mut [[f32; LANES]],
        coming: &[SharedRow],
    ) {
        let (s, place) = (self.s, self.first_line + start);
        let mut mean = [s.splat(0.0); LINES];
        for vector in self.vectors {
            let strip = vector.part(start, LINES);
            for (line, sum) in mean.iter_mut().enumerate() {
                *sum += strip.load(s, line);
            }
        }
        let share = 1.0 / self.vectors.len() as i32 as f32;
        for (mean, kept) in mean.iter_mut().zip(&mut hidden[place..][..LINES]) {
            *mean = *mean * share;
            *kept = mean.to_array();
        }
        for ((target, product), coming) in self.targets.iter().zip(products).zip(coming) {
            coming.part(place, LINES).prefetch(s);
            let (strip, mut sum) = (target.part(place, LINES), if place == 0 { s.splat(0.0) } else { s.load(product) });
            for (line, &mean) in mean.iter().enumerate() {
                sum = strip.load(s, line).mul_add(mean, sum);
            }
            *product = sum.to_array();
        }
    }

    /// Takes a strip of the step: that of the hidden vector, undivided, for each of its vectors, then the targets'.
    #[inline(always)]
    fn descend<const LINES: usize>(self, start: usize, hidden: &[[f32; LANES]], slopes: &[f32]) {
        let (s, place) = (self.s, self.first_line + start);
        let mut step = [s.splat(0.0); LINES];
        for (target, &slope) in self.targets.iter().zip(slopes) {
            let strip = target.part(place, LINES);
            for (line, sum) in step.iter_mut().enumerate() {
                *sum = strip.load(s, line).mul_add(s.splat(slope), *sum);
            }
        }
        for vector in self.vectors {
            let strip = vector.part(start, LINES);
            for (line, &step) in step.iter().enumerate() {
                strip.store(line, strip.load(s, line) + step);
            }
        }
        let mut mean = [s.splat(0.0); LINES];
        for (mean, kept) in mean.iter_mut().zip(&hidden[place..][..LINES]) {
            *mean = s.load(kept);
        }
        for (target, &slope) in self.targets.iter().zip(slopes) {
            let strip = target.part(place, LINES);
            for (line, mean) in mean.iter().enumerate() {
                strip.store(line, mean.mul_add(s.splat(slope), strip.load(s, line)));
            }
        }
    }
}
