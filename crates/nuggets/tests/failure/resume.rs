//! Signals, `--resume`, and runs that fail.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use signal_hook::consts::{SIGINT, SIGKILL, SIGTERM};

use crate::desk::Desk;
use crate::{assert_refused, messages};

/// Many small steps, so that a signal finds the run in the middle of an epoch, and long before its end.
const TRAIN: &str = "train --train train.jsonl --vectors words.txt --hidden 8 --dense 8 --document-dim 4 \
    --spelling-dim 1 --batch 4 --learning-rate 0.01 --epochs 12 --patience 12 --threads 2 --out model --json";
const INPUTS: [&str; 3] = ["dev.jsonl", "train.jsonl", "words.txt"];

fn desk() -> Desk {
    let desk = Desk::empty();
    desk.put("train.jsonl", include_str!("../../examples/sample/train.jsonl"));
    desk.put("dev.jsonl", include_str!("../../examples/sample/dev.jsonl"));
    desk.put("words.txt", "killed 1 0 0 0\narrested 0 1 0 0\npolice 0 0 1 0\nthe 0 0 0 1\n");
    desk
}

impl Desk {
    /// Sends `signal` once a line starts with `cue` and a state has been saved. As under `| tee`, the reader then leaves.
    fn interrupt(&self, arguments: &str, cue: &str, signal: i32) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nuggets"));
        command.args(arguments.split_whitespace()).current_dir(&self.0).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().starts_with(cue)), "{arguments} never said {cue:?}");
        while signal == SIGKILL && !self.path("model.resume").exists() {
            assert!(child.try_wait().unwrap().is_none(), "{arguments} saved no state");
            std::thread::sleep(Duration::from_millis(1));
        }
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        drop(lines);
        assert_eq!(child.wait().unwrap().signal(), Some(signal), "{arguments}");
    }

    fn outputs(&self) -> Vec<String> {
        self.names().into_iter().filter(|name| !INPUTS.contains(&name.as_str())).collect()
    }

    /// What `train` reports less the times, and its model.
    fn result(&self, arguments: &str) -> (Value, Vec<u8>) {
        let mut report = self.json(arguments);
        report["epochs"].as_array_mut().unwrap().iter_mut().for_each(|epoch| epoch["seconds"] = Value::Null);
        (report, self.get("model"))
    }
}

#[test]
fn a_run_that_is_stopped_and_killed_ends_as_an_unbroken_one() {
    for flags in ["--model dlrnn --dev dev.jsonl", "--model fbrnn --paper"] {
        let (train, desk, expected) = (format!("{TRAIN} {flags}"), desk(), desk().result(&format!("{TRAIN} {flags}")));
        let resume = format!("{train} --resume");
        desk.interrupt(&train, "epoch", SIGKILL);
        assert!(!desk.path("model").exists());
        for signal in [SIGINT, SIGTERM] {
            desk.interrupt(&resume, "epoch", signal);
            assert!(!desk.path("model.unfinished").exists(), "a run replaces what it left itself");
            desk.stdout("detect model dev.jsonl", "");
        }
        let found = desk.result(&resume);
        assert_eq!(found.0, expected.0, "{flags}");
        assert!(found.1 == expected.1 && !desk.path("model.resume").exists(), "{flags}");
    }
}

#[test]
fn a_stopped_run_leaves_an_earlier_model_alone() {
    let (desk, train) = (desk(), format!("{TRAIN} --model dlrnn"));
    // Even the model of another stopped run may be all that its owner has.
    desk.interrupt(&format!("{train} --seed 2"), "epoch", SIGINT);
    let earlier = desk.get("model");
    desk.interrupt(&train, "epoch", SIGINT);
    assert!(desk.get("model") == earlier);
    assert_eq!(desk.outputs(), ["model", "model.resume", "model.unfinished"]);
    desk.stdout("detect model.unfinished dev.jsonl", "");

    let output = desk.run(&format!("{train} --resume"), "");
    assert!(output.status.success() && !messages(&output).contains("epoch  1 "), "{output:?}");
    assert!(desk.get("model") != earlier);
    assert_eq!(desk.outputs(), ["model"]);
}

#[test]
fn a_resume_with_other_data_or_settings_is_refused_with_the_cause() {
    let (desk, train) = (desk(), format!("{TRAIN} --model fbrnn"));
    desk.interrupt(&format!("{train} --precision f32"), "epoch", SIGINT);
    let (resume, state) = (format!("{train} --resume --precision f32"), desk.get("model.resume"));
    desk.put("pairs.txt", "killed slain");
    for (flags, cause) in [
        ("--seed 5 --word-dropout 0.1", "that run had seed 1 (now 5), word-dropout 0.05 (now 0.1)"),
        ("--dev dev.jsonl", "other development documents"),
        ("--paraphrases pairs.txt", "other paraphrases"),
    ] {
        desk.refuses(&format!("{resume} {flags}"), cause);
    }
    desk.refuses(&format!("{train} --resume --precision bf16"), "precision f32 (now bf16)");
    for (name, old, new, cause) in [
        ("train.jsonl", "Attack", "Assault", "other training documents"),
        ("words.txt", "killed 1", "killed 2", "other word vectors"),
    ] {
        let original = String::from_utf8(desk.get(name)).unwrap();
        desk.put(name, original.replacen(old, new, 1));
        desk.refuses(&resume, cause);
        desk.put(name, original);
    }
    assert!(desk.get("model.resume") == state);
    desk.put("model.resume", &state[..state.len() / 2]);
    desk.refuses(&resume, "model.resume: it is cut short");
}

#[test]
fn a_full_disk_leaves_an_earlier_model_and_no_litter() {
    let desk = desk();
    desk.put("model", "earlier");
    let train = format!("{} --model fbrnn", TRAIN.replace("--epochs 12", "--epochs 2"));
    assert_refused(&desk.run_within("trap '' XFSZ; ulimit -f 16", &train), "the model could not be written");
    assert_eq!((desk.get("model"), desk.outputs()), (b"earlier".into(), vec!["model".into()]));

    // The model fits, and the state, which is five times its size, does not.
    let output = desk.run_within("trap '' XFSZ; ulimit -f 1000", &train);
    assert!(output.status.success() && messages(&output).contains("was not saved"), "{output:?}");
    assert_eq!(desk.outputs(), ["model"]);
}

#[test]
fn an_unfit_output_path_is_reported_before_anything_is_read() {
    let desk = desk();
    for (flags, cause) in [
        ("--out nowhere/model", "nowhere/model"),
        ("--out .", "directory"),
        ("--out model.gz", "cannot be gzipped"),
        ("--out ./train.jsonl", "something else too"),
        ("--out model --export-examples nowhere/examples", "nowhere/examples"),
        ("--out model --export-examples model", "something else too"),
        ("--out /dev/null --resume", "needs --out to name a file"),
    ] {
        desk.refuses(&format!("train --model dlrnn --train missing train.jsonl {flags}"), cause);
    }
    assert_eq!(desk.names(), INPUTS);
}

#[test]
fn a_loss_that_is_not_finite_names_its_step() {
    let desk = desk();
    let train = format!("{} --model fbrnn", TRAIN.replace("--learning-rate 0.01", "--learning-rate 1e38"));
    desk.refuses(&train, "not finite at step 2, in epoch 1; the likely cause is too high a learning rate (1e38)");
    assert_eq!(desk.names(), INPUTS);
}
