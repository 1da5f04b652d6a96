//! The dense kernels against known values, central differences and the reference.

use approx::assert_abs_diff_eq;
use ndarray::{Array2, array};
use nuggets_core::{Array, Matrix, Module, Parameter, Random, Reference};
use nuggets_dense::{
    Adam, AdamSettings, Dense, Dropout, Gather, Linear, Loss, Mask, NO_LABEL, Placement, Sparsity, blend, rectify,
};
use nuggets_tests::{Tensors, assert_conforms, seeded};
use proptest::prelude::*;
use proptest::sample::select;

const TABLE_ROWS: usize = 9;

/// Lookup, dropout, ReLU, a linear layer and a loss: every differentiable kernel, in one small network.
#[derive(Clone, Copy, Debug)]
struct Network {
    rows: usize,
    width: usize,
    classes: usize,
    loss: Loss,
    sparsity: Sparsity,
}

impl Network {
    fn draw(self, seed: u64) -> Tensors {
        let mut given = Tensors::default();
        given.draw("table", [TABLE_ROWS, self.width], Random::new(seed));
        given.draw("source", [TABLE_ROWS, 3], Random::new(seed));
        given.download_values(
            &Reference,
            &Linear::new(&Reference, self.width + 3, self.classes, Random::new(seed)).unwrap(),
        );
        given
    }

    fn run<D: Dense>(self, device: &D, given: &Tensors) -> nuggets_core::Result<Tensors> {
        let random = Random::new(4);
        let mut table = Parameter::uniform(device, "table", [TABLE_ROWS, self.width], 1.0, random)?;
        let mut linear = Linear::new(device, self.width + 3, self.classes, random)?;
        given.upload_values(device, &mut table);
        given.upload_values(device, &mut linear);
        let source = given.upload(device, "source").unwrap();
        // Bags of none, one and two rows, which never include the last.
        let mut bags = Gather::default();
        let member =
            move |row: usize, place: usize| random.at(row as u64).at(place as u64).below(TABLE_ROWS - 1) as u32;
        bags.assign(device, (0..self.rows).map(|row| (0..(row + 1) % 3).map(move |place| member(row, place))))?;
        let mut keys = Array::default();
        keys.assign_column(device, &(0..self.rows as u32).collect::<Vec<_>>())?;
        let dropout = Dropout { rate: 0.25, random, keys: &keys };
        let labels =
            Array2::from_shape_fn((self.rows, if self.loss == Loss::Softmax { 1 } else { 2 }), |(row, place)| {
                let unused = self.loss == Loss::Sigmoid && place >= (row % 3).min(self.classes);
                if unused { NO_LABEL } else { ((row + place) % self.classes) as u32 }
            });

        let mut features = Matrix::zeros(device, [self.rows, self.width + 3])?;
        let [mut logits, mut upstream, mut source_gradient] = [(); 3].map(|()| Matrix::default());
        let (mut total, mut found) = (Matrix::zeros(device, [1, 1])?, Tensors::default());
        bags.forward_into(device, &source, &mut features, 0)?;
        bags.forward_into(device, &table.value, &mut features, 3)?;
        dropout.apply(device, &mut features)?;
        rectify(device, &mut features, None)?;
        linear.forward(device, &features, &mut logits)?;
        found.download(device, "logits", &logits);
        self.loss.differentiate(device, &mut logits, &Array::from_view(device, labels.view())?, &mut total)?;
        linear.backward(device, &features, &logits, Some(&mut upstream))?;
        rectify(device, &mut upstream, Some(&features))?;
        dropout.apply(device, &mut upstream)?;
        bags.backward_to_table(device, &upstream, 3, &mut table, self.sparsity)?;
        bags.backward(device, &upstream, 0, source.shape(), &mut source_gradient)?;
        // Adding the same gradient again, and halving, leaves it as it was.
        bags.add_backward(device, &upstream, &mut source_gradient)?;
        blend(device, &mut source_gradient, &Matrix::zeros(device, source.shape())?, 0.5)?;

        found.download(device, "loss", &total);
        *found.0.get_mut("loss").unwrap() /= self.rows.max(1) as f64;
        found.download(device, "grad.source", &source_gradient);
        found.download_gradients(device, &table);
        found.download_gradients(device, &linear);
        Ok(found)
    }
}

#[test]
fn gradients_match_central_differences() {
    for (loss, sparsity) in [(Loss::Softmax, Sparsity::Sparse), (Loss::Sigmoid, Sparsity::Dense)] {
        let network = Network { rows: 11, width: 4, classes: 5, loss, sparsity };
        network.draw(1).assert_gradients(4, |given| network.run(&Reference, given).unwrap());
    }
}

/// Three steps on a table of which only some rows have gradients.
fn adam_steps<D: Dense>(device: &D, shape: [usize; 2], sparsity: Sparsity, max_norm: f64) -> Tensors {
    let mut table = Parameter::uniform(device, "table", shape, 0.1, Random::new(1)).unwrap();
    let mut adam = Adam::new(AdamSettings { learning_rate: 0.05, max_norm, ..AdamSettings::default() });
    let (mut lookup, mut tensors) = (Gather::default(), Tensors::default());
    for step in 0..3 {
        lookup.assign(device, (step..shape[0] as u32).step_by(2).map(|row| [row])).unwrap();
        tensors.draw("upstream", [lookup.rows(), shape[1]], Random::new(step.into()));
        lookup
            .backward_to_table(device, &tensors.upload(device, "upstream").unwrap(), 0, &mut table, sparsity)
            .unwrap();
        adam.step(device, &mut table).unwrap();
    }
    tensors.download_values(device, &table);
    tensors
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_device_matches_the_reference(
        rows in select(&[0, 1, 5, 6, 7, 47, 49, 641, 1000][..]),
        width in select(&[1, 12, 13, 14, 30, 62, 97][..]),
        classes in select(&[1, 2, 15, 16, 17, 33, 65][..]),
        loss in select(&[Loss::Softmax, Loss::Sigmoid][..]),
        sparsity in select(&[Sparsity::Sparse, Sparsity::Dense][..]),
        threads in 1..=3usize,
        seed: u64,
    ) {
        let network = Network { rows, width, classes, loss, sparsity };
        let given = network.draw(seed);
        assert_conforms!(threads = threads, device => network.run(device, &given).unwrap());
    }
}

#[test]
#[ignore = "needs CUDA"]
fn more_rows_than_a_grid_has_warps_match_the_reference() {
    let network = Network { rows: 8300, width: 2, classes: 3, loss: Loss::Softmax, sparsity: Sparsity::Sparse };
    let given = network.draw(1);
    assert_conforms!(threads = 2, device => network.run(device, &given).unwrap());
}

#[test]
fn adam_matches_the_reference() {
    for (shape, max_norm) in [([1, 1], f64::INFINITY), ([7, 17], 0.5), ([2500, 65], 100.0)] {
        for sparsity in [Sparsity::Sparse, Sparsity::Dense] {
            assert_conforms!(threads = 2, device => adam_steps(device, shape, sparsity, max_norm));
        }
    }
}

#[test]
fn adam_clips_corrects_its_bias_and_skips_rows_with_no_gradient() {
    let mut table = Parameter::new(&Reference, "table", array![[1.0], [1.0]].view()).unwrap();
    let mut adam = Adam::new(AdamSettings { learning_rate: 0.1, betas: [0.5, 0.75], epsilon: 0.0, max_norm: 2.0 });
    let mut lookup = Gather::default();
    for (row, gradient) in [(1, 1.0), (0, 1.0), (0, 8.0)] {
        lookup.assign(&Reference, [[row]]).unwrap();
        let upstream = Matrix::from_view(&Reference, array![[gradient]].view()).unwrap();
        lookup.backward_to_table(&Reference, &upstream, 0, &mut table, Sparsity::Sparse).unwrap();
        adam.step(&Reference, &mut table).unwrap();
    }
    // Row 0 sees 1 at step 2, and 8 clipped to 2 at step 3. Row 1 moves by the learning rate, once.
    let moves = (0.5 / 0.75) / (0.25_f64 / 0.4375).sqrt() + (1.25 / 0.875) / (1.1875_f64 / 0.578_125).sqrt();
    assert_abs_diff_eq!(table.value.as_slice(), &[1.0 - 0.1 * moves, 0.9][..], epsilon = 1e-7);
}

#[test]
fn a_dropout_mask_has_its_rate_and_follows_its_key() {
    let masked = |keys: &[u32]| {
        let (mut values, mut column) =
            (Matrix::from_view(&Reference, Array2::ones((2, 20_000)).view()).unwrap(), Array::default());
        column.assign_column(&Reference, keys).unwrap();
        Dropout { rate: 0.25, random: Random::new(1), keys: &column }.apply(&Reference, &mut values).unwrap();
        values.to_array(&Reference).unwrap()
    };
    let (first, second) = (masked(&[7, 8]), masked(&[9, 7]));
    assert_eq!(first.row(0), second.row(1));
    assert_abs_diff_eq!(first.mean().unwrap(), 1.0, epsilon = 0.012);
    assert_abs_diff_eq!((&first.row(0) * &first.row(1)).mean().unwrap(), 1.0, epsilon = 0.025);
}

/// A lookup into the last columns of a matrix with dropout, and its gradient.
fn masked_lookup<D: Dense>(device: &D, is_fused: bool) -> nuggets_core::Result<Tensors> {
    let (mut tensors, mut lookup, mut keys) = (Tensors::default(), Gather::default(), Array::default());
    let mut table = Parameter::uniform(device, "table", [5, 19], 1.0, Random::new(1))?;
    lookup.assign(device, [vec![4, 1], vec![], vec![1], vec![0, 1, 1]])?;
    lookup.plan_backward(device, 5, Sparsity::Sparse)?;
    keys.assign_column(device, &[7, 8, 9, 7])?;
    tensors.draw("upstream", [4, 22], Random::new(2));
    let (mut result, mut upstream) = (Matrix::zeros(device, [4, 22])?, tensors.upload(device, "upstream").unwrap());
    let dropout = Dropout { rate: 0.5, random: Random::new(3), keys: &keys };
    let place = || Placement { column: 3, mask: is_fused.then_some(Mask { dropout, first_column: 3 }) };

    lookup.forward_into(device, &table.value, &mut result, place())?;
    if !is_fused {
        dropout.apply(device, &mut result)?;
        dropout.apply(device, &mut upstream)?;
    }
    lookup.backward_to_table(device, &upstream, place(), &mut table, Sparsity::Sparse)?;
    tensors.download(device, "result", &result);
    tensors.download_gradients(device, &table);
    Ok(tensors)
}

#[test]
fn dropout_in_a_lookup_equals_dropout_after_it() {
    assert_eq!(masked_lookup(&Reference, true).unwrap(), masked_lookup(&Reference, false).unwrap());
    assert_conforms!(threads = 2, device => masked_lookup(device, true).unwrap());
}

struct Many<D: Dense>(Vec<Parameter<D>>);

impl<D: Dense> Module<D> for Many<D> {
    fn parameters(&self) -> impl Iterator<Item = &Parameter<D>> {
        self.0.iter()
    }

    fn parameters_mut(&mut self) -> impl Iterator<Item = &mut Parameter<D>> {
        self.0.iter_mut()
    }
}

/// More parameters than a GPU takes in one launch, some of them empty. A large epsilon lets the clipping show.
fn adam_step_on_many<D: Dense>(device: &D) -> Tensors {
    let parameter = |index: usize| {
        let draw = |seed| Parameter::uniform(device, index.to_string(), [index % 5, 700], 1.0, Random::new(seed));
        Parameter { gradient: draw(1).unwrap().value, ..draw(2).unwrap() }
    };
    let (mut many, mut tensors) = (Many((0..45).map(parameter).collect()), Tensors::default());
    let settings = AdamSettings { learning_rate: 1.0, epsilon: 1.0, max_norm: 100.0, ..AdamSettings::default() };
    Adam::new(settings).step(device, &mut many).unwrap();
    tensors.download_values(device, &many);
    tensors
}

#[test]
fn adam_clips_by_the_norm_of_all_parameters() {
    assert_conforms!(threads = 2, device => adam_step_on_many(device));
}

#[test]
fn a_lookup_past_the_table_is_an_error() {
    let mut lookup = Gather::default();
    lookup.assign(&Reference, [[3]]).unwrap();
    let error =
        lookup.forward(&Reference, &Matrix::zeros(&Reference, [3, 2]).unwrap(), &mut Matrix::default()).unwrap_err();
    assert_eq!(error.to_string(), "a lookup asks for row 3 of a table of 3");
}
