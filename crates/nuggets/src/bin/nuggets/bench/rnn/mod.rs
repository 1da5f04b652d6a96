//! `nuggets bench rnn`.

mod case;

use anyhow::{Result, ensure};
use nuggets::base::{Ragged, Random};
use nuggets::rnn::{Cell, Config, Directions, Pass, Recurrent};
use nuggets::{Precision, Reference};
use serde_json::json;

use super::harness::{Harness, Work, checked};
use super::lengths::Lengths;
use super::timing::Clock;
use crate::device::on_device;
use crate::one_of;
use case::Case;

/// The answer is checked on the first sequences, up to about this many tokens: the reference is slow.
const CHECKED_TOKENS: usize = 12;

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
    #[command(flatten)]
    lengths: Lengths,
    /// `train` repacks the weights, then runs forward and backward with input and weight gradients
    #[arg(long, value_parser = one_of::<Pass>())]
    pass: Pass,
    /// One or two
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..=2))]
    directions: u8,
    /// Stacked layers
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    layers: u8,
    /// Time every route that each pass can take on the GPU, in the cost model's order
    #[arg(long)]
    sweep: bool,
    #[command(flatten)]
    harness: Harness,
}

pub fn run(args: &Args) -> Result<()> {
    match &args.harness.device.open()? {
        #[cfg(feature = "cuda")]
        crate::device::Opened::Cuda(cuda) if args.sweep => sweep(&mut Bench::new(cuda, cuda.precision(), args)?),
        opened => {
            ensure!(!args.sweep, "--sweep compares the routes of a GPU; add --device cuda");
            on_device!(*opened, device => Bench::new(device, device.precision(), args)?.report(None))
        }
    }
}

/// Varies the route of one pass at a time, in the order in which the cost model ranks them.
#[cfg(feature = "cuda")]
fn sweep(bench: &mut Bench<nuggets::Cuda>) -> Result<()> {
    use nuggets::rnn::Leg;

    let (cuda, has_backward) = (bench.device, bench.args.pass == Pass::Train);
    for leg in [Leg::Forward].into_iter().chain(has_backward.then_some(Leg::Backward)) {
        let routes = bench.case.rnn.routes(cuda, leg, &bench.case.batch);
        for route in routes.into_iter().map(Some).chain([None]) {
            bench.case.rnn.set_route(cuda, leg, route)?;
            bench.sample.rnn.set_route(cuda, leg, route)?;
            if let Some(route) = route {
                bench.report(Some([leg.to_string(), route.to_string()]))?;
            }
        }
    }
    Ok(())
}

struct Bench<'a, D: Recurrent> {
    device: &'a D,
    precision: Precision,
    args: &'a Args,
    case: Case<D>,
    /// The start of the batch, and the reference's answer to it.
    sample: Case<D>,
    expected: Vec<f64>,
}

impl<'a, D: Recurrent + Clock> Bench<'a, D> {
    fn new(device: &'a D, precision: Precision, args: &'a Args) -> Result<Self> {
        let directions = if args.directions == 2 { Directions::Both } else { Directions::Forward };
        let config =
            Config { directions, layers: args.layers.into(), ..Config::new(args.cell, args.input, args.hidden) };
        let batch = args.lengths.batch();
        let sample =
            batch.ranges().take_while(|rows| rows.start < CHECKED_TOKENS).map(|rows| rows.len().min(CHECKED_TOKENS));
        let (sample, random) = (Ragged::new(sample), Random::new(args.harness.seed));
        let case = Case::new(device, config, batch, random)?;
        let expected = Case::new(&Reference, config, sample.clone(), random)?.answer(&Reference, args.pass)?;
        Ok(Self { device, precision, args, case, sample: Case::new(device, config, sample, random)?, expected })
    }

    /// Checks the answer, runs the case, and prints a line. In a sweep, that names a pass and its route.
    fn report(&mut self, swept: Option<[String; 2]>) -> Result<()> {
        let Self { device, precision, args, ref mut case, .. } = *self;
        let error = checked(precision, &self.expected, self.sample.answer(device, args.pass)?)?;
        let mut report = json!({
            "cell": args.cell, "pass": args.pass.to_string(), "input": args.input, "hidden": args.hidden,
            "directions": args.directions, "layers": args.layers, "sequences": case.batch.sequences(),
            "precision": precision, "error": error,
        });
        let mut label = String::new();
        if let Some((split, balance)) = device.split(case.rnn.config(), &case.batch) {
            label = format!("{split}; balance {:.0}%\n", 100.0 * balance);
            (report["split"], report["balance"]) = (split.to_string().into(), balance.into());
        }
        if let Some([leg, route]) = swept {
            label = format!("{leg:9}{route:9}");
            (report["leg"], report["route"]) = (leg.into(), route.into());
        }
        let tokens = case.batch.tokens();
        let flop = Some(tokens as f64 * case.flop_per_token(args.pass));
        args.harness.report(device, Work { case: report, label, amount: (tokens, "tokens"), flop }, || {
            case.run(device, args.pass)
        })
    }
}
