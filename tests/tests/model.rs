//! The two networks against central differences, the papers' literal forms and the reference.

use ndarray::{Array1, Array2, ArrayView1, Axis, concatenate, s};
use nuggets_core::{Module, Ragged, Random, Reference, check};
use nuggets_model::{Architecture, Head, Sentence};
use nuggets_rnn::{Cell, Config, Directions, Rnn};
use nuggets_tests::model::{Case, SIZES};
use nuggets_tests::{Tensors, assert_conforms};
use strum::VariantArray;

/// Each model with each cell and head.
fn cases() -> impl Iterator<Item = Case> {
    let kinds = [
        (Architecture::Dlrnn, Head::Softmax),
        (Architecture::Fbrnn, Head::Softmax),
        (Architecture::Fbrnn, Head::Sigmoid),
    ];
    kinds.into_iter().flat_map(|(model, head)| {
        Cell::VARIANTS.iter().map(move |&cell| {
            let mut case = Case::new(model, head);
            case.settings.cell = cell;
            case
        })
    })
}

#[test]
fn gradients_match_central_differences() {
    for case in cases() {
        let given = case.draw(1);
        given.assert_gradients(given.0.len(), |given| case.run(&Reference, given));
    }
}

#[test]
fn spelling_gradients_match_central_differences() {
    let mut case = Case::new(Architecture::Dlrnn, Head::Softmax);
    case.settings.spelling_dim = 1;
    let (mut given, name) = (case.draw(1), "spelling.weight");
    let (used, analytic) =
        (given.0[name].slice(s![..4, 0]).to_vec(), case.run(&Reference, &given).0[&format!("grad.{name}")].clone());
    let error = check::gradient_error(&used, &analytic.slice(s![..4, 0]).to_vec(), |rows| {
        given.0.get_mut(name).unwrap().slice_mut(s![..4, 0]).assign(&ArrayView1::from(rows));
        case.run(&Reference, &given).0["loss"].sum()
    });
    assert!(error < 1e-6, "{error:e}");
}

#[test]
fn every_device_matches_the_reference() {
    for mut case in cases() {
        case.settings.spelling_dim = 1;
        let mut given = case.draw(2);
        given.0.values_mut().for_each(|weights| *weights *= 0.5);
        assert_conforms!(threads = 2, device => case.run(device, &given));
    }
}

#[test]
fn dropout_does_not_depend_on_the_order_of_a_batch() {
    for mut case in cases() {
        let given = case.draw(3);
        let expected = case.run(&Reference, &given);
        case.sentences.reverse();
        let mut found = case.run(&Reference, &given);
        found.0.remove("logits");
        expected.assert_close(&found, 1e-12, "reversed");
    }
}

#[test]
fn shared_passes_equal_three_runs_a_candidate() {
    for shared in cases().filter(|case| case.settings.model == Architecture::Fbrnn) {
        // Alone in a copy of its sentence, a candidate shares nothing: its three runs are exactly its three parts.
        let alone = shared.sentences.iter().flat_map(|sentence| {
            let labels = sentence.labels.chunks(sentence.labels.len() / sentence.items.len());
            sentence.items.chunks(1).zip(labels).map(|(item, labels)| Sentence {
                items: item.into(),
                labels: labels.into(),
                ..sentence.clone()
            })
        });
        let (literal, given) = (Case { sentences: alone.collect(), ..shared.clone() }, shared.draw(4));
        literal.run(&Reference, &given).assert_close(&shared.run(&Reference, &given), 1e-12, "shared");
    }
}

/// The states of a plain RNN over words that are each joined to `constant`, as the papers write it.
fn plain_rnn(
    case: &Case,
    given: &Tensors,
    name: &str,
    directions: Directions,
    words: &[u32],
    constant: ArrayView1<f64>,
) -> Array2<f64> {
    let (settings, mut weights) = (&case.settings, given.clone());
    let config = Config {
        layers: settings.layers,
        directions,
        ..Config::new(settings.cell, settings.word_dim + constant.len(), settings.hidden)
    };
    let facing_constant =
        given.0[&format!("{name}.constant.weight")].axis_chunks_iter(Axis(0), settings.cell.gates() * settings.hidden);
    for (suffix, extra) in ["", "_reverse"].into_iter().zip(facing_constant) {
        weights.0.get_mut(&format!("{name}.weight_ih_l0{suffix}")).unwrap().append(Axis(1), extra).unwrap();
    }
    let mut rnn = Rnn::new(&Reference, config, Random::new(0)).unwrap().named(name);
    weights.upload_values(&Reference, &mut rnn);
    let rows = given.0["words.weight"].select(Axis(0), &words.iter().map(|&word| word as usize).collect::<Vec<_>>());
    let tokens = concatenate![Axis(1), rows, constant.broadcast((words.len(), constant.len())).unwrap()];
    rnn.run(&Reference, &Ragged::new([words.len()]), tokens.view()).unwrap()
}

fn linear(given: &Tensors, name: &str, input: ArrayView1<f64>) -> Array1<f64> {
    given.0[&format!("{name}.weight")].dot(&input) + given.0[&format!("{name}.bias")].row(0)
}

#[test]
fn logits_are_those_of_the_papers_equations() {
    for case in cases() {
        let (given, documents) = (case.draw(5), case.examples(&Reference).documents);
        let mut expected = Array2::zeros((0, SIZES.classes));
        for (sentence, item) in
            case.sentences.iter().flat_map(|sentence| sentence.items.iter().map(move |item| (sentence, item)))
        {
            let words = &sentence.forms;
            let features = if case.settings.model == Architecture::Dlrnn {
                let document = documents.view().index_axis_move(Axis(0), sentence.document as usize);
                plain_rnn(&case, &given, "rnn", Directions::Both, words, document).row(item.start).to_owned()
            } else {
                let last = |name: &str, words: Vec<u32>| {
                    let states = plain_rnn(
                        &case,
                        &given,
                        name,
                        Directions::Forward,
                        &words,
                        given.0[&format!("{name}.branch")].row(0),
                    );
                    states.outer_iter().last().map_or(Array1::zeros(case.settings.hidden), |state| state.to_owned())
                };
                let right = last("right", words[item.end..].iter().rev().copied().collect());
                let joined = concatenate![
                    Axis(0),
                    last("left", words[..item.start].into()),
                    last("nugget", words[item.clone()].into()),
                    right
                ];
                linear(&given, "dense", joined.view()).mapv(|value| value.max(0.0))
            };
            expected.push_row(linear(&given, "output", features.view()).view()).unwrap();
        }
        let error = check::max_error(expected, case.run(&Reference, &given).0["logits"].clone());
        assert!(error < 1e-12, "{:?}: {error:e}", case.settings);
    }
}
