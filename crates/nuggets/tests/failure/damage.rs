//! Whatever a model file holds, `detect` works or names the file, within a cap on memory and time.

use std::collections::{BTreeMap, HashMap};
use std::process::Output;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use crate::version_1::{MODELS, desk, fixture};
use crate::{assert_refused, messages};

const DOCUMENTS: &str = "documents.model";

fn bytes_of(name: &str) -> Vec<u8> {
    std::fs::read(fixture(&format!("{name}.safetensors"))).unwrap()
}

fn detect(model: &[u8]) -> Output {
    let desk = desk();
    desk.put("suspect", model);
    desk.run_capped("detect suspect input.jsonl")
}

#[track_caller]
fn assert_works_or_names_the_file(model: &[u8]) {
    let output = detect(model);
    if !output.status.success() {
        assert_refused(&output, "error: suspect: ");
    }
}

/// A model taken apart, so that it can lie and still be a sound safetensors file.
struct Parts {
    /// The metadata as `header`, and the document model's description as `documents`.
    json: Value,
    tensors: BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>,
}

impl Parts {
    fn of(name: &str) -> Self {
        let bytes = bytes_of(name);
        let (_, index) = SafeTensors::read_metadata(&bytes).unwrap();
        let header: Value = serde_json::from_str(&index.metadata().as_ref().unwrap()["nuggets"]).unwrap();
        let file = SafeTensors::deserialize(&bytes).unwrap();
        let documents = file.tensor(DOCUMENTS).map_or(Value::Null, |json| serde_json::from_slice(json.data()).unwrap());
        let tensors =
            file.iter().map(|(name, view)| (name.into(), (view.dtype(), view.shape().into(), view.data().into())));
        Self { json: json!({"header": header, "documents": documents}), tensors: tensors.collect() }
    }

    fn with(mut self, pointer: &str, value: Value) -> Self {
        *self.json.pointer_mut(pointer).expect(pointer) = value;
        self
    }

    fn with_tensor(mut self, name: &str, dtype: Dtype, shape: &[usize], bytes: &[u8]) -> Self {
        self.tensors.insert(name.into(), (dtype, shape.into(), bytes.into()));
        self
    }

    fn join(self) -> Vec<u8> {
        let documents = self.json["documents"].to_string();
        let Self { json, tensors } = self.with_tensor(DOCUMENTS, Dtype::U8, &[documents.len()], documents.as_bytes());
        let views = (tensors.iter())
            .map(|(name, (dtype, shape, bytes))| (name, TensorView::new(*dtype, shape.clone(), bytes).unwrap()));
        safetensors::serialize(views, Some(HashMap::from([("nuggets".into(), json["header"].to_string())]))).unwrap()
    }
}

/// The pointer to everything within `value`; in a list, only to the first two elements.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(elements) => (0..2).map(|index: usize| index.to_string()).zip(elements).collect(),
        _ => Vec::new(),
    };
    let within = |(key, child): (String, &Value)| {
        [String::new()].into_iter().chain(pointers(child)).map(move |rest| format!("/{key}{rest}"))
    };
    children.into_iter().flat_map(within).collect()
}

#[test]
fn a_model_that_was_taken_apart_and_joined_still_works() {
    for (name, _) in MODELS {
        let output = detect(&Parts::of(name).join());
        assert!(output.status.success(), "{name}: {}", messages(&output));
    }
}

#[test]
fn a_newer_version_is_refused_by_name_whatever_else_has_changed() {
    let newer = Parts::of("fbrnn-softmax").with("/header", json!({"format_version": 2, "layout": "new"}));
    assert_refused(&detect(&newer.join()), "it has format version 2, and this release reads up to 1");
}

#[test]
fn a_file_of_another_kind_or_length_is_named_as_such() {
    let model = bytes_of("dlrnn-pvdm");
    for (bytes, cause) in [
        (model[..model.len() - 1].to_vec(), "cut short"),
        (model[..100].to_vec(), "cut short"),
        ([&model[..], b"more"].concat(), "damaged"),
        ([&u64::MAX.to_le_bytes(), &model[8..]].concat(), "the limit is 8388608"),
        (Vec::new(), "not a model"),
        (std::fs::read(fixture("input.jsonl")).unwrap(), "not a model"),
        ([&2u64.to_le_bytes()[..], b"{}"].concat(), "a safetensors file, but not a model"),
    ] {
        assert_refused(&detect(&bytes), cause);
    }
}

#[test]
fn a_lying_size_is_refused_before_anything_of_that_size_is_made() {
    for (name, pointer, value, cause) in [
        ("dlrnn-none", "/header/settings/hidden", json!(3000), "its settings call for"),
        ("dlrnn-none", "/header/settings/hidden", json!(5), "has shape"),
        ("dlrnn-none", "/header/settings/hidden", json!(8192), "million weights"),
        ("dlrnn-none", "/header/settings/hidden", json!(u64::MAX), "hidden must be"),
        ("dlrnn-none", "/header/settings/spelling_dim", json!(8192), "its settings call for"),
        ("dlrnn-none", "/header/settings/word_dim", json!(3), "words.weight has shape"),
        ("dlrnn-none", "/header/scheme/kinds", json!(vec![["Attack"]; 5000]), "1 to 4096 event types"),
        ("dlrnn-none", "/header/scheme/kinds/0", json!(vec!["Attack"; 100]), "1 to 64 types"),
        ("dlrnn-none", "/header/scheme/kinds/0/0", json!("A".repeat(2000)), "at most 1024 bytes"),
        ("dlrnn-none", "/header/scheme/tagging", json!("plain"), "do not fit"),
        ("dlrnn-none", "/header/threshold", json!(7), "threshold"),
        ("fbrnn-sigmoid", "/header/scheme/kinds", json!([]), "1 to 4096 event types"),
        ("fbrnn-softmax", "/header/settings/dense", json!(8192), "its settings call for"),
        ("dlrnn-pvdm", "/documents/pvdm/epochs", json!(u64::MAX), "limited to 100"),
        ("dlrnn-pvdm", "/documents/pvdm/dim", json!(65536), "is not the pvdm of 3 dimensions"),
        ("dlrnn-pvdm", "/documents/pvdm", json!(null), "is not the pvdm of 3 dimensions"),
        ("dlrnn-pvdm", "/documents/words/0/1", json!(u64::MAX), "impossible count"),
        ("dlrnn-pvdm-concatenated", "/documents/pvdm/window", json!(100), "has shape"),
        ("dlrnn-lda", "/documents/words", json!([]), "documents.0 has shape"),
    ] {
        assert_refused(&detect(&Parts::of(name).with(pointer, value).join()), cause);
    }
}

#[test]
fn a_lying_tensor_is_refused() {
    let model = || Parts::of("dlrnn-lda");
    let bounds = |end: u64| model().with_tensor("words.bounds", Dtype::U64, &[2], bytemuck::bytes_of(&[0, end]));
    let stray_row = br#"[["Rebels",4000000000]]"#;
    let (_, shape, bias) = &model().tensors["output.bias"];
    for (parts, cause) in [
        (
            model().with("/documents/words", json!([])).with_tensor("documents.0", Dtype::F32, &[0, 1 << 40], &[]),
            "shape",
        ),
        (model().with_tensor("words.weight", Dtype::F32, &[1 << 40, 0], &[]), "shape"),
        (model().with_tensor("words.bounds", Dtype::U64, &[0], &[]), "wrong type or size"),
        (bounds(u64::MAX), "a bucket of words has more than"),
        (bounds(60_000), "wrong type or size"),
        (bounds(23).with_tensor("words.buckets", Dtype::U8, &[23], stray_row), "words.weight has the wrong"),
        (model().with_tensor("output.bias", Dtype::I32, shape, bias), "wrong type or size"),
        (model().with_tensor("output.bias", Dtype::F32, shape, &vec![0xff; bias.len()]), "not finite"),
    ] {
        assert_refused(&detect(&parts.join()), cause);
    }
}

#[test]
fn absurd_settings_are_refused_at_once() {
    let desk = desk();
    for (flags, cause) in [
        ("--hidden 10000000", "hidden must be from 1 to 8192"),
        ("--hidden 8000 --layers 30", "million weights"),
        ("--document-dim 100000", "document-dim must be"),
    ] {
        assert_refused(&desk.run_capped(&format!("train --model dlrnn --train train.jsonl --out m {flags}")), cause);
    }
}

fn names() -> impl Strategy<Value = &'static str> {
    select(MODELS.map(|(name, _)| name).to_vec())
}

fn odd_values() -> impl Strategy<Value = Value> {
    let others = json!([null, true, -1, 0.5, 1e30, 1e300, "", "pvdm", "fbrnn", "sigmoid", [], [[]], {}]);
    prop_oneof![
        (0..10).prop_map(Value::from),
        (0..64u32).prop_map(|bits| Value::from(u64::MAX >> bits)),
        select(others.as_array().unwrap().clone()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_model_that_is_cut_anywhere_is_refused(name in names(), end: Index) {
        let model = bytes_of(name);
        assert_refused(&detect(&model[..end.index(model.len())]), "error: suspect: ");
    }

    #[test]
    fn any_bytes_may_change(name in names(), changes in prop::collection::vec(any::<(Index, u8)>(), 1..4)) {
        let mut model = bytes_of(name);
        for (place, byte) in changes {
            *Index::get_mut(&place, &mut model) = byte;
        }
        assert_works_or_names_the_file(&model);
    }

    #[test]
    fn any_field_may_lie(name in names(), place: Index, value in odd_values()) {
        let parts = Parts::of(name);
        let pointers = pointers(&parts.json);
        assert_works_or_names_the_file(&parts.with(place.get::<String>(&pointers), value).join());
    }

    #[test]
    fn any_tensor_may_be_replaced(name in names(), place: Index, shape in prop::collection::vec(0..7usize, 0..4), fill: u8) {
        let parts = Parts::of(name);
        let (tensor, &(dtype, ..)) = parts.tensors.iter().nth(place.index(parts.tensors.len())).unwrap();
        let (tensor, bytes) = (tensor.clone(), vec![fill; shape.iter().product::<usize>() * dtype.bitsize() / 8]);
        assert_works_or_names_the_file(&parts.with_tensor(&tensor, dtype, &shape, &bytes).join());
    }
}
