//! Writing word2vec files. What could not be read back is refused.

use std::io::{self, Write};

use super::{MAX_DIMENSIONS, MAX_WORD_BYTES, Vectors, check_finite, has_binary_name};
use crate::wording::{counted, excerpt};
use crate::{Error, Output, Result, Vocabulary};

pub(super) fn write(vectors: &Vectors, output: &mut Output) -> Result<()> {
    let keys = checked_keys(vectors).map_err(|cause| Error::in_file(output.path(), cause))?;
    write_records(&keys, vectors, output).map_err(|cause| Error::io(output.path(), cause))
}

/// The words as the file will spell them.
fn checked_keys(Vectors { words, values }: &Vectors) -> Result<Vocabulary, String> {
    if values.nrows() != words.len() || !(1..=MAX_DIMENSIONS).contains(&values.ncols()) {
        return Err(format!(
            "cannot write {} with vectors of shape {:?}",
            counted(words.len(), "word"),
            values.shape()
        ));
    }
    let mut keys = Vocabulary::default();
    for (word, vector) in words.words().zip(values.rows()) {
        check_finite(word, vector)?;
        let key = word.replace(|c: char| c.is_ascii_whitespace() || c == '\0', "_");
        if !(1..=MAX_WORD_BYTES).contains(&key.len()) {
            return Err(format!("the word {} must have 1 to {MAX_WORD_BYTES} bytes", excerpt(word)));
        }
        if keys.id(&key).is_some() {
            return Err(format!("two words would be written as {}, since the format has no spaces", excerpt(&key)));
        }
        keys.add(&key, 1);
    }
    Ok(keys)
}

fn write_records(keys: &Vocabulary, vectors: &Vectors, output: &mut Output) -> io::Result<()> {
    let is_binary = has_binary_name(output.path());
    writeln!(output, "{} {}", keys.len(), vectors.dimensions())?;
    for (key, vector) in keys.words().zip(vectors.values.rows()) {
        if is_binary {
            write!(output, "{key} ")?;
            vector.iter().try_for_each(|value| output.write_all(&value.to_le_bytes()))?;
        } else {
            write!(output, "{key}")?;
            vector.iter().try_for_each(|value| write!(output, " {value}"))?;
        }
        writeln!(output)?;
    }
    Ok(())
}
