//! `nuggets bench rnn`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::{Result, ensure};
use nuggets::base::{self, Matrix, Module, Ragged, Random, Scalar, check};
use nuggets::rnn::{Cell, Config, Directions, Input, InputGradient, Output, OutputGradient, Pass, Recurrent, Rnn};
use nuggets::{Precision, Reference};
use serde_json::json;

use super::timing::{Clock, measure};
use crate::device::{DeviceArgs, on_device};
use crate::one_of;

/// The answer is checked on the first sequences, up to about this many tokens: the reference is slow.
const CHECKED_TOKENS: usize = 32;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  nuggets bench rnn --cell lstm --input 300 --hidden 300 --lengths 25x100 --pass train"
)]
pub struct Args {
    /// The recurrence
    #[arg(long, value_parser = one_of::<Cell>())]
    cell: Cell,
    /// Features of each token
    #[arg(long, value_name = "N")]
    input: usize,
    /// Units of each direction
    #[arg(long, value_name = "N")]
    hidden: usize,
    /// The length of each sequence; 25x100 stands for a hundred of length 25
    #[arg(long, required = true, value_name = "L1,L2,...", value_delimiter = ',', value_parser = parse_run)]
    lengths: Vec<(u32, u16)>,
    /// `train` repacks the weights, then runs forward and backward with input and weight gradients
    #[arg(long, value_parser = one_of::<Pass>())]
    pass: Pass,
    /// One or two
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=2))]
    directions: u8,
    /// Stacked layers
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    layers: u8,
    /// How long to measure for
    #[arg(long, value_name = "X", default_value_t = 1.0)]
    seconds: f64,
    /// The seed of the random weights and inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArgs,
}

fn parse_run(text: &str) -> Result<(u32, u16), std::num::ParseIntError> {
    let (length, count) = text.split_once('x').unwrap_or((text, "1"));
    Ok((length.trim().parse()?, count.trim().parse()?))
}

pub fn run(args: &Args) -> Result<()> {
    on_device!(args.device.open()?, device => bench(device, device.precision(), args))
}

fn bench<D: Recurrent + Clock>(device: &D, precision: Precision, args: &Args) -> Result<()> {
    let directions = if args.directions == 2 { Directions::Both } else { Directions::Forward };
    let config = Config { directions, layers: args.layers.into(), ..Config::new(args.cell, args.input, args.hidden) };
    let batch = Ragged::new(
        args.lengths.iter().flat_map(|&(length, count)| std::iter::repeat_n(length as usize, count.into())),
    );
    let (random, budget) = (Random::new(args.seed), Duration::try_from_secs_f64(args.seconds)?);

    let sample =
        batch.ranges().take_while(|rows| rows.start < CHECKED_TOKENS).map(|rows| rows.len().min(CHECKED_TOKENS));
    let sample = Ragged::new(sample);
    let mut case = Case::new(device, config, batch, random)?;
    let expected = Case::new(&Reference, config, sample.clone(), random)?.answer(&Reference, args.pass)?;
    let error = check::max_error(expected, Case::new(device, config, sample, random)?.answer(device, args.pass)?);
    ensure!(
        error < if precision == Precision::F32 { 1e-4 } else { 4e-2 },
        "the answer is wrong: it is off by {error:e}"
    );

    let timing = measure(device, budget, || case.run(device, args.pass))?;
    let (tokens, seconds) = (case.batch.tokens() as f64, timing.median_ms / 1e3);
    let weights: usize = case
        .rnn
        .parameters()
        .filter(|p| p.name.starts_with("weight"))
        .map(|p| p.value.rows() * p.value.columns())
        .sum();
    let gflops = tokens * weights as f64 * if args.pass == Pass::Train { 6e-9 } else { 2e-9 } / seconds;
    let line = if args.json {
        let report = json!({
            "cell": args.cell, "pass": args.pass.to_string(), "input": args.input, "hidden": args.hidden,
            "directions": args.directions, "layers": args.layers, "sequences": case.batch.sequences(),
            "tokens": case.batch.tokens(), "precision": precision, "tokens_per_second": tokens / seconds,
            "gflops": gflops, "error": error,
        });
        timing.with(report).to_string()
    } else {
        format!("{timing}  {:.0} tokens/s  {gflops:.0} GFLOP/s", tokens / seconds)
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// A stack with random weights, inputs and upstream gradients.
struct Case<D: Recurrent> {
    rnn: Rnn<D>,
    batch: Ragged,
    tokens: Matrix<D>,
    upstream: Matrix<D>,
    output: Matrix<D>,
    gradient: Matrix<D>,
}

impl<D: Recurrent> Case<D> {
    fn new(device: &D, config: Config, batch: Ragged, random: Random) -> Result<Self> {
        let draw = |name, width| -> Result<Matrix<D>> {
            let mut matrix = Matrix::zeros(device, [batch.tokens(), width])?;
            matrix.assign(device, random.named(name).uniform(matrix.shape(), 1.0).mapv(Scalar::of).view())?;
            Ok(matrix)
        };
        let rnn = Rnn::new(device, config, random)?;
        let (tokens, upstream) = (draw("tokens", config.input)?, draw("upstream", config.output())?);
        Ok(Self { rnn, batch, tokens, upstream, output: Matrix::default(), gradient: Matrix::default() })
    }

    fn run(&mut self, device: &D, pass: Pass) -> base::Result<()> {
        let (input, output) = (Input::new(&self.batch, &self.tokens), Output::new(&mut self.output));
        if pass == Pass::Infer {
            return self.rnn.infer(device, input, output);
        }
        // Borrowing the weights for an update makes their packed form stale, as an optimiser step does.
        self.rnn.parameters_mut().for_each(drop);
        let tape = self.rnn.forward(device, input, output)?;
        tape.backward(device, OutputGradient::new(&self.upstream), InputGradient::new(&mut self.gradient))
    }

    /// The output and the input's gradient.
    fn answer(mut self, device: &D, pass: Pass) -> Result<Vec<f64>> {
        self.run(device, pass)?;
        Ok(self.output.to_array(device)?.into_iter().chain(self.gradient.to_array(device)?).map(Into::into).collect())
    }
}
