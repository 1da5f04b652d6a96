//! Vector files, as other tools write and damage them.

use ndarray::{Array2, array};
use nuggets_text::{Result, VectorSummary, Vectors, Vocabulary};
use proptest::prelude::*;

use crate::support::{Folder, assert_fails, saved_forms, seeded};

fn vectors<'a>(words: impl IntoIterator<Item = &'a str>, values: Array2<f32>) -> Vectors {
    Vectors { words: Vocabulary::from_counts(words.into_iter().map(|word| (word, 1))), values }
}

fn read(bytes: impl AsRef<[u8]>) -> Result<(Vectors, VectorSummary)> {
    Vectors::read_with_summary(Folder::with(&[]).write("vectors", bytes))
}

fn binary(header: &str, records: &[(&[u8], [f32; 2])], ending: &str) -> Vec<u8> {
    let records = records
        .iter()
        .map(|(word, [x, y])| [word, &b" "[..], &x.to_le_bytes(), &y.to_le_bytes(), ending.as_bytes()].concat());
    header.bytes().chain(records.flatten()).collect()
}

#[test]
fn every_layout_gives_the_same_vectors() {
    let records: [(&[u8], _); 2] = [("café".as_bytes(), [0.5, -1.0]), (b"7", [0.002, 4.0])];
    let mut files = vec![binary("2 2\n", &records, "\n"), binary("2 2\n", &records, "")];
    files.extend(["2 2\ncafé 0.5 -1 \n7 2e-3 4 \n\n", "café\t0.5\t-1\n7  2e-3  4\n"].into_iter().flat_map(saved_forms));
    for file in files {
        assert_eq!(read(file).unwrap().0, vectors(["café", "7"], array![[0.5, -1.0], [0.002, 4.0]]));
    }
}

#[test]
fn words_may_hold_spaces_or_be_one() {
    let (found, _) = read("a 1 2\n. . . 3 4\n\u{a0} 5 6\nroute 66 7 8\n  9 0\n").unwrap();
    assert!(found.words.words().eq(["a", ". . .", "\u{a0}", "route 66", " "]));
    assert_eq!(found.get("route 66").unwrap(), array![7.0, 8.0]);
}

#[test]
fn small_flaws_are_put_up_with_and_reported() {
    let records: [(&[u8], _); 3] = [(b"a", [1.0, 2.0]), (b"b\xff", [3.0, 4.0]), (b"a", [5.0, 6.0])];
    let (found, summary) = read(binary("999999999999999 2\n", &records, "\n")).unwrap();
    assert_eq!(found, vectors(["a", "b\u{fffd}"], array![[1.0, 2.0], [3.0, 4.0]]));
    let flaws = "1 repeated word skipped; 1 word with broken UTF-8; the header promises 999999999999999";
    assert_eq!(summary.to_string(), format!("2 vectors of 2 dimensions; {flaws}"));
}

#[test]
fn damage_is_an_error_that_names_the_place() {
    let records: [(&[u8], _); 2] = [(b"a", [1.0, 2.0]), (b"b", [3.0, f32::INFINITY])];
    let infinite = binary("2 2\n", &records, "");
    for (file, expected) in [
        (&b""[..], "line 1: expected a word2vec header"),
        (b"5 2\n", "ends after its header"),
        (b"1 99999999999\na 1", "line 1: 99999999999 dimensions are more than the limit"),
        (b"a 1 2\nb 3", "line 2: expected a word and 2 numbers, found 1"),
        (b"a 1 2\nb 0.5 3 4", "line 2: expected a word and 2 numbers, found 3"),
        (b"1 2\na 1 2 3", "line 2: expected a word and 2 numbers, found 3"),
        (b"1 2\na 0,5 1,5", "line 2: \"1,5\" is not a number"),
        (b"1 2\na nan 1", "line 2: the vector of \"a\" holds NaN"),
        (&infinite, "binary record 2: the vector of \"b\" holds inf"),
        (&infinite[..infinite.len() - 1], "binary record 2: the file is cut short"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "a fastText model"),
        (format!("{} 1 2", "x".repeat(65_537)).as_bytes(), "has more than 65536 bytes"),
        (b"PK\x03\x04", "a zip archive"),
    ] {
        assert_fails(read(file), expected);
    }
}

#[test]
fn only_what_reads_back_is_written() {
    let folder = Folder::with(&[]);
    let path = folder.path("out.bin");
    assert_fails(vectors(["a"], array![[f32::NAN]]).write(&path), "not finite");
    assert_fails(vectors(["a"], array![[1.0], [2.0]]).write(&path), "1 word with vectors of shape [2, 1]");
    assert_fails(vectors(["a b", "a_b"], array![[1.0], [2.0]]).write(&path), "two words would be written as \"a_b\"");
    assert_fails(Vectors::check_words(&vectors(["a b", "a\tb"], array![[]]).words, &path), "written as \"a_b\"");
    assert!(!path.exists());
    vectors(["a b"], array![[1.0]]).write(&path).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"1 1\na_b \0\0\x80\x3f\n");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn written_vectors_read_back_exactly(
        words in prop::collection::btree_set("[a-c0-9.é\u{a0}]{1,4}", 0..5),
        numbers in prop::collection::vec(any::<f32>(), 16),
        dimensions in 1..5usize,
        name in prop::sample::select(&["v.bin", "v.txt", "v.bin.gz", "v.vec.gz"][..]),
    ) {
        let values = Array2::from_shape_fn((words.len(), dimensions), |(row, column)| numbers[4 * row + column]);
        let written = vectors(words.iter().map(String::as_str), values);
        let folder = Folder::with(&[]);
        written.write(folder.path(name)).unwrap();
        prop_assert_eq!(Vectors::read(folder.path(name)).unwrap(), written);
    }

    #[test]
    fn a_binary_file_cut_short_gives_an_error_or_its_whole_records(length in 0..34usize, ending in "\n?") {
        let records: [(&[u8], _); 3] = [(b"a", [0.1, -2.0]), (b"b", [3.3, 4.0]), (b"c", [5.0, 0.6])];
        let file = binary("3 2\n", &records, &ending);
        if let Ok((found, summary)) = read(&file[..length]) {
            prop_assert!(found.values.outer_iter().zip(records).all(|(row, (_, expected))| row.to_vec() == expected));
            prop_assert_eq!(summary.wrong_header_count, Some(3));
        }
    }

    #[test]
    fn whatever_is_read_from_a_damaged_file_is_finite_and_no_larger_than_it(
        header in "(([0-9]{1,22}|-1|2) ([0-9]{1,22}|[0-3])\r?\n)?",
        pieces in prop::collection::vec(
            prop_oneof![
                "[a-cé] | ?(-?[0-9](\\.[0-9]|e[0-9]{1,2})?|nan|inf) ?|\n|\t".prop_map(String::into_bytes),
                prop::collection::vec(any::<u8>(), 4),
            ],
            0..24,
        ),
    ) {
        let file = [header.into_bytes(), pieces.concat()].concat();
        if let Ok((found, summary)) = read(&file) {
            prop_assert_eq!(found.values.dim(), (found.words.len(), summary.dimensions));
            prop_assert!(found.values.len() <= file.len() && found.values.iter().all(|value| value.is_finite()));
        }
    }
}
