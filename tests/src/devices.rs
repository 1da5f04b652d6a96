//! Every device that this machine can run, with the error that each may have.
//!
//! With `NUGGETS_TEST_DEVICE=cuda` the tests run on GPU 0, real or emulated, instead of the CPU.

use std::env;
use std::sync::LazyLock;

use nuggets_core::Precision;
use nuggets_cuda::Cuda;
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

/// GPU 0 in each precision. Panics if it cannot be opened.
pub fn gpus() -> &'static [Cuda] {
    static GPUS: LazyLock<Vec<Cuda>> = LazyLock::new(|| {
        let open = |&precision| Cuda::new(0, precision).unwrap_or_else(|error| panic!("{error}"));
        Precision::VARIANTS.iter().map(open).collect()
    });
    &GPUS
}

/// Whether `NUGGETS_TEST_DEVICE` asks for CUDA.
pub fn wants_cuda() -> bool {
    match env::var("NUGGETS_TEST_DEVICE").as_deref() {
        Ok("cuda") => true,
        Ok("cpu") | Err(_) => false,
        Ok(other) => panic!("NUGGETS_TEST_DEVICE must be cpu or cuda, not {other}"),
    }
}

/// Runs a body on every device under test. A second name gets a label for messages.
#[macro_export]
macro_rules! on_every_device {
    (threads = $threads:expr, $device:ident $(, $label:ident)? => $body:expr) => {
        if $crate::devices::wants_cuda() {
            for $device in $crate::devices::gpus() {
                $(let $label = format!("cuda in {}", $device.precision());)?
                $body;
            }
        } else {
            for cpu in $crate::devices::cpus($threads) {
                let $device = &cpu;
                $(let $label = format!("{} in {}", $device.isa(), $device.precision());)?
                $body;
            }
        }
    };
}

/// Asserts that an expression gives the same [`Tensors`](crate::Tensors) on every device as on the reference.
#[macro_export]
macro_rules! assert_conforms {
    (threads = $threads:expr, $device:ident => $body:expr) => {{
        let expected = {
            let $device = &nuggets_core::Reference;
            $body
        };
        $crate::on_every_device!(threads = $threads, $device, label => {
            expected.assert_close(&$body, $crate::devices::tolerance($device.precision()), &label)
        });
    }};
}
