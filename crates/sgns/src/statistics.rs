//! What the counts of words imply: how often each is kept, and how often it is drawn as noise.

use crate::Settings;

/// The chance that an occurrence of each word survives subsampling, by word2vec's formula.
pub fn keep_probabilities(counts: &[u64], sample: f64) -> impl Iterator<Item = f64> {
    let threshold = if sample < 1.0 {
        sample * counts.iter().map(|&count| count as f64).sum::<f64>()
    } else {
        // gensim scales a count by this factor.
        sample * (3.0 + 5f64.sqrt()) / 2.0
    };
    counts.iter().map(move |&count| {
        let rarity = threshold / count as f64;
        if sample == 0.0 { 1.0 } else { (rarity.sqrt() + rarity).min(1.0) }
    })
}

/// The chance that a noise word is each word. One that never occurs is never drawn.
pub fn noise_probabilities(counts: &[u64], exponent: f64) -> impl Iterator<Item = f64> {
    let weights = counts.iter().map(move |&count| if count == 0 { 0.0 } else { (count as f64).powf(exponent) });
    let total: f64 = weights.clone().sum();
    weights.map(move |weight| weight / total)
}

/// Each word's share of the kept words, and that plus how often it is among a prediction's noise words.
pub fn usage(counts: &[u64], settings: &Settings) -> Vec<[f32; 2]> {
    let kept = || keep_probabilities(counts, settings.sample).zip(counts).map(|(keep, &count)| keep * count as f64);
    let total: f64 = kept().sum();
    let pairs = kept().map(|kept| kept / total).zip(noise_probabilities(counts, settings.ns_exponent));
    pairs.map(|(share, noise)| [share as f32, (share + noise * settings.negative as f64) as f32]).collect()
}
