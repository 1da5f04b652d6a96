//! `nuggets embed` and `nuggets info`, run as a user would.

mod desk;

use std::fs;

use desk::Desk;
use nuggets_text::Vectors;
use serde_json::{Value, json};

const LINES: &str = "the cat sat on the mat\r\n\na dog  ran in the caf\u{e9}\n";

impl Desk {
    /// A desk that holds `corpus.txt`.
    fn new() -> Self {
        let desk = Self::empty();
        // Long enough that words straddle the reader's buffers.
        desk.put("corpus.txt", LINES.repeat(3000));
        desk
    }

    /// A desk that also holds the files of `embeddings/`.
    fn with_fixtures() -> Self {
        let desk = Self::new();
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/embeddings")).unwrap().map(Result::unwrap)
        {
            fs::copy(entry.path(), desk.0.path().join(entry.file_name())).unwrap();
        }
        desk
    }

    fn json_lines(&self, arguments: &str) -> Vec<Value> {
        self.stdout(arguments, "").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn embed(&self, arguments: &str, input: &str) -> Vectors {
        self.stdout(&format!("embed {arguments} --out out.bin"), input);
        Vectors::read(self.0.path().join("out.bin")).unwrap()
    }
}

#[test]
fn a_pipe_gives_the_same_word_vectors_as_a_file() {
    let desk = Desk::new();
    let from_file = desk.embed("words corpus.txt --dim 7 --min-count 1 --threads 1", "");
    assert!(from_file.words.words().eq(["the", "a", "caf\u{e9}", "cat", "dog", "in", "mat", "on", "ran", "sat"]));
    assert_eq!(from_file.dimensions(), 7);
    assert_eq!(desk.embed("words - --dim 7 --min-count 1 --deterministic", LINES.repeat(3000).trim_end()), from_file);
}

#[test]
fn every_line_ending_gives_the_same_documents() {
    let desk = Desk::empty();
    // The reader's first block ends between a CR and its LF.
    let text = format!("{}b\n\nc a\nb c\n", "a ".repeat((1 << 15) - 1));
    let embed = |text: &str| {
        desk.put("corpus.txt", text);
        desk.embed("docs corpus.txt --dim 3 --min-count 1 --epochs 1 --deterministic", "")
    };
    let expected = embed(&text);
    assert_eq!(expected.words.len(), 4);
    for other in [text.replace('\n', "\r\n"), text.replace('\n', "\r"), text.replace(' ', "\t"), text.trim_end().into()]
    {
        assert_eq!(embed(&other), expected);
    }
}

#[test]
fn a_long_line_is_trained_to_its_end() {
    let desk = Desk::empty();
    let embed = |ending: &str| {
        desk.put("corpus.txt", "a b ".repeat(25_000) + ending);
        let flags = "corpus.txt --dim 4 --min-count 1 --epochs 1 --sample 0 --min-alpha 0.02 --deterministic";
        [("words", "late"), ("docs", "0")]
            .map(|(kind, key)| desk.embed(&format!("{kind} {flags}"), "").get(key).unwrap().to_owned())
    };
    let [first, second] = ["late a a b b", "b b a a late"].map(embed);
    assert!(first[0] != second[0] && first[1] != second[1]);
}

#[test]
fn json_reports_the_losses_and_the_device() {
    let desk = Desk::new();
    let report = desk.json("embed words corpus.txt --epochs 2 --out out.txt --json");
    assert_eq!(report["vectors"], 10);
    assert!(report["losses"][1].as_f64().unwrap() < report["losses"][0].as_f64().unwrap());
    let info = desk.json("info --json --isa portable --threads 3");
    assert!(info["isa"] == "portable" && info["precision"] == "f32" && info["threads"] == 3, "{info}");
}

#[test]
fn a_saved_model_infers_the_same_vector_from_any_format() {
    let desk = Desk::new();
    for context in ["mean", "concatenate"] {
        let trained = desk.embed(&format!("docs corpus.txt --dim 9 --sample 0 --context {context} --save model"), "");
        assert_eq!((trained.values.dim(), trained.words.word(8999)), ((9000, 9), "8999"));

        let lines = desk.embed("docs - --infer model", "unknown words\nthe cat sat\n");
        let named = desk.embed("docs - --infer model --threads 1", r#"{"id": "pet", "text": "the cat sat."}"#);
        assert!(lines.get("0").unwrap().iter().all(|&value| value == 0.0));
        assert_ne!(lines.get("1"), lines.get("0"));
        assert_eq!(lines.get("1"), named.get("pet"));
    }
}

#[test]
fn errors_name_their_cause_and_leave_no_output() {
    let desk = Desk::new();
    desk.embed("docs corpus.txt --dim 4 --epochs 1 --save model", "");
    let mut model = fs::read(desk.0.path().join("model")).unwrap();
    desk.put("cut", &model[..model.len() - 1]);
    let version = br#"format_version\":"#;
    let digit = model.windows(version.len()).position(|bytes| bytes == version).unwrap() + version.len();
    model[digit] = b'9';
    desk.put("future", model);
    desk.put("empty.txt", "");
    desk.put("long.txt", format!("fine\n{}", "x".repeat((1 << 16) + 1)));
    desk.put("spaced.jsonl", "{\"id\": \"a b\", \"text\": \"cat\"}\n{\"id\": \"a_b\", \"text\": \"cat\"}");
    desk.put("latin.txt", b"fine\ncaf\xe9\n");
    desk.put("clash.jsonl", r#"{"id": "0", "text": "cat"}"#);
    for (arguments, cause) in [
        ("words missing.txt", "missing.txt"),
        ("words empty.txt", "the corpus has no words"),
        ("words latin.txt", "latin.txt, line 2: the text is not valid UTF-8"),
        ("words corpus.txt --min-count 9001", "--min-count is 9001, but the top count is 9000"),
        ("words long.txt", "long.txt, line 2: a word has more than 65536 bytes"),
        ("docs spaced.jsonl --min-count 1", "two words would be written as \"a_b\""),
        ("words corpus.txt --window 0", "window must be"),
        ("words corpus.txt --alpha 100", "diverged"),
        ("docs corpus.txt clash.jsonl", "two documents have the key \"0\""),
        ("docs corpus.txt --infer cut", "cut: this is not a whole model"),
        ("docs corpus.txt --infer future", "format version 9"),
        ("docs corpus.txt --infer model --dim 5", "the model has --dim 4"),
    ] {
        let output = desk.run(&format!("embed {arguments} --out failed.bin"), "");
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{arguments}: {message}");
        assert!(!desk.0.path().join("failed.bin").exists());
    }
}

#[test]
fn a_bad_output_is_refused_before_the_corpus_is_read() {
    let desk = Desk::new();
    for (outputs, cause) in [
        ("--out absent/out.bin", "absent/out.bin"),
        ("--out out.bin --save absent/model", "absent/model"),
        ("--out out.bin --save model.gz", "a model cannot be compressed"),
        ("--out ./corpus.txt", "something else too"),
        ("--out both --save both", "something else too"),
    ] {
        desk.refuses(&format!("embed docs corpus.txt missing.txt {outputs}"), cause);
    }
    desk.put("out.bin", "earlier");
    desk.refuses("embed docs corpus.txt --alpha 100 --out out.bin --save model", "diverged");
    assert_eq!((desk.get("out.bin"), fs::read_dir(&desk.0).unwrap().count()), (b"earlier".into(), 2));
}

#[test]
fn a_model_of_version_1_infers_what_it_did() {
    let desk = Desk::with_fixtures();
    let (found, expected) =
        (desk.embed("docs pets.txt --infer pets.safetensors", ""), Vectors::read(desk.path("pets.vec")).unwrap());
    assert_eq!(found.words, expected.words);
    let error = nuggets_core::check::max_error(expected.values.mapv(f64::from), found.values.mapv(f64::from));
    assert!(error < 1e-4, "{error}");
}

#[test]
fn a_model_that_lies_is_refused() {
    let desk = Desk::with_fixtures();
    let model = desk.get("pets.safetensors");
    let (length, rest) = model.split_first_chunk().unwrap();
    let (header, tensors) = rest.split_at(u64::from_le_bytes(*length) as usize);
    let refuses = |model: &[u8], cause| {
        desk.put("damaged", model);
        desk.refuses("embed docs pets.txt --infer damaged --out out.bin", cause);
    };
    for length in [0, 7, 8, 100, 8 + header.len(), model.len() - 1] {
        refuses(&model[..length], "not a whole model");
    }
    refuses(&[&u64::MAX.to_le_bytes(), rest].concat(), "not a whole model");
    for (truth, lie, cause) in [
        (r#""dim\":4"#, r#""dim\":60000"#, "but [9, 60000] is needed"),
        (r#""dim\":4"#, r#""dim\":4000000000000"#, "dim must be 1 to 65536"),
        (r#""negative\":5"#, r#""negative\":5000000000"#, "negative must be 1 to 1000"),
        ("mean", "concatenate", "the PV-DM input table has shape [9, 4]"),
        ("[9,4]", "[4,9]", "the PV-DM input table has shape [4, 9]"),
        ("[9,4]", "[9000000000000,4000000000000]", "not a whole model"),
        ("U64", "F64", "holds F64, not U64"),
    ] {
        let header = str::from_utf8(header).unwrap().replace(truth, lie);
        refuses(&[&(header.len() as u64).to_le_bytes(), header.as_bytes(), tensors].concat(), cause);
    }
}

/// The expected values are those of gensim 4.4's `most_similar`.
#[test]
fn nearest_adds_and_subtracts_directions() {
    let desk = Desk::with_fixtures();
    let found = desk.stdout("embed nearest vectors.txt king woman --minus man --top 3 --threads 1", "");
    assert_eq!(found, "Queen\t0.9915\nKING\t0.9864\ngirl\t0.4582\n");
    assert_eq!(desk.json("embed nearest vectors.txt man --top 99 --json")["nearest"].as_array().unwrap().len(), 11);

    desk.put("new.txt", "two\twords 1.8 0 2\nb -2 -0.8 1\n");
    let found = desk.stdout("embed nearest vectors.txt --each-of new.txt --top 1", "");
    assert_eq!(found, "two words\tking\t1.0000\nb\tfrance\t1.0000\n");
    desk.refuses("embed nearest vectors.txt prince", "vectors.txt has no \"prince\"");
    desk.refuses("embed nearest vectors.txt man --minus man", "is zero");
    desk.refuses("embed nearest vectors.txt --each-of pets.vec", "pets.vec has 4 dimensions, but vectors.txt has 3");
}

/// The expected values are those of gensim 4.4's `evaluate_word_analogies` and `evaluate_word_pairs`.
#[test]
fn scores_are_those_of_gensim() {
    let desk = Desk::with_fixtures();
    for (flags, sections, [pearson, spearman], known_pairs) in [
        ("", json!([[2, 3], [1, 2]]), [0.973_055, 0.794_461], 6),
        ("--case-sensitive", json!([[0, 2], [1, 2]]), [0.626_488, 0.474_342], 5),
        ("--restrict-vocab 9", json!([[2, 3], [0, 0]]), [0.985_353, 0.866_025], 3),
    ] {
        let arguments =
            format!("embed score vectors.txt --analogies questions.txt --similarity pairs.tsv --json {flags}");
        let [analogies, pairs] = desk.json_lines(&arguments).try_into().unwrap();
        let found = analogies["sections"].as_array().unwrap().iter().map(|each| json!([each["right"], each["known"]]));
        assert_eq!(found.collect::<Value>(), sections, "{flags}");
        for (name, expected) in [("pearson", pearson), ("spearman", spearman), ("known", f64::from(known_pairs))] {
            assert!((pairs[name].as_f64().unwrap() - expected).abs() < 2e-6, "{flags}: {pairs}");
        }
    }
    let output = desk.run("embed score vectors.txt --analogies questions.txt", "");
    assert_eq!(output.stdout, b"vectors.txt, questions.txt: accuracy 0.6000 on 5 of 6 questions\n");
    assert!(String::from_utf8_lossy(&output.stderr).contains("four words: 1, such as line 6"));
    desk.refuses("embed score vectors.txt --similarity questions.txt", "no line has two words and a rating");
}

#[test]
fn benchmarks_check_their_answers() {
    for case in ["sgns", "sgns --negatives per-pair", "pvdm", "pvdm --context concatenate"] {
        let report = Desk::empty().json(&format!("bench {case} --dim 20 --vocabulary 99 --documents 9 --once --json"));
        assert!((1e-9..1e-4).contains(&report["error"].as_f64().unwrap()), "{case}: {report}");
    }
}
