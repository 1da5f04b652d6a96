//! `nuggets embed` and `nuggets info`, run as a user would.

mod desk;

use std::fs;

use desk::Desk;
use nuggets_text::Vectors;

const LINES: &str = "the cat sat on the mat\r\n\na dog  ran in the caf\u{e9}\n";

impl Desk {
    /// A desk that holds `corpus.txt`.
    fn new() -> Self {
        let desk = Self::empty();
        // Long enough that words straddle the reader's buffers.
        desk.put("corpus.txt", LINES.repeat(3000));
        desk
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
    desk.put("latin.txt", b"fine\ncaf\xe9\n");
    desk.put("clash.jsonl", r#"{"id": "0", "text": "cat"}"#);
    for (arguments, cause) in [
        ("words missing.txt", "missing.txt"),
        ("words empty.txt", "the corpus has no words"),
        ("words latin.txt", "latin.txt, line 2: the text is not valid UTF-8"),
        ("words corpus.txt --min-count 9001", "--min-count is 9001, but the top count is 9000"),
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
