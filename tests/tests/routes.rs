//! The routes that a recurrent pass can take on a GPU: each gives the reference's answer, and repeats its own bits.
//!
//! These need Hopper or the emulator, so they run only with `--include-ignored`.

use ndarray::Array2;
use nuggets_core::{Precision, Ragged, Random, Reference};
use nuggets_cuda::Cuda;
use nuggets_rnn::{Cell, Config, Directions, Leg, Rnn, Route};
use nuggets_tests::devices::{gpus, tolerance};
use nuggets_tests::rnn::Case;
use strum::VariantArray;

/// Eleven sequences, so that the smallest clusters come in twos; lengths that use each buffer more than once.
const LENGTHS: [usize; 11] = [2, 5, 0, 1, 3, 5, 1, 2, 1, 1, 4];

fn gpu(precision: Precision) -> &'static Cuda {
    gpus().iter().find(|cuda| cuda.precision() == precision).unwrap()
}

fn case(cell: Cell, hidden: usize, lengths: &[usize]) -> Case {
    let config = Config { directions: Directions::Both, ..Config::new(cell, 9, hidden) };
    Case { config, lengths: lengths.into(), states: true, sequence_bias: true, dropout: 0.0 }
}

fn stack(cuda: &Cuda, case: &Case) -> (Rnn<Cuda>, [Vec<Route>; 2]) {
    let rnn = Rnn::new(cuda, case.config, Random::new(0)).unwrap();
    let routes = [Leg::Forward, Leg::Backward].map(|leg| rnn.routes(cuda, leg, &Ragged::new(case.lengths.clone())));
    (rnn, routes)
}

/// Checks every `stride`-th route of each pass. The passes go through theirs in opposite orders, so routes also mix.
fn check_routes(case: &Case, stride: usize) {
    let (cuda, given) = (gpu(Precision::Bf16), case.draw(1));
    let (expected, (mut rnn, [forward, backward])) = (case.run(&Reference, &given), stack(cuda, case));
    assert!(forward.len() > 1 && backward.len() > 1, "{:?} has no resident kernel", case.config);
    for turn in (0..forward.len().max(backward.len())).step_by(stride) {
        let routes = [forward[turn % forward.len()], backward[backward.len() - 1 - turn % backward.len()]];
        rnn.set_route(cuda, Leg::Forward, Some(routes[0])).unwrap();
        rnn.set_route(cuda, Leg::Backward, Some(routes[1])).unwrap();
        let label = format!("{:?} by {} and {}", case.config, routes[0], routes[1]);
        expected.assert_close(&case.run_on(cuda, &mut rnn, &given), tolerance(Precision::Bf16), &label);
    }
}

#[test]
#[ignore = "needs Hopper"]
fn some_routes_at_the_papers_size_match_the_reference() {
    Cell::VARIANTS.iter().for_each(|&cell| check_routes(&case(cell, 300, &LENGTHS), 7));
}

#[test]
#[ignore = "needs Hopper"]
fn exhaustive_routes_at_the_papers_size_match_the_reference() {
    Cell::VARIANTS.iter().for_each(|&cell| check_routes(&case(cell, 300, &LENGTHS), 1));
}

#[test]
#[ignore = "needs Hopper"]
fn exhaustive_routes_with_full_clusters_and_an_odd_size_match_the_reference() {
    let lengths: Vec<usize> = (0..37).map(|sequence| sequence % 6).collect();
    Cell::VARIANTS.iter().for_each(|&cell| check_routes(&case(cell, 61, &lengths), 1));
}

#[test]
#[ignore = "needs Hopper"]
fn exhaustive_sizes_up_to_512_are_resident_and_match_the_reference() {
    for hidden in [128, 150, 190, 224, 256, 287, 352, 384, 448, 511] {
        [Cell::Lstm, Cell::Gru].into_iter().for_each(|cell| check_routes(&case(cell, hidden, &[2, 3, 0]), 11));
    }
}

#[test]
#[ignore = "needs Hopper"]
fn what_cannot_be_resident_takes_the_steps() {
    for (precision, hidden) in [(Precision::F32, 300), (Precision::Bf16, 650)] {
        assert_eq!(stack(gpu(precision), &case(Cell::Lstm, hidden, &[1])).1, [[Route::Steps], [Route::Steps]]);
    }
}

/// The second run of the steps builds their graphs and the third replays them. Seventeen steps need two.
#[test]
#[ignore = "needs Hopper"]
fn a_pass_repeats_bit_for_bit() {
    for cuda in gpus() {
        for &cell in Cell::VARIANTS {
            let case = case(cell, 40, &[17, 3, 0, 9]);
            let ((mut rnn, _), given) = (stack(cuda, &case), case.draw(1));
            let first = case.run_on(cuda, &mut rnn, &given);
            (0..2).for_each(|_| assert_eq!(case.run_on(cuda, &mut rnn, &given), first));
        }
    }
}

#[test]
#[ignore = "needs Hopper"]
fn an_infinite_input_does_not_leak_through_the_padding() {
    let mut tokens = Array2::ones((3, 2));
    tokens[[0, 0]] = f32::INFINITY;
    for cuda in gpus() {
        let mut rnn = Rnn::new(cuda, Config::new(Cell::Lstm, 2, 5), Random::new(1)).unwrap();
        assert!(rnn.run(cuda, &Ragged::new([3]), tokens.view()).unwrap().iter().all(|value| value.is_finite()));
    }
}

#[test]
#[ignore = "needs Hopper"]
fn an_impossible_route_is_an_error_that_lists_the_possible() {
    let cuda = gpu(Precision::Bf16);
    let (mut rnn, [forward, _]) = stack(cuda, &case(Cell::Lstm, 300, &[1]));
    let message = rnn.set_route(cuda, Leg::Forward, "2x8x8".parse().ok()).unwrap_err().to_string();
    assert!(message.starts_with("the forward pass has no layout 2x8x8 for 300 units in bf16"), "{message}");
    assert!(forward.iter().all(|route| message.contains(&format!(" {route}"))), "{message}");
}

#[test]
fn a_route_reads_as_it_prints() {
    for text in ["steps", "5x8x16"] {
        assert_eq!(text.parse::<Route>().unwrap().to_string(), text);
    }
    assert!(["", "5x8", "5x8x8x8", "5x-8x8"].iter().all(|text| text.parse::<Route>().is_err()));
}
