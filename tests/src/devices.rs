//! Every device that this machine can run, with the error that each may have.

use nuggets_core::Precision;
use nuggets_simd::{Cpu, Isa};
use strum::VariantArray;

/// The largest error allowed against the reference, relative to a tensor's largest value.
///
/// f32 rounds at 6e-8 and bf16 at 4e-3; sums and recurrences of the tested sizes lose the rest.
pub fn tolerance(precision: Precision) -> f64 {
    match precision {
        Precision::F32 => 2e-5,
        Precision::Bf16 => 4e-2,
    }
}

/// Each instruction set in each precision.
pub fn cpus(threads: usize) -> impl Iterator<Item = Cpu> {
    Isa::available().flat_map(move |isa| {
        Precision::VARIANTS
            .iter()
            .map(move |&precision| Cpu::with(isa, precision, threads).expect("the set is available"))
    })
}

/// Asserts that an expression gives the same [`Tensors`](crate::Tensors) on every device as on the reference.
#[macro_export]
macro_rules! assert_conforms {
    (threads = $threads:expr, $device:ident => $body:expr) => {{
        let expected = {
            let $device = &nuggets_core::Reference;
            $body
        };
        for cpu in $crate::devices::cpus($threads) {
            let $device = &cpu;
            let label = format!("{} in {}", cpu.isa(), cpu.precision());
            expected.assert_close(&$body, $crate::devices::tolerance(cpu.precision()), &label);
        }
    }};
}
