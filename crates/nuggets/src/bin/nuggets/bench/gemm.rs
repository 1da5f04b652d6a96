//! `nuggets bench gemm`.

use anyhow::Result;
use ndarray::{Array2, Axis};
use nuggets::base::{Matrix, Random, Scalar};
use nuggets::dense::{Dense, Linear};
use nuggets::{Precision, Reference};
use serde_json::json;

use super::harness::{Harness, Work, checked};
use super::timing::Clock;
use crate::device::on_device;

const CHECKED_ROWS: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Rows of the left operand
    #[arg(long, value_name = "N", default_value_t = 2048, value_parser = clap::value_parser!(u32).range(1..))]
    rows: u32,
    /// The summed dimension
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = clap::value_parser!(u16).range(1..))]
    depth: u16,
    /// Columns of the right operand, which is packed beforehand
    #[arg(long, value_name = "N", default_value_t = 1200, value_parser = clap::value_parser!(u16).range(1..))]
    columns: u16,
    #[command(flatten)]
    harness: Harness,
}

pub fn run(args: &Args) -> Result<()> {
    on_device!(args.harness.device.open()?, device => bench(device, device.precision(), args))
}

fn bench<D: Dense + Clock>(device: &D, precision: Precision, args: &Args) -> Result<()> {
    let (rows, depth, columns) = (args.rows as usize, usize::from(args.depth), usize::from(args.columns));
    let (random, mut left) = (Random::new(args.harness.seed), Matrix::zeros(device, [rows, depth])?);
    left.assign(device, random.uniform([rows, depth], 1.0).mapv(Scalar::of).view())?;
    let (mut layer, mut product) = (Linear::new(device, depth, columns, random)?, Matrix::default());
    layer.forward(device, &left, &mut product)?;

    let (sample, mut expected): (Array2<f64>, _) =
        (random.uniform([rows.min(CHECKED_ROWS), depth], 1.0), Matrix::default());
    Linear::new(&Reference, depth, columns, random)?.forward(
        &Reference,
        &Matrix::from_view(&Reference, sample.view())?,
        &mut expected,
    )?;
    let found = product.to_array(device)?.slice_axis_move(Axis(0), (..sample.nrows()).into());
    let error = checked(precision, expected.as_slice(), found.into_iter().map(Into::into))?;

    let case = json!({"depth": depth, "columns": columns, "precision": precision, "error": error});
    let work =
        Work { case, label: String::new(), amount: (rows, "rows"), flop: Some(2.0 * (rows * depth * columns) as f64) };
    args.harness.report(device, work, || layer.forward(device, &left, &mut product))
}
