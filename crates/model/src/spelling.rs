//! What a word's letters say when the word itself is rare: its shape, affixes and character n-grams, hashed.

use nuggets_core::Random;

/// Rows of the table that features are hashed into.
pub const ROWS: usize = 1 << 15;
/// Only this much of a word is looked at, so that a long identifier does not outweigh its sentence.
const MAX_LETTERS: usize = 24;

/// The table rows whose sum stands for the spelling of `word`.
pub fn features(word: &str) -> Vec<u32> {
    let mut shape: Vec<char> = word.chars().take(MAX_LETTERS).map(class).collect();
    shape.dedup();
    let lower = word.chars().flat_map(char::to_lowercase).take(MAX_LETTERS);
    let letters: Vec<char> = ['<'].into_iter().chain(lower).chain(['>']).collect();
    let affixes = [2, 3, 5, 6].into_iter().filter(|&len| len < letters.len());
    let affixes = affixes.flat_map(|len| [&letters[..len], &letters[letters.len() - len..]]);
    let hash = |kind, letters: &[char]| {
        letters.iter().fold(Random::new(kind), |hash, &letter| hash.at(letter.into())).below(ROWS) as u32
    };
    affixes.chain(letters.windows(4)).map(|gram| hash(0, gram)).chain([hash(1, &shape)]).collect()
}

fn class(letter: char) -> char {
    match letter {
        _ if letter.is_uppercase() => 'A',
        _ if letter.is_alphabetic() => 'a',
        _ if letter.is_numeric() => '0',
        _ => letter,
    }
}

#[cfg(test)]
mod tests {
    use super::features;

    #[test]
    fn case_changes_one_feature_and_an_ending_leaves_the_stem() {
        let shared = |a, b| features(a).iter().filter(|row| features(b).contains(row)).count();
        assert_eq!(shared("Attack", "attack"), features("attack").len() - 1);
        // The shape, four prefixes, and `<att`, `atta`, `ttac` and `tack`.
        assert_eq!(shared("attacked", "attacking"), 9);
    }
}
