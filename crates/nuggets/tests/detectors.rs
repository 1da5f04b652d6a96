//! `train`, `detect`, `score`, `analyse` and `bench`, run as a user would.

mod desk;

use desk::Desk;
use serde_json::{Value, json};

const SMALL: &str = "--hidden 24 --batch 16 --learning-rate 0.01 --threads 2 --train train.jsonl --out model";
const DLRNN: &str = "train --model dlrnn --word-dim 24 --document-dim 8";
const FBRNN: &str = "train --model fbrnn --word-dim 24";

impl Desk {
    /// A desk with the sample corpus.
    fn new() -> Self {
        let desk = Self::empty();
        desk.put("train.jsonl", include_str!("../examples/sample/train.jsonl"));
        desk.put("dev.jsonl", include_str!("../examples/sample/dev.jsonl"));
        desk.put("test.jsonl", include_str!("../examples/sample/test.jsonl"));
        desk
    }

    /// The text and type of each event that `model` finds.
    fn events(&self, text: &str) -> Vec<String> {
        let document: Value = serde_json::from_str(&self.stdout("detect model -", text)).unwrap();
        let describe = |event: &Value| {
            let [start, end] = ["start", "end"].map(|key| event[key].as_u64().unwrap() as usize);
            assert_eq!(event["text"], text.chars().take(end).skip(start).collect::<String>());
            assert!((0.0..=1.0).contains(&event["score"].as_f64().unwrap()));
            format!("{} {}", event["text"].as_str().unwrap(), event["type"].as_str().unwrap())
        };
        document["events"].as_array().unwrap().iter().map(describe).collect()
    }
}

fn f1(report: &Value) -> f64 {
    report["classification"]["f1"].as_f64().unwrap()
}

#[test]
fn every_variant_learns_and_its_checkpoint_detects_what_training_saw() {
    let desk = Desk::new();
    for variant in [
        DLRNN.into(),
        format!("{DLRNN} --paper"),
        format!("{DLRNN} --document-vector none --tagging plain"),
        format!("{DLRNN} --document-vector tfidf --cell gru"),
        format!("{DLRNN} --document-vector average --layers 2"),
        format!("{DLRNN} --document-vector lda"),
        format!("{DLRNN} --document-vector pvdm-concatenated"),
        FBRNN.into(),
        format!("{FBRNN} --paper --cell lstm --branch-dim 0"),
        format!("{FBRNN} --head sigmoid --layers 2"),
    ] {
        let report = desk.json(&format!("{variant} {SMALL} --epochs 14 --dev dev.jsonl --test test.jsonl --json"));
        assert!(f1(&report["test"]) > 0.65, "{variant}: {}", report["test"]);
        let best = &report["epochs"][report["best_epoch"].as_u64().unwrap() as usize - 1];
        assert_eq!(best["dev_f1"], f1(&report["dev"]), "{variant}");
        desk.stdout("detect model test.jsonl --out found.jsonl", "");
        assert_eq!(desk.json("score test.jsonl found.jsonl --json"), report["test"], "{variant}");
    }
}

#[test]
fn offsets_point_into_the_text_as_it_was_given() {
    let desk = Desk::new();
    let table = desk.stdout(&format!("{DLRNN} {SMALL} --epochs 14 --dev dev.jsonl"), "");
    assert!(table.contains("precision") && table.contains("Arrest-Jail"), "{table}");
    let found =
        desk.events("Caf\u{e9} news \u{1f600}\r\n\r\nPolice  arrested two men.\r\nThe storm killed three people.");
    assert_eq!(found, ["arrested Arrest-Jail", "killed Die"]);
    desk.put("blank.jsonl", "{\"id\": \"blank\", \"text\": \" \"}\n");
    assert_eq!(desk.json("detect model blank.jsonl")["events"], json!([]));
}

#[test]
fn a_seed_repeats_bit_for_bit() {
    let desk = Desk::new();
    for model in [DLRNN, FBRNN] {
        let [first, again, other] = [1, 1, 2].map(|seed| {
            desk.stdout(&format!("{model} {SMALL} --epochs 2 --seed {seed}"), "");
            desk.get("model")
        });
        assert!(first == again && first != other, "{model}");
    }
}

/// A corpus in which `bombed` is an attack and `wed` has two types, with vectors for words that it lacks.
fn toy() -> Desk {
    let (desk, mut lines) = (Desk::empty(), String::new());
    for (id, (verb, types)) in
        [("bombed", &["Attack"][..]), ("saw", &[]), ("wed", &["Marry", "Meet"])].iter().cycle().take(60).enumerate()
    {
        let events: Vec<_> =
            types.iter().map(|kind| json!({"start": 5, "end": 5 + verb.len(), "type": kind})).collect();
        lines += &format!("{}\n", json!({"id": id.to_string(), "text": format!("They {verb} it."), "events": events}));
    }
    desk.put("train.jsonl", lines);
    desk.put(
        "words.txt",
        "bombed 3 0 0\nshelled 3 0.1 0\nsaw 0 3 0\nnoticed 0 3 0.1\nwed 0 0 3\nthey 0 0 0\nit 0 0 0\n",
    );
    desk
}

#[test]
fn words_of_the_vector_file_keep_their_vectors_and_a_span_keeps_both_types() {
    let desk = toy();
    for model in ["dlrnn --document-vector none", "fbrnn --every-word true", "fbrnn --every-word true --head sigmoid"] {
        desk.stdout(
            &format!("train --model {model} --paper --dropout 0.1 --vectors words.txt --epochs 20 {SMALL}"),
            "",
        );
        let found = desk.events("They Shelled it. They noticed it. They wed it.");
        assert_eq!(found, ["Shelled Attack", "wed Marry", "wed Meet"], "{model}");
    }
}

#[test]
fn paraphrases_and_neighbours_widen_the_candidates() {
    let desk = toy();
    desk.put(
        "dev.jsonl",
        r#"{"id": "new", "text": "They shelled it.", "events": [{"start": 5, "end": 12, "type": "Attack"}]}"#,
    );
    desk.put("pairs.tsv", "shelled\tbombed\n");
    for (flags, recall) in
        [("--neighbours 0", 0.0), ("--neighbours 1", 1.0), ("--neighbours 0 --paraphrases pairs.tsv", 1.0)]
    {
        let command = format!(
            "train --model fbrnn --every-word false --vectors words.txt --dev dev.jsonl --epochs 1 --json {SMALL} {flags}"
        );
        assert_eq!(desk.json(&command)["candidates"]["recall"], recall, "{flags}");
    }
}

#[test]
fn bad_input_is_named_and_an_earlier_model_survives() {
    let desk = Desk::new();
    desk.put("model", "earlier");
    desk.put("plain.txt", "No labels here.");
    desk.put("broken.jsonl", "{\"id\": \"a\", \"text\": \"x\"}\n{\"id\": ");
    for (flags, cause) in [
        ("--dev broken.jsonl", "broken.jsonl, line 2"),
        ("--dev missing", "missing"),
        ("--dev plain.txt", "no labelled events"),
        ("--test train.jsonl", "in both"),
        ("--dropout 1", "dropout must be"),
        ("--clip nan", "finite"),
        ("--epochs 0", "epochs must be"),
        ("--head sigmoid", "FBRNN's"),
    ] {
        desk.refuses(&format!("{DLRNN} {SMALL} {flags}"), cause);
    }
    desk.refuses(&format!("{DLRNN} --train train.jsonl --out model --learning-rate 1e38"), "the loss is not finite");
    assert_eq!(desk.get("model"), b"earlier");
}

#[test]
fn the_analyses_read_a_model_and_a_corpus() {
    let desk = toy();
    assert_eq!(desk.json("analyse cooccurrence train.jsonl --json")["Marry"], json!({"Marry": 20, "Meet": 20}));
    desk.stdout(&format!("train --model dlrnn --document-vector average --vectors words.txt --epochs 1 {SMALL}"), "");
    let nearest = desk.json("analyse nearest model train.jsonl --id 0 --top 1 --json");
    let similarity = nearest[0]["similarity"].as_f64().unwrap();
    assert!((similarity - 1.0).abs() < 1e-6, "{similarity}");
    assert_eq!(nearest, json!([{"id": "3", "similarity": similarity, "types": ["Attack"], "overlap": 1.0}]));
    desk.refuses("analyse nearest model train.jsonl --id nobody", "no document has the id");
    desk.put("strange.txt", "Quite unheard of.");
    desk.refuses("analyse nearest model train.jsonl strange.txt --id strange", "no word that the model knows");
}

#[test]
fn bench_checks_its_answer_and_counts_its_work() {
    let report = Desk::empty().json(
        "bench rnn --cell gru --input 5 --hidden 7 --lengths 3,0,2x4 --pass train --seconds 0 --precision f32 --json",
    );
    assert_eq!((&report["sequences"], &report["tokens"]), (&json!(6), &json!(11)));
    assert!(report["error"].as_f64().unwrap() < 1e-5 && report["median_ms"].is_number());
}

#[test]
fn bench_traces_its_phases_and_covers_the_product_and_both_models() {
    let desk = Desk::empty();
    let report = desk.json("bench rnn --cell lstm --input 5 --hidden 7 --lengths 3 --pass infer --directions 1 --seconds 0 --trace t.json --json");
    let trace: Value = serde_json::from_slice(&desk.get("t.json")).unwrap();
    assert_eq!(
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["name"] == "forward steps").count(),
        3
    );
    assert!(report["phases_thread_ms"]["forward steps"].is_number() && report["peak_gflops"].is_number());
    for case in [
        "gemm --rows 3 --depth 17 --columns 20",
        "dlrnn --hidden 4 --lengths 4,0,2 --pass train",
        "fbrnn --hidden 4 --lengths 5 --pass infer",
    ] {
        let report = desk.json(&format!("bench {case} --seconds 0 --precision f32 --json"));
        assert!(report["error"].as_f64().unwrap() < 1e-5 && report["median_ms"].is_number(), "{case}");
    }
}
