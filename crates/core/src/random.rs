use ndarray::Array2;

/// A point in a tree of random streams. It has no state: a value depends only on the seed and the path taken to it,
/// so any thread of any device can compute any draw.
///
/// ```
/// use nuggets_core::Random;
///
/// let draw = |step, position| Random::new(7).named("dropout").at(step).at(position).unit();
/// assert_eq!(draw(3, 10), draw(3, 10));
/// assert_ne!(draw(3, 10), draw(10, 3));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Random(u64);

impl Random {
    /// The root of a seed's tree.
    pub fn new(seed: u64) -> Self {
        Self(0).at(seed)
    }

    /// The child at `position`: that output of a SplitMix64 generator which starts here.
    #[inline]
    #[must_use]
    pub fn at(self, position: u64) -> Self {
        let mut bits = self.0.wrapping_add(position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(bits ^ (bits >> 31))
    }

    /// The child for a purpose, or for a word.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self, |random, byte| random.at(byte.into()))
    }

    /// 64 uniform bits.
    #[inline]
    pub fn bits(self) -> u64 {
        self.0
    }

    /// A uniform number in `0..1`.
    #[inline]
    pub fn unit(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// A uniform integer in `0..bound`.
    #[inline]
    pub fn below(self, bound: usize) -> usize {
        ((u128::from(self.0) * bound as u128) >> 64) as usize
    }

    /// A matrix drawn uniformly from `-bound..bound`.
    pub fn uniform(self, shape: [usize; 2], bound: f64) -> Array2<f64> {
        Array2::from_shape_fn(shape, |(row, column)| {
            (2.0 * self.at((row * shape[1] + column) as u64).unit() - 1.0) * bound
        })
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.at(last as u64).below(last + 1));
        }
    }
}

/// Draw number `position` under `key`, in 32-bit arithmetic that vectorises: MurmurHash3's finaliser.
#[inline(always)]
pub fn scramble(key: u32, position: u32) -> u32 {
    let mut bits = key.wrapping_add(position.wrapping_mul(0x9e37_79b9));
    bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
    bits ^ (bits >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_fill_their_range_evenly() {
        let mut counts = [[0usize; 10]; 2];
        for position in 0..100_000 {
            counts[0][Random::new(1).at(position).below(10)] += 1;
            counts[1][(scramble(1, position as u32) as usize * 10) >> 32] += 1;
        }
        // Four standard deviations of a binomial count.
        assert!(counts.as_flattened().iter().all(|count| count.abs_diff(10_000) < 380), "{counts:?}");
    }

    #[test]
    fn a_shuffle_is_a_permutation() {
        let mut items: Vec<_> = (0..50).collect();
        Random::new(2).shuffle(&mut items);
        assert!(!items.is_sorted());
        items.sort_unstable();
        assert!(items.into_iter().eq(0..50));
    }
}
