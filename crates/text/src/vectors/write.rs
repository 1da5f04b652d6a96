//! Writing word2vec files. What could not be read back is refused.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{self, Write};

use super::{MAX_DIMENSIONS, MAX_WORD_BYTES, Vectors, check_finite, has_binary_name};
use crate::wording::{counted, excerpt};
use crate::{Error, Output, Result, Vocabulary};

pub(super) fn write(Vectors { words, values }: &Vectors, output: &mut Output) -> Result<()> {
    let path = &output.path().to_owned();
    let (rows, dimensions) = values.dim();
    if rows != words.len() || !(1..=MAX_DIMENSIONS).contains(&dimensions) {
        let cause = format!("cannot write {} with vectors of shape {:?}", counted(words.len(), "word"), values.shape());
        return Err(Error::in_file(path, cause));
    }
    let values = values.as_standard_layout();
    let records = words.words().zip(values.as_slice().expect("the layout is standard").chunks(dimensions));
    let checked = check_words(words).and_then(|()| records.clone().try_for_each(|(word, row)| check_finite(word, row)));
    checked.map_err(|cause| Error::in_file(path, cause))?;
    writeln!(output, "{rows} {dimensions}")
        .and_then(|()| write_records(records, output))
        .map_err(|cause| Error::io(path, cause))
}

pub(super) fn check_words(words: &Vocabulary) -> Result<(), String> {
    let mut respelt = HashSet::new();
    for word in words.words() {
        if !(1..=MAX_WORD_BYTES).contains(&word.len()) {
            return Err(format!("the word {} must have 1 to {MAX_WORD_BYTES} bytes", excerpt(word)));
        }
        if let Cow::Owned(key) = spelling(word)
            && (words.id(&key).is_some() || !respelt.insert(key.clone()))
        {
            return Err(format!("two words would be written as {}, since the format has no spaces", excerpt(&key)));
        }
    }
    Ok(())
}

/// A word as the file spells it.
fn spelling(word: &str) -> Cow<'_, str> {
    let ends_word = |letter: char| letter.is_ascii_whitespace() || letter == '\0';
    if word.contains(ends_word) { word.replace(ends_word, "_").into() } else { word.into() }
}

fn write_records<'a>(records: impl Iterator<Item = (&'a str, &'a [f32])>, output: &mut Output) -> io::Result<()> {
    let (is_binary, mut record) = (has_binary_name(output.path()), Vec::new());
    for (word, vector) in records {
        record.clear();
        record.extend(spelling(word).bytes());
        if is_binary {
            record.push(b' ');
            record.extend(vector.iter().flat_map(|value| value.to_le_bytes()));
        } else {
            for &value in vector {
                record.push(b' ');
                record.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
            }
        }
        record.push(b'\n');
        output.write_all(&record)?;
    }
    Ok(())
}
