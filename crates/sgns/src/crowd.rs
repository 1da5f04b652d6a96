use crate::Settings;

/// The vocabulary needs this many words for each warp, so that all but its most frequent rows are seldom shared.
const WORDS_PER_WARP: usize = 16;
/// The most that the learning rates of a row's unseen predictions may add up to. The `staleness` example tests it.
pub(crate) const UNSEEN_RATE: f32 = 2.0;

/// What a window's context rows become, which decides how hard its step pulls on them and on its targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    /// A hidden vector each, as in skip-gram.
    Each,
    /// One hidden vector, their mean with a document's row.
    Mean,
    /// One hidden vector, in which they follow a document's row.
    Concatenated,
}

impl Hidden {
    /// How many vectors pull on each target of an average window.
    pub(crate) fn vectors(self, settings: &Settings) -> usize {
        match self {
            Self::Mean => 1,
            Self::Each | Self::Concatenated => settings.mean_context(),
        }
    }
}

/// The warps of a GPU that train at once, and what keeps their steps from adding up to an overshoot.
///
/// Each warp steps from rows that lack the steps which the others have in flight. No step is lost, so a frequent row
/// takes hundreds of steps that all correct the same error. Such a row therefore takes only a share of each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crowd {
    /// How many warps.
    pub warps: usize,
    /// For an input row and an output row: times its usage and the rate, by how much it would exceed the limit.
    pub pressure: [f32; 2],
}

impl Crowd {
    /// The longest run of words that a warp takes in skip-gram. In PV-DM it takes a whole document.
    pub const PIECE: usize = 128;

    /// As many warps as a `vocabulary` of this size bears, up to `most`. Deterministic training has one.
    pub fn new(settings: &Settings, hidden: Hidden, vocabulary: usize, most: usize) -> Self {
        let warps = if settings.deterministic { 1 } else { most.min(vocabulary / WORDS_PER_WARP).max(1) };
        let pressure = (warps - 1) as f32 * hidden.vectors(settings) as f32 / UNSEEN_RATE;
        // A warp holds an output row for one window, and an input row for as many as its word is in reach of.
        Self { warps, pressure: [pressure * (2 * settings.window + 1) as f32, pressure] }
    }

    /// The share of a step that a word's input row and output row take, given its [usage](crate::Sampler::usage).
    #[inline]
    pub fn shares(&self, usage: [f32; 2], rate: f32) -> [f32; 2] {
        [0, 1].map(|table| (rate * usage[table] * self.pressure[table]).max(1.0).recip())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_vocabulary_and_the_work_bound_the_crowd() {
        let (plain, deterministic) = (Settings::default(), Settings { deterministic: true, ..Settings::default() });
        let cases = [(&plain, 1600, 5000), (&plain, 1600, 7), (&plain, 3, 7), (&deterministic, 1600, 7)];
        let warps = cases.map(|(settings, words, most)| Crowd::new(settings, Hidden::Each, words, most).warps);
        assert_eq!(warps, [100, 7, 1, 1]);
    }

    #[test]
    fn only_frequent_rows_in_a_crowd_take_less_than_whole_steps() {
        let crowd = |warps| Crowd::new(&Settings::default(), Hidden::Each, 1 << 20, warps);
        let shares = |warps, usage| crowd(warps).shares([usage; 2], 0.025);
        assert_eq!(shares(1, 1.0), [1.0; 2]);
        assert_eq!(shares(2000, 1e-5), [1.0; 2]);
        assert!(shares(2000, 0.1).iter().all(|&share| share < 0.2));
    }
}
