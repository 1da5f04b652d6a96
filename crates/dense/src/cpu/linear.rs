use nuggets_core::Result;
use nuggets_simd::gemm::{Left, OuterProduct, Strips, multiply};
use nuggets_simd::{Cpu, Grid, LANES, Rows, RowsMut, Simd, blocks};

use crate::Linear;

/// Rows that a thread converts to operands and multiplies at a time.
const BAND_ROWS: usize = 48;

#[derive(Default)]
pub struct Cache {
    transposed: Strips,
    straight: Strips,
    operands: Vec<Grid>,
    products: Vec<OuterProduct>,
}

pub fn forward<S: Simd>(s: S, cpu: &Cpu, layer: &mut Linear<Cpu>, input: Rows, output: RowsMut) -> Result<()> {
    let Cache { transposed, operands, .. } = &mut layer.cache;
    if layer.stale {
        let weight = Rows::from(&layer.weight.value);
        transposed.resize(s, weight.width(), blocks(weight.height()))?;
        s.vectorized(
            #[inline(always)]
            || transposed.pack_transposed(s, 0, weight),
        );
    }
    product(s, cpu, operands, input, transposed, layer.bias.as_ref().map(|bias| (&bias.value).into()), output)
}

pub fn backward<S: Simd>(
    s: S,
    cpu: &Cpu,
    layer: &mut Linear<Cpu>,
    input: Rows,
    output_gradient: Rows,
    input_gradient: Option<RowsMut>,
) -> Result<()> {
    let Cache { straight, operands, products, .. } = &mut layer.cache;
    let weight = Rows::from(&layer.weight.value);
    if let Some(input_gradient) = input_gradient {
        straight.resize(s, weight.height(), blocks(weight.width()))?;
        s.vectorized(
            #[inline(always)]
            || {
                straight.pack(
                    s,
                    #[inline(always)]
                    |row, block| weight.load(s, row, block),
                )
            },
        );
        product(s, cpu, operands, output_gradient, straight, None, input_gradient)?;
    }

    let height = blocks(weight.height()).div_ceil(cpu.threads()) * LANES;
    products.resize_with(cpu.threads(), OuterProduct::default);
    products.iter_mut().try_for_each(|product| product.reserve(s, [height, weight.width()]))?;
    let bands = RowsMut::from(&mut layer.weight.gradient).bands(height);
    cpu.for_each_with(
        s,
        products,
        bands,
        #[inline(always)]
        |product, (top, mut band)| {
            let upstream = output_gradient.columns(top..top + band.height());
            band.clear();
            product.add_to(
                s,
                &mut band,
                input.height(),
                #[inline(always)]
                |row, block| upstream.load(s, row, block),
                #[inline(always)]
                |row, block| input.load(s, row, block),
            );
        },
    );

    if let Some(bias) = &mut layer.bias {
        let mut gradient = RowsMut::from(&mut bias.gradient);
        gradient.clear();
        s.vectorized(
            #[inline(always)]
            || {
                // Summing a band first loses less to rounding than one long sum.
                for top in (0..input.height()).step_by(BAND_ROWS) {
                    for block in 0..blocks(gradient.width()) {
                        let mut sum = s.splat(0.0);
                        for row in top..input.height().min(top + BAND_ROWS) {
                            sum += output_gradient.load(s, row, block);
                        }
                        gradient.add(0, block, sum);
                    }
                }
            },
        );
    }
    Ok(())
}

/// `output = left · right + bias`.
fn product<S: Simd>(
    s: S,
    cpu: &Cpu,
    operands: &mut Vec<Grid>,
    left: Rows,
    right: &Strips,
    bias: Option<Rows>,
    output: RowsMut,
) -> Result<()> {
    operands.resize_with(cpu.threads(), Grid::default);
    operands.iter_mut().try_for_each(|grid| grid.resize_for_operands(s, BAND_ROWS, blocks(left.width())))?;
    cpu.for_each_with(
        s,
        operands,
        output.bands(BAND_ROWS),
        #[inline(always)]
        |operands, (top, mut band)| {
            for row in 0..band.height() {
                operands.all_mut().store_operand_row(s, row, left.row(top + row));
            }
            let ahead = band.prefetcher();
            multiply(
                s,
                Left::new(s, operands.rows(0..band.height()), 0),
                right.all(s),
                #[inline(always)]
                |row, block| ahead.fetch(row, block),
                #[inline(always)]
                |row, block, [sum]| match &bias {
                    Some(bias) => band.store(row, block, sum + bias.load(s, 0, block)),
                    None => band.store(row, block, sum),
                },
            );
        },
    );
    Ok(())
}
