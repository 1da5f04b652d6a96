//! Windows, drawn on the host ahead of their use, so that a kernel knows which rows it will need.

use std::ops::Range;

use nuggets_core::{HostDevice, Random};

use crate::{Chunk, Draws};

/// How many draws are made at once, in one vector. Those that a window does not need are overwritten.
const DRAWS: usize = 8;

/// One gradient step: a word, what stands around it after subsampling, and its noise words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window<'a> {
    /// The number of the document.
    pub document: usize,
    /// The context on the left.
    pub before: &'a [u32],
    /// The word to predict.
    pub word: u32,
    /// The context on the right.
    pub after: &'a [u32],
    /// One set of noise words, or a set for each context word. A noise word may happen to be `word`.
    pub noise: &'a [u32],
    /// The learning rate.
    pub rate: f64,
}

impl<'a> Window<'a> {
    /// The context words, from left to right.
    #[inline(always)]
    pub fn context(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.before.iter().chain(self.after).copied()
    }
}

/// The windows of part of a text. They do not depend on how the text is divided into parts.
#[derive(Default)]
pub struct Plan {
    /// The words that subsampling keeps.
    pub kept: Vec<u32>,
    /// The draw for each word of the latest document that was looked at.
    word_draws: Vec<Random>,
    /// Where each kept word of the latest document stands in it.
    offsets: Vec<usize>,
    /// The draw for each noise word. Looking them all up in one loop lets the cache misses overlap.
    noise_draws: Vec<Random>,
    /// For each window, its word and then its noise words.
    pub targets: Vec<u32>,
    /// The windows.
    pub entries: Vec<Entry>,
}

/// A window, as places in the plan's lists.
pub struct Entry {
    /// The number of the document.
    pub document: usize,
    /// The word and its context, among the kept words.
    pub span: Range<usize>,
    /// The word, among the kept words.
    pub middle: usize,
    /// The word and its noise words, among the targets.
    pub targets: Range<usize>,
    /// The learning rate.
    pub rate: f64,
}

impl Plan {
    /// Becomes the windows around some words of a chunk.
    #[inline(always)]
    pub fn draw<D: HostDevice>(&mut self, draws: Draws<D>, chunk: Chunk, part: Range<usize>) {
        self.clear();
        for (document, Range { start, end }) in chunk.documents_in(part.clone()) {
            let inside = part.start.saturating_sub(start)..part.end.min(end) - start;
            self.add(draws.skip(start as u64), document, &chunk.words[start..end], inside);
        }
        self.look_up_targets(draws);
    }

    /// Becomes the windows around some words of a lone document.
    #[inline(always)]
    pub fn draw_document<D: HostDevice>(&mut self, draws: Draws<D>, words: &[u32], part: Range<usize>) {
        self.clear();
        self.add(draws, 0, words, part);
        self.look_up_targets(draws);
    }

    /// The window at `index`, unless that is past the end.
    pub fn get(&self, index: usize) -> Option<Window<'_>> {
        self.entries.get(index).map(|entry| Window {
            document: entry.document,
            before: &self.kept[entry.span.start..entry.middle],
            word: self.kept[entry.middle],
            after: &self.kept[entry.middle + 1..entry.span.end],
            noise: &self.targets[entry.targets.clone()][1..],
            rate: entry.rate,
        })
    }

    /// The windows, in order.
    pub fn windows(&self) -> impl Iterator<Item = Window<'_>> {
        (0..).map_while(|index| self.get(index))
    }

    fn clear(&mut self) {
        self.kept.clear();
        self.targets.clear();
        self.entries.clear();
    }

    #[inline(always)]
    fn add<D: HostDevice>(&mut self, draws: Draws<D>, document: usize, words: &[u32], part: Range<usize>) {
        let (settings, first) = (draws.settings, self.kept.len());
        let origin = self.subsample(draws, words, part.clone());
        let (last, offsets) = (self.kept.len(), &self.offsets[..]);
        let inside = offsets.partition_point(|&at| at < part.start)..offsets.partition_point(|&at| at < part.end);

        let mut start = self.target_count();
        let room = start + inside.len() * (1 + settings.noise_words(2 * settings.window)) + DRAWS;
        self.noise_draws.resize(room.max(self.noise_draws.len()), Random::default());
        let (noise_draws, word_draws) = (&mut self.noise_draws[..], &self.word_draws[..]);
        for (&offset, middle) in offsets[inside.clone()].iter().zip(first + inside.start..last) {
            let random = word_draws[offset - origin];
            let reach = if settings.shrink_windows { 1 + random.below(settings.window) } else { settings.window };
            let span = middle.saturating_sub(reach).max(first)..(middle + reach + 1).min(last);
            let noise = settings.noise_words(span.len() - 1);
            // This only keeps a place for the word.
            noise_draws[start] = Random::default();
            for done in (0..noise).step_by(DRAWS) {
                for (draw, number) in noise_draws[start + 1 + done..][..DRAWS].iter_mut().zip(0..) {
                    *draw = random.at(done as u64 + number);
                }
            }
            self.entries.push(Entry {
                document,
                middle,
                span,
                targets: start..start + 1 + noise,
                rate: draws.rate(offset),
            });
            start += 1 + noise;
        }
    }

    fn target_count(&self) -> usize {
        self.entries.last().map_or(0, |entry| entry.targets.end)
    }

    fn look_up_targets<D: HostDevice>(&mut self, draws: Draws<D>) {
        draws.sampler.make_noise(&self.noise_draws[..self.target_count()], &mut self.targets);
        for entry in &self.entries {
            self.targets[entry.targets.start] = self.kept[entry.middle];
        }
    }

    /// Appends the kept words of `part`, and a window's worth of them on each side. Returns where it started.
    #[inline(always)]
    fn subsample<D: HostDevice>(&mut self, draws: Draws<D>, words: &[u32], part: Range<usize>) -> usize {
        let (keeps, window) = (draws.sampler.keeper(), draws.settings.window);
        let is_kept = |offset: &usize| keeps(words[*offset], draws.random(*offset));
        let start = (0..part.start).rev().filter(is_kept).take(window).last().unwrap_or(part.start);
        let end = (part.end..words.len()).filter(is_kept).take(window).last().map_or(part.end, |last| last + 1);
        self.word_draws.resize(end - start, Random::default());
        for (index, draw) in self.word_draws.iter_mut().enumerate() {
            *draw = draws.random(start + index);
        }

        // Writing every offset and advancing past the kept ones avoids a branch that cannot be predicted.
        self.offsets.resize(end - start, 0);
        let (offsets, mut len) = (&mut self.offsets[..], 0);
        for (index, (&word, &draw)) in words[start..end].iter().zip(&self.word_draws).enumerate() {
            offsets[len] = start + index;
            len += usize::from(keeps(word, draw));
        }
        self.offsets.truncate(len);
        self.kept.extend(self.offsets.iter().map(|&offset| words[offset]));
        start
    }
}

#[cfg(test)]
mod tests {
    use nuggets_core::{Ragged, Reference};

    use super::*;
    use crate::{Negatives, Sampler, Settings};

    /// The plans for parts of `part` words, in a corpus of distinct words.
    fn plans(lengths: &[usize], part: usize, settings: &Settings) -> Vec<Plan> {
        let documents = Ragged::new(lengths.iter().copied());
        let words: Vec<_> = (0..documents.tokens() as u32).collect();
        let sampler = Sampler::new(&Reference, &vec![1; words.len()], settings).unwrap();
        let draws = Draws::new(&sampler, settings, Random::new(5), 0, words.len() as u64);
        let draw = |start: usize| {
            let mut plan = Plan::default();
            plan.draw(draws, Chunk::new(&words, &documents), start..words.len().min(start + part));
            plan
        };
        (0..words.len()).step_by(part).map(draw).collect()
    }

    #[test]
    fn windows_stay_inside_their_documents() {
        let settings = Settings { window: 2, shrink_windows: false, sample: 0.0, ..Settings::default() };
        let plans = plans(&[4, 0, 1], 5, &settings);
        let found: Vec<_> = plans[0].windows().map(|w| (w.document, w.before, w.word, w.after)).collect();
        let expected: [(_, &[u32], _, &[u32]); 5] = [
            (0, &[], 0, &[1, 2]),
            (0, &[0], 1, &[2, 3]),
            (0, &[0, 1], 2, &[3]),
            (0, &[1, 2], 3, &[]),
            (2, &[], 4, &[]),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn every_reach_is_as_likely_and_the_rate_falls_to_its_minimum() {
        let settings = Settings { window: 4, sample: 0.0, epochs: 1, ..Settings::default() };
        let plan = &plans(&[8000], 8000, &settings)[0];
        for reach in 1..=4 {
            // Four standard deviations of a binomial count.
            assert!(plan.windows().filter(|window| window.after.len() == reach).count().abs_diff(2000) < 155);
        }
        assert_eq!(plan.get(0).unwrap().rate, settings.alpha);
        assert!((plan.get(7999).unwrap().rate - settings.min_alpha).abs() < settings.alpha / 8000.0);
    }

    #[test]
    fn windows_do_not_depend_on_the_parts() {
        let settings = Settings { negatives: Negatives::PerPair, ..Settings::default() };
        let lengths = [0, 120, 1, 0, 3, 76, 0];
        let whole = &plans(&lengths, 200, &settings)[0];
        assert!((80..180).contains(&whole.windows().count()), "subsampling drops some words");
        for part in [1, 7, 120] {
            assert!(plans(&lengths, part, &settings).iter().flat_map(Plan::windows).eq(whole.windows()));
        }
    }
}
