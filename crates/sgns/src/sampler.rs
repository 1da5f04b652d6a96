use nuggets_core::{Array, Device, HostDevice, Random, Result, require};
use nuggets_simd::prefetch;

use crate::{Settings, statistics};

/// How many draws before its use a bucket is prefetched. Rows push the buckets out of the cache.
const AHEAD: usize = 96;

/// The tables, on a device, that turn random bits into kept words and noise words.
pub struct Sampler<D: Device> {
    /// For each word, the largest 32-bit draw that keeps it.
    pub keep: Array<D, u32>,
    /// Walker's alias table. Bucket `i` is `[limit, alias]`: a 32-bit draw below `limit` gives word `i`, any other
    /// gives `alias`.
    pub noise: Array<D, [u32; 2]>,
    /// For each word, how often an average window has it in the middle, and how often a prediction has it as a target.
    pub usage: Array<D, [f32; 2]>,
}

impl<D: Device> Sampler<D> {
    /// Builds the tables for words with these counts. Fails if the settings are invalid or no word occurs.
    pub fn new(device: &D, counts: &[u64], settings: &Settings) -> Result<Self> {
        settings.validate()?;
        require!(counts.iter().any(|&count| count > 0), "the vocabulary is empty");
        require!(counts.len() < u32::MAX as usize, "a vocabulary of {} words is too large", counts.len());
        let keep: Vec<_> = statistics::keep_probabilities(counts, settings.sample).map(to_limit).collect();
        let noise = alias_table(statistics::noise_probabilities(counts, settings.ns_exponent));
        let mut sampler = Self { keep: Array::default(), noise: Array::default(), usage: Array::default() };
        sampler.keep.assign_column(device, &keep)?;
        sampler.noise.assign_column(device, &noise)?;
        sampler.usage.assign_column(device, &statistics::usage(counts, settings))?;
        Ok(sampler)
    }

    /// The size of the vocabulary.
    pub fn words(&self) -> usize {
        self.keep.rows()
    }
}

impl<D: HostDevice> Sampler<D> {
    /// Tells whether a draw keeps an occurrence of a word. It uses the low 32 bits.
    #[inline]
    pub(crate) fn keeper(&self) -> impl Fn(u32, Random) -> bool {
        let limits = self.keep.as_slice();
        |word, random| random.bits() as u32 <= limits[word as usize]
    }

    /// Appends a noise word for each draw. The high bits pick the bucket, and the low 32 choose within it.
    pub(crate) fn make_noise(&self, draws: &[Random], words: &mut Vec<u32>) {
        let (buckets, last) = (self.noise.as_slice(), draws.len().saturating_sub(1));
        words.extend(draws.iter().enumerate().map(|(index, random)| {
            prefetch(&buckets[draws[last.min(index + AHEAD)].below(buckets.len())]);
            let bucket = random.below(buckets.len());
            let [limit, alias] = buckets[bucket];
            std::hint::select_unpredictable((random.bits() as u32) < limit, bucket as u32, alias)
        }));
    }
}

fn to_limit(probability: f64) -> u32 {
    (probability * f64::from(u32::MAX)) as u32
}

/// Vose's construction: each word with less than a bucket's worth is topped up by one that has more.
fn alias_table(probabilities: impl Iterator<Item = f64>) -> Vec<[u32; 2]> {
    let mut shares: Vec<_> = probabilities.collect();
    let words = shares.len() as u32;
    shares.iter_mut().for_each(|share| *share *= f64::from(words));
    let mut buckets: Vec<_> = (0..words).map(|word| [u32::MAX, word]).collect();
    let (mut poor, mut rich): (Vec<_>, Vec<_>) = (0..shares.len()).partition(|&word| shares[word] < 1.0);
    while let (Some(word), Some(&donor)) = (poor.pop(), rich.last()) {
        buckets[word] = [to_limit(shares[word]), donor as u32];
        shares[donor] -= 1.0 - shares[word];
        if shares[donor] < 1.0 {
            poor.extend(rich.pop());
        }
    }
    buckets
}

#[cfg(test)]
mod tests {
    use nuggets_core::Reference;

    use super::*;

    const DRAWS: u64 = 200_000;

    /// Allows four standard deviations of a binomial count.
    fn assert_chance(expected: f64, happens: impl Fn(Random) -> bool) {
        let found = (0..DRAWS).filter(|&draw| happens(Random::new(3).at(draw))).count() as f64 / DRAWS as f64;
        let deviation = (expected * (1.0 - expected) / DRAWS as f64).sqrt();
        assert!((found - expected).abs() <= 4.0 * deviation, "{found} is not near {expected}");
    }

    #[test]
    fn noise_follows_the_counts_to_the_power_of_three_quarters() {
        let sampler = Sampler::new(&Reference, &[10_000, 0, 16, 81, 1], &Settings::default()).unwrap();
        for (word, weight) in (0..).zip([1000.0, 0.0, 8.0, 27.0, 1.0]) {
            assert_chance(weight / 1036.0, |random| {
                let mut words = Vec::new();
                sampler.make_noise(&[random], &mut words);
                words == [word]
            });
        }
    }

    #[test]
    fn frequent_words_are_thinned_by_word2vecs_formula() {
        for (sample, expected) in [(0.01, [0.1 / 0.9 + 0.01 / 0.81, 0.3125, 1.0]), (0.0, [1.0; 3])] {
            let settings = Settings { sample, ..Settings::default() };
            let sampler = Sampler::new(&Reference, &[81, 16, 1, 2], &settings).unwrap();
            for (word, expected) in (0..).zip(expected) {
                assert_chance(expected, |random| sampler.keeper()(word, random));
            }
        }
    }
}
