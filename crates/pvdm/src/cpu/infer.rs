//! Inference. A thread takes a whole document through all epochs, while its rows are in the cache.
//!
//! No table changes, so rows are plain memory, which a multiply-add reads by itself.

use nuggets_core::Result;
use nuggets_sgns::cpu::part_length;
use nuggets_sgns::{Plan, Weights};
use nuggets_simd::{Cpu, LANES, Simd, Vector, prefetch};

use super::{Scores, WORDS_AHEAD, coming_targets};
use crate::{Context, Inference};

type Line = [f32; LANES];

/// One thread's state.
pub struct Inferrer<'a> {
    weights: &'a Weights<Cpu>,
    context: Context,
    inference: &'a Inference<'a, Cpu>,
    plan: Plan,
    scores: Scores,
}

impl<'a> Inferrer<'a> {
    pub fn new(weights: &'a Weights<Cpu>, context: Context, inference: &'a Inference<Cpu>) -> Result<Self> {
        Ok(Self { weights, context, inference, plan: Plan::default(), scores: Scores::new(&inference.settings)? })
    }

    /// Moves a document's `vector` through all epochs over its `words`.
    #[inline(always)]
    pub fn infer<S: Simd>(&mut self, s: S, words: &[u32], vector: &mut [Line]) {
        let length = part_length(&self.inference.settings);
        for draws in self.inference.epochs(words) {
            for start in (0..words.len()).step_by(length) {
                self.plan.draw_document(draws, words, start..words.len().min(start + length));
                self.step_through(s, vector);
            }
        }
    }

    #[inline(always)]
    fn step_through<S: Simd>(&mut self, s: S, vector: &mut [Line]) {
        let (Plan { kept, targets, entries, .. }, Weights { inputs, outputs }) = (&self.plan, self.weights);
        let [inputs, outputs] = [inputs, outputs].map(|table| Rows { lines: table.lines(), width: table.width() });
        let (reach, filler) = (self.inference.settings.window, self.inference.sampler.words() as u32);
        let Scores { labels, products, slopes } = &mut self.scores;
        let (labels, products, slopes) = (labels.as_chunks::<LANES>().0, &mut **products, &mut **slopes);
        let (kept, targets, width) = (&kept[..], &targets[..], vector.len());
        for entry in entries {
            let sides = [&kept[entry.span.start..entry.middle], &kept[entry.middle + 1..entry.span.end]];
            let window = Window {
                s,
                inputs,
                outputs,
                targets: &targets[entry.targets.clone()],
                coming_word: kept[(entry.middle + reach + WORDS_AHEAD).min(kept.len() - 1)],
                coming_targets: coming_targets(targets, entry),
            };
            if self.context == Context::Mean {
                for_each_strip!(width, window.score(0, vector, sides, products));
            } else {
                for_each_strip!(width, window.score(0, vector, [&[]; 2], products));
                for (slot, word) in (1..).zip(self.context.join(sides, reach, filler)) {
                    let row = &inputs.lines[word as usize * width..][..width];
                    for_each_strip!(width, window.score(slot * width, row, [&[]; 2], products));
                }
            }
            for (batch, labels) in labels.iter().enumerate() {
                let (scores, y) = (Vector::sums(s, &products.as_chunks().0[batch]), s.load(labels));
                (y * entry.rate as f32 * ((0.0 - y) * scores).sigmoid()).store(&mut slopes[batch * LANES..][..LANES]);
            }
            // The document comes first in both kinds of hidden vector.
            for_each_strip!(width, window.descend(vector, slopes));
        }
    }
}

#[derive(Clone, Copy)]
struct Rows<'a> {
    lines: &'a [Line],
    width: usize,
}

impl<'a> Rows<'a> {
    #[inline(always)]
    fn strip<const LINES: usize>(self, word: u32, start: usize) -> &'a [Line] {
        let first = word as usize * self.width + start;
        &self.lines[first..first + LINES]
    }
}

#[derive(Clone, Copy)]
struct Window<'a, S> {
    s: S,
    inputs: Rows<'a>,
    outputs: Rows<'a>,
    targets: &'a [u32],
    /// A word that will soon come within reach.
    coming_word: u32,
    /// Targets of later windows, at least as many as this one has.
    coming_targets: &'a [u32],
}

impl<S: Simd> Window<'_, S> {
    /// Adds a strip's part of each product, for the slot at `first_line` that is the mean of `vector` and some words.
    #[inline(always)]
    fn score<const LINES: usize>(
        self,
        start: usize,
        first_line: usize,
        vector: &[Line],
        [before, after]: [&[u32]; 2],
        products: &mut [Line],
    ) {
        let (s, place) = (self.s, first_line + start);
        self.inputs.strip::<LINES>(self.coming_word, start).iter().for_each(prefetch);
        let mut mean = [s.splat(0.0); LINES];
        for side in [before, after] {
            for &word in side {
                for (sum, line) in mean.iter_mut().zip(self.inputs.strip::<LINES>(word, start)) {
                    *sum += s.load(line);
                }
            }
        }
        // The document comes last, since it has to wait for the step before.
        let share = s.splat(1.0 / (1 + before.len() + after.len()) as i32 as f32);
        for (mean, line) in mean.iter_mut().zip(&vector[start..start + LINES]) {
            *mean = s.load(line).mul_add(share, *mean * share);
        }
        for ((&target, product), &coming) in self.targets.iter().zip(products).zip(self.coming_targets) {
            self.outputs.strip::<LINES>(coming, place).iter().for_each(prefetch);
            let mut sum = if place == 0 { s.splat(0.0) } else { s.load(product) };
            for (line, mean) in self.outputs.strip::<LINES>(target, place).iter().zip(mean) {
                sum = s.load(line).mul_add(mean, sum);
            }
            *product = sum.to_array();
        }
    }

    /// Takes a strip of the document's step.
    #[inline(always)]
    fn descend<const LINES: usize>(self, start: usize, vector: &mut [Line], slopes: &[f32]) {
        let (s, vector) = (self.s, &mut vector[start..start + LINES]);
        let mut sums = [s.splat(0.0); LINES];
        for (sum, line) in sums.iter_mut().zip(&*vector) {
            *sum = s.load(line);
        }
        for (&target, &slope) in self.targets.iter().zip(slopes) {
            for (sum, line) in sums.iter_mut().zip(self.outputs.strip::<LINES>(target, start)) {
                *sum = s.load(line).mul_add(s.splat(slope), *sum);
            }
        }
        for (line, sum) in vector.iter_mut().zip(sums) {
            *line = sum.to_array();
        }
    }
}
