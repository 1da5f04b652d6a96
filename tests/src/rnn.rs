//! A recurrent forward and backward pass with every option, from tensors to tensors.

use nuggets_core::{Array, Matrix, Ragged, Random, Reference};
use nuggets_dense::Dropout;
use nuggets_rnn::{Cell, Config, Input, InputGradient, Output, OutputGradient, Recurrent, Rnn, State};

use crate::Tensors;

/// A shape and its options.
#[derive(Clone, Debug)]
pub struct Case {
    /// The stack.
    pub config: Config,
    /// The sequences.
    pub lengths: Vec<usize>,
    /// Whether initial states go in, and gradients of the last ones.
    pub states: bool,
    /// Whether there is a per-sequence bias.
    pub sequence_bias: bool,
    /// The rate between layers.
    pub dropout: f64,
}

impl Case {
    /// Random weights, inputs and upstream gradients.
    pub fn draw(&self, seed: u64) -> Tensors {
        let (config, random, mut tensors) = (self.config, Random::new(seed), Tensors::default());
        let (sequences, tokens) = (self.lengths.len(), self.lengths.iter().sum());
        tensors.download_values(&Reference, &Rnn::new(&Reference, config, random).unwrap());
        tensors.draw("input", [tokens, config.input], random);
        tensors.draw("grad.output", [tokens, config.output()], random);
        if self.sequence_bias {
            tensors.draw("sequence_bias", [sequences, config.bias_width()], random);
        }
        for (layer, part) in self.state_parts().filter(|_| self.states) {
            for name in [format!("{part}0_l{layer}"), format!("grad.{part}n_l{layer}")] {
                tensors.draw(&name, [sequences, config.output()], random);
            }
        }
        tensors
    }

    /// All outputs and gradients, from a new stack.
    pub fn run<D: Recurrent>(&self, device: &D, given: &Tensors) -> Tensors {
        self.run_on(device, &mut Rnn::new(device, self.config, Random::new(0)).unwrap(), given)
    }

    /// All outputs and gradients, from a stack that may have run before. Inference must agree exactly.
    pub fn run_on<D: Recurrent>(&self, device: &D, rnn: &mut Rnn<D>, given: &Tensors) -> Tensors {
        given.upload_values(device, rnn);
        let batch = Ragged::new(self.lengths.iter().copied());
        let upload = |name: &str| given.upload(device, name);
        let states = |prefix: &str, end: &str| -> Vec<State<D>> {
            let part = |part, layer| upload(&format!("{prefix}{part}{end}_l{layer}")).unwrap_or_default();
            (0..self.config.layers).map(|layer| State { hidden: part("h", layer), cell: part("c", layer) }).collect()
        };
        let mut keys = Array::default();
        keys.assign_column(device, &(0..batch.tokens() as u32).collect::<Vec<_>>()).unwrap();
        let (tokens, bias, initial) = (upload("input").unwrap(), upload("sequence_bias"), states("", "0"));
        let input = Input {
            initial: self.states.then_some(&initial),
            sequence_bias: bias.as_ref(),
            dropout: Some(Dropout { rate: self.dropout, random: Random::new(5), keys: &keys }),
            ..Input::new(&batch, &tokens)
        };

        let [mut inferred, mut output, mut input_gradient, mut bias_gradient] = [(); 4].map(|()| Matrix::default());
        let [mut last, mut initial_gradient] = [(); 2].map(|()| states("none", ""));
        rnn.infer(device, input, Output::new(&mut inferred)).unwrap();
        let tape = rnn.forward(device, input, Output { tokens: &mut output, last: Some(&mut last) }).unwrap();
        tape.backward(
            device,
            OutputGradient {
                tokens: &upload("grad.output").unwrap(),
                last: self.states.then_some(&states("grad.", "n")),
            },
            InputGradient {
                tokens: &mut input_gradient,
                initial: self.states.then_some(&mut initial_gradient),
                sequence_bias: self.sequence_bias.then_some(&mut bias_gradient),
            },
        )
        .unwrap();
        assert_eq!(inferred.to_array(device).unwrap(), output.to_array(device).unwrap());

        let mut found = Tensors::default();
        found.download(device, "output", &output);
        found.download(device, "grad.input", &input_gradient);
        found.download_gradients(device, rnn);
        if self.sequence_bias {
            found.download(device, "grad.sequence_bias", &bias_gradient);
        }
        for (layer, part) in self.state_parts() {
            let [last, initial] = [&last[layer], &initial_gradient[layer]]
                .map(|state| if part == "h" { &state.hidden } else { &state.cell });
            found.download(device, &format!("{part}n_l{layer}"), last);
            if self.states {
                found.download(device, &format!("grad.{part}0_l{layer}"), initial);
            }
        }
        found
    }

    fn state_parts(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let parts = if self.config.cell == Cell::Lstm { 2 } else { 1 };
        (0..self.config.layers).flat_map(move |layer| ["h", "c"].into_iter().take(parts).map(move |part| (layer, part)))
    }
}
