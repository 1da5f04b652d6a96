//! The committed models of format version 1 keep loading. `../checkpoints/README.md` says how they are made.

use std::fs;
use std::path::{Path, PathBuf};

use nuggets::Isa;
use serde_json::Value;

use crate::desk::Desk;

/// Each model's name, and the flags that set it apart.
pub const MODELS: [(&str, &str); 8] = [
    ("dlrnn-none", "--model dlrnn --document-vector none --spelling-dim 1 --layers 2"),
    ("dlrnn-tfidf", "--model dlrnn --document-vector tfidf --cell gru"),
    ("dlrnn-average", "--model dlrnn --document-vector average --tagging plain"),
    ("dlrnn-lda", "--model dlrnn --document-vector lda --cell gru-reset-before"),
    ("dlrnn-pvdm", "--model dlrnn --document-vector pvdm"),
    ("dlrnn-pvdm-concatenated", "--model dlrnn --document-vector pvdm-concatenated"),
    ("fbrnn-softmax", "--model fbrnn --every-word true"),
    ("fbrnn-sigmoid", "--model fbrnn --head sigmoid"),
];
const TINY: &str = "--paper --word-dim 6 --hidden 6 --document-dim 3 --branch-dim 2 --dense 8 --neighbours 1 \
    --min-count 1 --batch 4 --epochs 25 --learning-rate 0.03 --dropout 0.1 --decoding threshold --threshold 0.15";

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/checkpoints").join(name)
}

/// A desk with the text that the models learned from, and the text that they are tried on.
pub fn desk() -> Desk {
    let desk = Desk::empty();
    ["train.jsonl", "input.jsonl"].into_iter().for_each(|name| desk.put(name, fs::read(fixture(name)).unwrap()));
    desk
}

/// Each event without its score, and the score.
fn events(lines: &str) -> (Vec<String>, Vec<f64>) {
    let documents: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let events = documents.iter().flat_map(|document| {
        document["events"].as_array().unwrap().iter().map(move |event| {
            let name = format!("{} {} {} {}", document["id"], event["start"], event["end"], event["type"]);
            (name, event["score"].as_f64().unwrap())
        })
    });
    events.unzip()
}

#[test]
fn every_kind_gives_its_expected_output_on_every_instruction_set() {
    let (desk, remake) = (desk(), std::env::var("REMAKE").unwrap_or_default());
    for (name, flags) in MODELS {
        let [model, expected] = ["safetensors", "jsonl"].map(|extension| fixture(&format!("{name}.{extension}")));
        let detect = |isa| desk.stdout(&format!("detect model input.jsonl --precision f32 --isa {isa}"), "");
        if remake == "models" {
            desk.stdout(&format!("train {flags} {TINY} --train train.jsonl --precision f32 --out model"), "");
            fs::write(&model, desk.get("model")).unwrap();
        }
        desk.put("model", fs::read(&model).unwrap());
        if remake == "models" || remake == "outputs" {
            fs::write(&expected, detect(Isa::Portable)).unwrap();
        }
        let (expected, expected_scores) = events(&fs::read_to_string(expected).unwrap());
        assert!(expected.len() >= 4, "{name} finds too little to show a change");
        for isa in Isa::available() {
            let (found, scores) = events(&detect(isa));
            assert_eq!(found, expected, "{name} on {isa}");
            let error = nuggets::base::check::max_error(expected_scores.iter().copied(), scores);
            assert!(error < 2e-5, "{name} on {isa}: off by {error:e}");
        }
    }
}
