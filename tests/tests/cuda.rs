//! The CUDA device's own behaviour. These need a GPU or the emulator, so they run only with `--include-ignored`.

#![allow(unsafe_code)]

use ndarray::{Array2, s};
use nuggets_core::{Array, Device, Error, Matrix, Precision, Random, check};
use nuggets_cuda::{Address, Cuda, Grid, Operands};
use nuggets_kernels::DENSE;
use nuggets_rnn::{Cell, Config, Directions};
use nuggets_tests::devices::{gpus, tolerance};
use nuggets_tests::rnn::Case;
use strum::VariantArray;

fn open() -> Cuda {
    Cuda::new(0, Precision::F32).unwrap()
}

#[test]
#[ignore = "needs CUDA"]
fn uploads_keep_their_values_while_the_staging_ring_wraps() {
    let cuda = open();
    let lengths = [0, 1, 300_001, 700_000, 5_000_000, 3, 524_288, 524_289];
    let host = |len: usize| -> Vec<u32> { (0..len).map(|index| (index * 31 + len) as u32).collect() };
    let arrays = lengths.map(|len| {
        let mut array = Array::default();
        array.assign_column(&cuda, &host(len)).unwrap();
        array
    });
    for (array, len) in arrays.iter().zip(lengths) {
        assert!(array.to_array(&cuda).unwrap().into_iter().eq(host(len)), "{len} elements");
    }
}

#[test]
#[ignore = "needs CUDA"]
fn too_little_memory_is_an_error_that_the_device_survives() {
    let cuda = open();
    let _held = cuda.zeros::<u8>(1).unwrap();
    for bytes in [cuda.description().memory, usize::MAX] {
        assert!(matches!(cuda.zeros::<u8>(bytes), Err(Error::OutOfMemory { .. })));
    }
    assert_eq!(Matrix::zeros(&cuda, [2, 3]).unwrap().to_array(&cuda).unwrap(), Array2::<f32>::zeros((2, 3)));
}

#[test]
#[ignore = "needs CUDA"]
fn misuse_is_an_error() {
    let (cuda, other) = (open(), open());
    let mut buffer = cuda.zeros::<f32>(2).unwrap();
    let refused = |result: nuggets_core::Result<()>, expected: &str| {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    };
    refused(Cuda::new(1000, Precision::F32).map(drop), "there is no GPU number 1000");
    refused(cuda.write(&[0.0; 3], &mut buffer), "3 elements do not fit in a buffer of 2");
    refused(other.read(&buffer, &mut [0.0]), "belongs to another device");
    let nothing = (Address::NULL, 0_usize, Address::NULL);
    // SAFETY: the kernel is told of no elements.
    unsafe {
        refused(cuda.launch(DENSE, "rectify", Grid::each(1), (0_u32,)), "parameters of [8, 8, 8] bytes, not [4]");
        refused(cuda.launch(DENSE, "missing", Grid::each(1), nothing), "cannot find the kernel missing");
        refused(cuda.launch(DENSE, "rectify", Grid::blocks([1, 65_536, 1]), nothing), "cannot launch");
        refused(cuda.launch(DENSE, "rectify", Grid::each(1).threads(512), nothing), "cannot launch");
    }
}

/// TF32 would be off by 1e-4.
#[test]
#[ignore = "needs CUDA"]
fn an_f32_product_keeps_all_its_bits() {
    let (cuda, values) = (open(), Random::new(1).uniform([256, 256], 1.0).mapv(|value| value as f32));
    let (mut operands, mut product) = (Operands::default(), Matrix::zeros(&cuda, [128, 256]).unwrap());
    operands.assign(&cuda, &Matrix::from_view(&cuda, values.view()).unwrap()).unwrap();
    cuda.multiply(operands.columns(64..192).t(), operands.view(), product.buffer_mut(), 0).unwrap();
    let exact = values.mapv(f64::from);
    let found = product.to_array(&cuda).unwrap().mapv(f64::from);
    let error = check::max_error(exact.slice(s![.., 64..192]).t().dot(&exact), found);
    assert!(error < 2e-6, "{error:e}");
}

/// At this size every warp of a step has work, and some go round their loop again.
#[test]
#[ignore = "needs CUDA"]
fn the_papers_hidden_size_matches_the_reference() {
    for &cell in Cell::VARIANTS {
        let config = Config { directions: Directions::Both, ..Config::new(cell, 9, 300) };
        let case = Case { config, lengths: vec![2, 3, 1], states: true, sequence_bias: true, dropout: 0.0 };
        let given = case.draw(1);
        let expected = case.run(&nuggets_core::Reference, &given);
        for cuda in gpus() {
            let label = format!("{cell} in {}", cuda.precision());
            expected.assert_close(&case.run(cuda, &given), tolerance(cuda.precision()), &label);
        }
    }
}
