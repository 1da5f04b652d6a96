use nuggets_core::Result;
use nuggets_simd::gemm::{Form, OuterProduct, Piece, Product, Strips, TILE_ROWS};
use nuggets_simd::{Cpu, LANES, Rows, RowsMut, Simd, blocks, trace};

use crate::Linear;

const PHASE: &str = "linear layers";
/// Rows that are summed first, which loses less to rounding than one long sum.
const SUMMED_ROWS: usize = 48;

#[derive(Default)]
pub struct Cache {
    transposed: Strips,
    straight: Strips,
    input: Strips,
    product: Product,
    outer_products: Vec<OuterProduct>,
}

pub fn forward<S: Simd>(s: S, cpu: &Cpu, layer: &mut Linear<Cpu>, input: Rows, output: RowsMut) -> Result<()> {
    let (Cache { transposed, product, .. }, weight) = (&mut layer.cache, Rows::from(&layer.weight.value));
    let cpu = &repaid(cpu, weight, input);
    if layer.stale {
        transposed.resize(s, weight.width(), blocks(weight.height()))?;
        let (mut strips, mut rows) = (transposed.all_mut(), weight);
        cpu.for_each(
            s,
            (0..blocks(weight.height()).div_ceil(4)).map(|_| (strips.take_strips(4), rows.take_rows(4 * LANES))),
            #[inline(always)]
            |(strips, rows)| {
                let _phase = trace::mark(PHASE);
                strips.pack_transposed(s, rows);
            },
        );
    }
    product.reserve(s, cpu, [input.height(), input.width()], PHASE)?;
    product.write(s, cpu, &input, transposed.all(), layer.bias.as_ref().map(|bias| (&bias.value).into()), output);
    Ok(())
}

pub fn backward<S: Simd>(
    s: S,
    cpu: &Cpu,
    layer: &mut Linear<Cpu>,
    input: Rows,
    output_gradient: Rows,
    input_gradient: Option<RowsMut>,
) -> Result<()> {
    let (cache, weight) = (&mut layer.cache, Rows::from(&layer.weight.value));
    let cpu = &repaid(cpu, weight, input);
    if let Some(input_gradient) = input_gradient {
        pack(s, cpu, &mut cache.straight, weight)?;
        cache.product.reserve(s, cpu, [input.height(), weight.height()], PHASE)?;
        cache.product.write(s, cpu, &output_gradient, cache.straight.all(), None, input_gradient);
    }

    pack(s, cpu, &mut cache.input, input)?;
    cache.outer_products.resize_with(cache.outer_products.len().max(cpu.threads()), OuterProduct::default);
    cache.outer_products.iter_mut().try_for_each(|product| product.reserve(s, input.height()))?;
    cpu.for_each_with(
        s,
        &mut cache.outer_products,
        Piece::cut((&mut layer.weight.gradient).into(), cpu.threads(), LANES),
        #[inline(always)]
        |product, Piece { rows, blocks, out }| {
            let _phase = trace::mark(PHASE);
            product.write(s, out, &output_gradient.columns(rows), Form::Values, cache.input.all().strips(blocks));
        },
    );

    let Some(bias) = &mut layer.bias else { return Ok(()) };
    cpu.for_each(
        s,
        Piece::cut((&mut bias.gradient).into(), cpu.threads(), 1),
        #[inline(always)]
        |Piece { blocks, mut out, .. }| {
            let _phase = trace::mark(PHASE);
            out.clear();
            for top in (0..input.height()).step_by(SUMMED_ROWS) {
                for (index, block) in blocks.clone().enumerate() {
                    let mut sum = s.splat(0.0);
                    for row in top..input.height().min(top + SUMMED_ROWS) {
                        sum += output_gradient.load(s, row, block);
                    }
                    out.add(0, index, sum);
                }
            }
        },
    );
    Ok(())
}

/// The threads that a product of these repays. Fewer rows than a tile has take as long as a tile.
fn repaid(cpu: &Cpu, weight: Rows, input: Rows) -> Cpu {
    cpu.for_work(weight.height().max(LANES) * weight.width() * input.height().max(TILE_ROWS))
}

fn pack<S: Simd>(s: S, cpu: &Cpu, strips: &mut Strips, source: Rows) -> Result<()> {
    strips.resize(s, source.height(), blocks(source.width()))?;
    cpu.for_each(
        s,
        strips.all_mut().parts(s),
        #[inline(always)]
        |(first, part)| {
            let _phase = trace::mark(PHASE);
            part.pack(s, &source, first, Form::Values);
        },
    );
    Ok(())
}
