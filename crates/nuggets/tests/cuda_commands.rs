//! The commands with `--device cuda`. All but the first need a GPU or the emulator, and `--include-ignored`.

#![cfg(feature = "cuda")]

mod desk;

use std::process::Command;

use desk::Desk;
use nuggets::base::check;
use nuggets::text::{Vectors, read_documents};

/// Events are so common here that a model which has hardly learned still finds some, and so shows its scores.
const DOCUMENTS: &str = r#"
{"id": "a", "text": "Rebels attacked the town. The town slept.", "events": [{"start": 7, "end": 15, "type": "Attack"}]}
{"id": "b", "text": "Guards attacked rebels. Two died.", "events": [{"start": 7, "end": 15, "type": "Attack"}]}"#;
const TRAIN: &str = "train --train few.jsonl --vectors words.txt --hidden 8 --epochs 2 --batch 2 --precision f32";
const EMBED: &str = "--dim 3 --min-count 1 --sample 0 --epochs 1 --alpha 0.1 --deterministic";

/// A desk with two labelled documents, and word vectors for them.
fn desk() -> Desk {
    let desk = Desk::empty();
    desk.put("few.jsonl", DOCUMENTS.trim());
    desk.stdout(&format!("embed words few.jsonl --out words.txt {EMBED}"), "");
    desk
}

#[track_caller]
fn assert_close([expected, found]: [Vec<f64>; 2]) {
    assert!(!expected.is_empty());
    let error = check::max_error(expected, found);
    assert!(error < 1e-4, "off by {error:e}");
}

/// Asserts that each command fails with `cause` and writes nothing, once `prepare` has spoilt its surroundings.
fn assert_all_refuse(prepare: impl Fn(&mut Command) -> &mut Command, causes: &[&str]) {
    let desk = desk();
    desk.stdout(&format!("{TRAIN} --model fbrnn --out model"), "");
    let run = |arguments: String| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nuggets"));
        prepare(command.args(arguments.split(' ')).current_dir(&desk.0)).output().unwrap()
    };
    let names_cause = |text: &[u8]| causes.iter().any(|cause| String::from_utf8_lossy(text).contains(cause));
    for command in [
        "info",
        "embed words few.jsonl --out new",
        "embed docs few.jsonl --out new",
        "train --model dlrnn --train few.jsonl --out new",
        "detect model few.jsonl --out new",
        "bench rnn --cell gru --input 2 --hidden 2 --lengths 2 --pass train",
    ] {
        let output = run(format!("{command} --device cuda"));
        assert!(output.status.code() == Some(1) && names_cause(&output.stderr), "{command}: {output:?}");
        assert!(output.stdout.is_empty() && !desk.path("new").exists(), "{command}");
    }
    let info = run("info".into());
    assert!(info.status.success() && names_cause(&info.stdout), "{info:?}");
}

#[test]
fn without_a_gpu_each_command_says_what_to_do() {
    let causes = ["no NVIDIA driver (libcuda) was found; install one, or use --device cpu", "no GPU is visible"];
    assert_all_refuse(|command| command.env_remove("LD_LIBRARY_PATH").env("CUDA_VISIBLE_DEVICES", ""), &causes);
}

#[test]
#[ignore = "needs the emulator"]
fn on_the_emulator_an_unfit_gpu_and_a_timing_are_refused() {
    for (fault, advice) in [("old-driver", "update the driver"), ("full", "stop other programs")] {
        assert_all_refuse(|command| command.env("EMULATOR_FAULT", fault), &[advice]);
    }
    for case in ["rnn --cell gru --input 2 --hidden 2 --lengths 2 --pass train", "sgns --dim 3 --documents 1"] {
        Desk::empty().refuses(&format!("bench {case} --device cuda"), "cannot read the GPU's clock");
    }
}

#[test]
#[ignore = "needs CUDA"]
fn info_describes_the_gpu() {
    for (flags, device) in [("", "cpu"), ("--device cuda", "cuda")] {
        let info = Desk::empty().json(&format!("info --json {flags}"));
        assert!(info["device"] == device && info["cuda"]["multiprocessors"].as_u64() > Some(0), "{info}");
    }
}

#[test]
#[ignore = "needs CUDA"]
fn embeddings_match_the_cpus_and_a_model_moves_between_devices() {
    let desk = desk();
    let vectors = |command: &str, device: &str| -> Vec<f64> {
        desk.stdout(&format!("embed {command} few.jsonl --out new.bin --device {device}"), "");
        Vectors::read(desk.path("new.bin")).unwrap().values.into_iter().map(f64::from).collect()
    };
    assert_close(["cpu", "cuda"].map(|device| vectors(&format!("words {EMBED}"), device)));
    assert_close(["cpu", "cuda"].map(|device| vectors(&format!("docs {EMBED} --save {device}"), device)));
    for maker in ["cpu", "cuda"] {
        assert_close(["cpu", "cuda"].map(|device| vectors(&format!("docs --infer {maker}"), device)));
    }
}

#[test]
#[ignore = "needs CUDA"]
fn training_matches_the_cpus_and_a_checkpoint_moves_between_devices() {
    let desk = desk();
    for model in ["dlrnn --document-vector pvdm --document-dim 3", "fbrnn --dense 8"] {
        let train = format!("{TRAIN} --model {model} --decoding threshold --threshold 0.05 --json");
        assert_close(["cpu", "cuda"].map(|device| {
            let report = desk.json(&format!("{train} --out {device} --device {device}"));
            report["epochs"].as_array().unwrap().iter().map(|epoch| epoch["loss"].as_f64().unwrap()).collect()
        }));
        for maker in ["cpu", "cuda"] {
            assert_close(["cpu", "cuda"].map(|device| {
                desk.stdout(
                    &format!("detect {maker} few.jsonl --out found.jsonl --precision f32 --device {device}"),
                    "",
                );
                let events = read_documents(&[desk.path("found.jsonl")]).flat_map(|document| document.unwrap().events);
                events.map(|event| event.score.unwrap().into()).collect()
            }));
        }
    }
}

#[test]
#[ignore = "needs Hopper"]
fn a_sweep_checks_and_runs_every_route_of_each_pass() {
    let (desk, bench) = (Desk::empty(), "bench rnn --cell gru --input 2 --hidden 4 --lengths 3,1 --pass train --sweep");
    let lines = desk.stdout(&format!("{bench} --once --json --device cuda"), "");
    let cases: Vec<serde_json::Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for (leg, route) in ["forward", "backward"].into_iter().flat_map(|leg| [(leg, "steps"), (leg, "2x2x8")]) {
        assert_eq!(cases.iter().filter(|case| case["leg"] == leg && case["route"] == route).count(), 1, "{lines}");
    }
    assert!(cases.iter().all(|case| case["error"].is_f64() && case.get("median_ms").is_none()), "{lines}");
    desk.refuses(bench, "add --device cuda");
}
