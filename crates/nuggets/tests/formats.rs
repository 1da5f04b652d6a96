//! `convert`, and the formats and failures that it shares with `detect` and `score`.

mod desk;

use desk::Desk;

const GOLD: &str = include_str!("../examples/sample/dev.jsonl");

impl Desk {
    fn with_gold() -> Self {
        let desk = Self::empty();
        desk.put("gold.jsonl", GOLD);
        desk
    }

    /// A model that has learnt `gold.jsonl` a little.
    fn with_model() -> Self {
        let desk = Self::with_gold();
        let sizes = "--hidden 16 --layers 1 --word-dim 8 --document-dim 4 --batch 8 --learning-rate 0.02 --epochs 8";
        desk.stdout(&format!("train --model dlrnn {sizes} --threads 1 --train gold.jsonl --out model"), "");
        desk
    }

    fn f1(&self, gold: &str, predicted: &str, metric: &str) -> f64 {
        self.json(&format!("score {gold} {predicted} --metric {metric} --json"))["classification"]["f1"]
            .as_f64()
            .unwrap()
    }
}

#[test]
fn detections_are_the_same_in_every_format() {
    let desk = Desk::with_model();
    let outputs = ["found.jsonl", "found.conll", "found.tbf", "found"];
    for (out, flags) in outputs.iter().zip(["", "", "", "--to brat"]) {
        desk.stdout(&format!("detect model gold.jsonl --out {out} {flags}"), "");
    }
    for (first, second) in outputs.iter().flat_map(|first| outputs.map(|second| (first, second))) {
        assert_eq!([desk.f1(first, second, "exact"), desk.f1(first, second, "kbp")], [1.0; 2], "{first}, {second}");
    }
    assert!(!String::from_utf8(desk.get("found.jsonl")).unwrap().contains("sentence_tokens"));
    assert_eq!(desk.stdout("detect model gold.jsonl --to html", ""), desk.stdout("convert found.jsonl --to html", ""));
}

#[test]
fn no_output_replaces_an_input() {
    let desk = Desk::with_model();
    let model = desk.get("model");
    for command in [
        "detect model gold.jsonl --out model",
        "detect model gold.jsonl --out ./gold.jsonl",
        "convert gold.jsonl --to tbf --out gold.jsonl",
    ] {
        desk.refuses(command, "something else too");
    }
    assert_eq!((desk.get("model"), desk.get("gold.jsonl")), (model, GOLD.into()));
}

#[test]
fn detections_do_not_depend_on_the_threads() {
    let desk = Desk::with_model();
    let copies = (0..80).map(|copy| GOLD.replace(r#"{"id": ""#, &format!(r#"{{"id": "{copy}-"#)));
    desk.put("many.jsonl", copies.collect::<String>());
    let [one, three] = [1, 3].map(|threads| desk.stdout(&format!("detect model many.jsonl --threads {threads}"), ""));
    assert!(one == three && one.len() > 200_000 && one.contains("score"));
}

#[test]
fn nuggets_need_their_text_for_anything_but_scoring() {
    let desk = Desk::with_gold();
    desk.stdout("convert gold.jsonl --out gold.tbf", "");
    desk.refuses("convert gold.tbf --to html", "--text PATH");
    desk.refuses("train --model dlrnn --train gold.tbf --out model", "--text PATH");
    assert_eq!(desk.stdout("convert gold.tbf --text gold.jsonl", ""), desk.stdout("convert gold.jsonl", ""));
}

#[test]
fn column_files_are_scored_whatever_their_names() {
    let desk = Desk::empty();
    desk.put("gold.conll", "They O\nfled B-Move\nnorth I-Move\n");
    desk.put("found.conll", "They O\nfled B-Move\nnorth O\n");
    assert_eq!(
        [desk.f1("gold.conll", "found.conll", "exact"), desk.f1("gold.conll", "found.conll", "kbp")],
        [0.0, 8.0 / 14.0]
    );
}

#[test]
fn a_loss_is_reported_and_a_failure_leaves_earlier_results() {
    let desk = Desk::with_gold();
    let twice = r#"{"id": 1, "text": "shot", "events": [{"start": 0, "end": 4, "type": "A"}, {"start": 0, "end": 4, "type": "B"}]}"#;
    let message = String::from_utf8(desk.run("convert - --to conll", twice).stderr).unwrap();
    assert!(message.contains("1 overlapping label dropped"), "{message}");

    desk.put("broken.jsonl", format!("{twice}\n{{"));
    for (format, file) in [("html", "html"), ("brat", "brat/news-03.ann")] {
        desk.stdout(&format!("convert gold.jsonl --to {format} --out {format}"), "");
        let earlier = desk.get(file);
        desk.refuses(&format!("convert broken.jsonl --to {format} --out {format}"), "broken.jsonl, line 2");
        assert_eq!(desk.get(file), earlier);
    }
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 4);
    desk.refuses("convert gold.jsonl --to brat", "--out");
}

#[test]
fn a_long_text_without_punctuation_is_one_document() {
    let found: serde_json::Value =
        serde_json::from_str(&Desk::with_model().stdout("detect model -", &"bought it ".repeat(50_000))).unwrap();
    assert_eq!(found["text"].as_str().unwrap().len(), 500_000);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let desk = Desk::with_model();
    for arguments in [
        "info",
        "convert gold.jsonl --to conll",
        "detect model gold.jsonl",
        "score gold.jsonl gold.jsonl",
        "analyse cooccurrence gold.jsonl",
        "analyse nearest model gold.jsonl --id news-03",
        "train --model fbrnn --hidden 4 --word-dim 4 --epochs 1 --train gold.jsonl --out other",
        "embed words gold.jsonl --dim 4 --out /dev/stdout",
        "bench gemm --rows 3 --depth 4 --columns 5 --seconds 0",
    ] {
        let closed = || std::io::pipe().unwrap().1;
        let output = desk.command(arguments).stdout(closed()).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !message.contains("pipe"), "{arguments}: {message}");
        assert!(desk.command(arguments).stdout(closed()).stderr(closed()).status().unwrap().success(), "{arguments}");
    }
}

/// Each input is piped into `convert`, which may have 256 MiB of memory and 20 seconds of processor time.
#[cfg(target_os = "linux")]
#[test]
fn endless_and_extreme_inputs_need_little_memory() {
    let desk = Desk::empty();
    desk.put("d.sgm", "");
    let endless = |start: &str, unit: &str| format!("(printf '{start}'; yes '{unit}' | tr -d '\\n')");
    let long = "x".repeat(1000);
    for (input, arguments, expected) in [
        (endless(r#"{"id": "a", "text": ""#, "a"), "-", "the line is longer than the limit of 64 MiB"),
        (endless("", "word "), "-", "the file is longer than the limit of 64 MiB"),
        (format!("yes '{long} O'"), "-", "the document is longer than the limit of 64 MiB"),
        (format!("(echo '[{{\"id\":'; yes '{long}')"), "-", "the file is longer than the limit of 64 MiB"),
        (format!("{} | head -c 9000000", endless(r#"{"id": "#, "[")), "-", "line 1"),
        (
            format!("{} | head -c 9000000 > d.apf.xml; true", endless("", "<a>")),
            "d.sgm",
            "deeper than the limit of 128",
        ),
        (r"printf '#BeginOfDocument d\ns d E1 0,99999999999 x A Actual'".into(), "-", "longer than the limit of 10000"),
        (r"printf -- '-DOCSTART- id=d\na _ 99999999999 0 O\nb _ 0 0 O'".into(), "-", "wrote: 1 document"),
        (format!(r#"seq 300000 | sed 's/.*/{{"id": &, "text": "{long}"}}/'"#), "-", "wrote: 300000 documents"),
    ] {
        let script = format!("{input} | (ulimit -v 262144; ulimit -t 20; exec \"$0\" convert {arguments}) > /dev/null");
        let mut shell = std::process::Command::new("sh");
        let output =
            shell.args(["-c", &script, env!("CARGO_BIN_EXE_nuggets")]).current_dir(desk.path("")).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(0 | 1)) && message.contains(expected), "{expected}: {message}");
    }
}
