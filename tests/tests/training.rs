//! Whole training steps of both models on CUDA: what they compute, and what they ask of the driver.

use nuggets_core::{Device, Matrix, Precision, Random, Reference};
use nuggets_dense::{Adam, AdamSettings};
use nuggets_model::{Architecture, Examples, Head, Lesson, Network};
use nuggets_rnn::Recurrent;
use nuggets_simd::Cpu;
use nuggets_tests::Tensors;
use nuggets_tests::counters::Counters;
use nuggets_tests::devices::{gpus, tolerance};
use nuggets_tests::model::{Case, SIZES};

fn cases() -> [Case; 2] {
    [Architecture::Dlrnn, Architecture::Fbrnn].map(|model| {
        let mut case = Case::new(model, Head::Softmax);
        case.settings.spelling_dim = 1;
        case
    })
}

fn weights(case: &Case) -> Tensors {
    let mut given = case.draw(2);
    given.0.values_mut().for_each(|weights| *weights *= 0.5);
    given
}

struct Student<'a, D: Recurrent> {
    device: &'a D,
    examples: Examples<D>,
    network: Network<D>,
    adam: Adam<D>,
    loss: Matrix<D>,
}

impl<'a, D: Recurrent> Student<'a, D> {
    fn new(device: &'a D, case: &Case) -> Self {
        let mut network = Network::new(device, &case.settings, SIZES).unwrap();
        weights(case).upload_values(device, &mut network);
        // With a tiny epsilon, Adam would blow the rounding in a gradient of nearly zero up to a whole step.
        let adam = Adam::new(AdamSettings { learning_rate: 0.03, epsilon: 0.01, ..AdamSettings::default() });
        Self { device, examples: case.examples(device), network, adam, loss: Matrix::zeros(device, [1, 1]).unwrap() }
    }

    fn step(&mut self, number: u64, batch: &[usize]) {
        let lesson = Lesson { random: Random::new(number), loss: &mut self.loss };
        self.network.learn(self.device, &self.examples, batch, lesson).unwrap();
        self.adam.step(self.device, &mut self.network).unwrap();
    }

    /// The weights and the summed loss after four steps.
    fn train(mut self) -> Tensors {
        (0..).zip([&[0, 1, 2][..], &[2], &[1, 0], &[2, 0]]).for_each(|(number, batch)| self.step(number, batch));
        let mut found = Tensors::default();
        found.download_values(self.device, &self.network);
        found.download(self.device, "loss", &self.loss);
        found
    }
}

#[test]
#[ignore = "needs CUDA"]
fn gradients_match_the_cpus() {
    for case in cases() {
        let (cpu, given) = (Cpu::new(Precision::F32).unwrap(), weights(&case));
        for cuda in gpus() {
            let label = format!("{} in {}", case.settings.model, cuda.precision());
            case.run(&cpu, &given).assert_close(&case.run(cuda, &given), tolerance(cuda.precision()), &label);
        }
    }
}

#[test]
#[ignore = "needs CUDA"]
fn a_few_steps_match_the_reference_and_repeat_bit_for_bit() {
    for case in cases() {
        let expected = Student::new(&Reference, &case).train();
        let moved = (&expected.0["output.bias"] - &weights(&case).0["output.bias"]).abs();
        assert!(moved.iter().any(|&distance| distance > 0.05), "the steps must stand out from the tolerance");
        for cuda in gpus() {
            let label = format!("{} in {}", case.settings.model, cuda.precision());
            let found = Student::new(cuda, &case).train();
            expected.assert_close(&found, tolerance(cuda.precision()), &label);
            assert!(found == Student::new(cuda, &case).train(), "{label}");
        }
    }
}

#[test]
#[ignore = "needs the emulator"]
fn on_the_emulator_a_warm_step_neither_allocates_nor_waits() {
    for case in cases() {
        for shared in gpus() {
            // The other tests' uploads would fill a shared device's staging ring.
            let cuda = &nuggets_cuda::Cuda::new(0, shared.precision()).unwrap();
            let mut student = Student::new(cuda, &case);
            (0..2).for_each(|number| student.step(number, &[0, 1, 2]));
            let warm = Counters::now();
            (2..).zip([&[2, 1, 0][..], &[1], &[0, 2]]).for_each(|(number, batch)| student.step(number, batch));
            let cost = Counters::now() - warm;
            assert!(cost.allocations == 0 && cost.waits == 0 && cost.kernels > 0, "{}: {cost:?}", case.settings.model);
            cuda.synchronize().unwrap();
        }
    }
}
