//! LSTM and GRU against PyTorch, central differences and the reference.

use ndarray::{Array2, Axis, s};
use nuggets_core::{Matrix, Module, Precision, Ragged, Random, Reference, check};
use nuggets_dense::Gather;
use nuggets_rnn::{Cell, Config, Directions, Input, Output, Rnn};
use nuggets_simd::Cpu;
use nuggets_tests::devices::{tolerance, wants_cuda};
use nuggets_tests::rnn::Case;
use nuggets_tests::{Tensors, assert_conforms, on_every_device, seeded};
use proptest::prelude::*;
use proptest::sample::select;
use safetensors::SafeTensors;
use strum::VariantArray;

fn full_case(cell: Cell, input: usize, hidden: usize, lengths: &[usize]) -> Case {
    let config = Config { cell, input, hidden, layers: 2, directions: Directions::Both };
    Case { config, lengths: lengths.into(), states: true, sequence_bias: true, dropout: 0.3 }
}

fn fixture(name: &str) -> Tensors {
    let bytes = std::fs::read(format!("{}/fixtures/rnn/{name}.safetensors", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let tensors = SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter().map(|(name, tensor)| {
        let values: Vec<f64> = tensor.data().chunks(8).map(bytemuck::pod_read_unaligned).collect();
        let columns = *tensor.shape().last().unwrap();
        (name, Array2::from_shape_vec((values.len() / columns, columns), values).unwrap())
    });
    Tensors(tensors.collect())
}

#[test]
fn the_reference_matches_pytorch() {
    for (cell, layers) in [(Cell::Lstm, 1), (Cell::Lstm, 2), (Cell::Gru, 1), (Cell::Gru, 2), (Cell::GruResetBefore, 2)]
    {
        let name = format!("{cell}-{layers}x{layers}");
        let directions = if layers == 2 { Directions::Both } else { Directions::Forward };
        let config = Config { cell, input: 5, hidden: 4, layers, directions };
        let case = Case { config, lengths: vec![3, 1, 5, 2], states: true, sequence_bias: false, dropout: 0.0 };
        let recorded = fixture(&name);
        recorded.assert_close(&case.run(&Reference, &recorded), 1e-12, &name);
        assert_conforms!(threads = 2, device => case.run(device, &recorded));
    }
}

#[test]
fn gradients_match_central_differences() {
    for &cell in Cell::VARIANTS {
        for &directions in Directions::VARIANTS {
            let mut case = full_case(cell, 2, 3, &[2, 0, 4, 1]);
            case.config.directions = directions;
            let states = if cell == Cell::Lstm { 4 } else { 2 };
            case.draw(1).assert_gradients(8 * directions.count() + states + 2, |given| case.run(&Reference, given));
        }
    }
}

#[test]
fn a_planted_wrong_gradient_is_caught() {
    let case = full_case(Cell::Lstm, 2, 2, &[3, 1]);
    let errors = case.draw(1).gradient_errors(|given| {
        let mut found = case.run(&Reference, given);
        found.0.get_mut("grad.weight_hh_l0").unwrap()[[1, 1]] += 1e-5;
        found
    });
    let caught: Vec<_> = errors.iter().filter(|(_, error)| **error >= 1e-6).map(|(name, _)| name).collect();
    assert_eq!(caught, ["weight_hh_l0"]);
}

/// Sizes on both sides of a bf16 pair, a vector, and tiles of two to five vectors.
fn edge_size() -> impl Strategy<Value = usize> {
    select(&[1, 2, 3, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65, 81][..])
}

prop_compose! {
    fn any_case()(
        (cell, directions) in (select(Cell::VARIANTS), select(Directions::VARIANTS)),
        (input, hidden, layers) in (edge_size(), edge_size(), 1..=3usize),
        lengths in prop::collection::vec(0..7usize, 0..15),
        (states, sequence_bias, dropout) in (any::<bool>(), any::<bool>(), select(&[0.0, 0.5][..])),
    ) -> Case {
        Case { config: Config { cell, input, hidden, layers, directions }, lengths, states, sequence_bias, dropout }
    }
}

proptest! {
    #![proptest_config(seeded(96))]

    #[test]
    fn every_device_matches_the_reference(case in any_case(), threads in 1..=5usize, seed: u64) {
        let given = case.draw(seed);
        assert_conforms!(threads = threads, device => case.run(device, &given));
    }
}

#[test]
fn batches_past_every_chunk_and_band_match_the_reference() {
    let wide: Vec<usize> = (0..310).map(|sequence| sequence % 7).collect();
    for &cell in Cell::VARIANTS {
        for lengths in [&wide[..], &[900, 3], &[], &[0, 0]] {
            let case = full_case(cell, 5, 18, lengths);
            let given = case.draw(2);
            assert_conforms!(threads = 2, device => case.run(device, &given));
        }
    }
}

#[test]
fn a_word_projected_once_gives_the_same_bits() {
    on_every_device!(threads = 3, device => {
        for &cell in Cell::VARIANTS {
            let mut rnn = Rnn::new(device, full_case(cell, 9, 40, &[]).config, Random::new(1)).unwrap();
            let (batch, rows, mut lookup) = (Ragged::new([3, 0, 5]), [4, 1, 4, 3, 1, 1, 6, 3], Gather::default());
            let words = Random::new(2).uniform([7, 9], 1.0).mapv(|value| value as f32);
            let (table, mut output) = (Matrix::from_view(device, words.view()).unwrap(), Matrix::default());
            // With two rows a token, the lookup must be made first. The second round meets the places of the first.
            for (copies, rows) in [(1, rows), (1, rows.map(|row| 6 - row)), (2, rows)] {
                lookup.assign(device, rows.map(|row| vec![row as u32; copies])).unwrap();
                rnn.infer_looked_up(device, Input::new(&batch, &table), &lookup, Output::new(&mut output)).unwrap();
                let tokens = words.select(Axis(0), &rows) * copies as f32;
                assert_eq!(output.to_array(device).unwrap(), rnn.run(device, &batch, tokens.view()).unwrap());
            }
            for wrong in [&[[0]; 7][..], &[[7]; 8]] {
                lookup.assign(device, wrong.iter().copied()).unwrap();
                assert!(rnn.infer_looked_up(device, Input::new(&batch, &table), &lookup, Output::new(&mut output)).is_err());
            }
        }
    });
}

#[test]
fn a_used_workspace_and_new_weights_give_the_bits_of_a_fresh_stack() {
    on_every_device!(threads = 3, device => {
        for &cell in Cell::VARIANTS {
            let mut rnn = Rnn::new(device, full_case(cell, 19, 21, &[]).config, Random::new(0)).unwrap();
            for (seed, lengths) in [&[9, 4, 7, 7, 1, 8, 2][..], &[2], &[0, 5, 3], &[]].into_iter().enumerate() {
                let case = Case { states: seed % 2 == 0, sequence_bias: seed < 2, ..full_case(cell, 19, 21, lengths) };
                let given = case.draw(seed as u64);
                assert_eq!(case.run_on(device, &mut rnn, &given), case.run(device, &given));
            }
        }
    });
}

#[test]
fn a_sequence_does_not_depend_on_its_batch_mates() {
    on_every_device!(threads = 2, device => {
        let mut rnn = Rnn::new(device, full_case(Cell::Lstm, 9, 40, &[]).config, Random::new(1)).unwrap();
        let tokens = Random::new(2).uniform([20, 9], 1.0).mapv(|value| value as f32);
        let together = rnn.run(device, &Ragged::new([8, 5, 7]), tokens.view()).unwrap();
        let alone = rnn.run(device, &Ragged::new([5]), tokens.slice(s![8..13, ..])).unwrap();
        let error = check::max_error(together.slice(s![8..13, ..]).mapv(f64::from), alone.mapv(f64::from));
        // The CPU gives the same bits. cuBLAS chooses its order of summation by the size of the batch.
        assert!(error <= if wants_cuda() { tolerance(device.precision()) } else { 0.0 }, "{error:e}");
    });
}

#[test]
fn nan_stays_in_its_own_sequence() {
    on_every_device!(threads = 1, device => {
        let mut rnn = Rnn::new(device, Config::new(Cell::Gru, 3, 5), Random::new(1)).unwrap();
        let mut tokens = Array2::ones((4, 3));
        tokens[[0, 0]] = f32::NAN;
        let output = rnn.run(device, &Ragged::new([2, 2]), tokens.view()).unwrap();
        assert!(output.indexed_iter().all(|((token, _), value)| value.is_nan() == (token < 2)), "{output}");
    });
}

#[test]
fn wrong_shapes_are_errors_that_name_both() {
    let cpu = Cpu::new(Precision::F32).unwrap();
    let mut rnn = Rnn::new(&cpu, Config::new(Cell::Lstm, 3, 4), Random::new(0)).unwrap();
    let error = rnn.run(&cpu, &Ragged::new([2]), Array2::zeros((2, 5)).view()).unwrap_err();
    assert_eq!(error.to_string(), "the RNN's input has shape [2, 5], but [2, 3] is needed");

    rnn.parameters_mut().next().unwrap().value.resize(&cpu, [1, 1]).unwrap();
    let error = rnn.run(&cpu, &Ragged::new([2]), Array2::zeros((2, 3)).view()).unwrap_err();
    assert_eq!(error.to_string(), "weight_ih_l0 has shape [1, 1], but [16, 3] is needed");
    assert!(Rnn::new(&cpu, Config::new(Cell::Lstm, 3, 0), Random::new(0)).is_err());
}
