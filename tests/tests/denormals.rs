//! Denormal operands take a slow path in many CPUs. An x86 CPU notes in a status bit that it has met one, so these tests
//! need no clock.

#![cfg(target_arch = "x86_64")]

use std::hint::black_box;

use nuggets_core::{Matrix, Module, Ragged, Random};
use nuggets_dense::{Adam, AdamSettings};
use nuggets_rnn::{Cell, Config, Input, InputGradient, Output, OutputGradient, Rnn};
use nuggets_tests::devices::cpus;
use strum::VariantArray;

/// Runs `work` on a thread of its own, since the bit stays set.
#[expect(unsafe_code)]
fn meets_a_denormal(work: impl FnOnce() + Send) -> bool {
    let watched = || {
        work();
        let mut status = 0u32;
        // SAFETY: the instruction only writes the four bytes of `status`.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut status, options(nostack)) };
        status & 2 != 0
    };
    std::thread::scope(|scope| scope.spawn(watched).join().unwrap())
}

#[test]
fn the_status_bit_shows_a_denormal() {
    assert!(meets_a_denormal(|| _ = black_box(black_box(1e-40f32) * 2.0)));
    assert!(!meets_a_denormal(|| _ = black_box(black_box(1e-30f32) * 2.0)));
}

#[test]
fn vanishing_gradients_and_saturated_gates_make_no_denormals() {
    const LENGTH: usize = 400;
    for (cpu, &cell) in cpus(1).flat_map(|cpu| Cell::VARIANTS.iter().map(move |cell| (cpu.clone(), cell))) {
        for input_size in [1.0, 30.0, 1000.0] {
            let mut rnn = Rnn::new(&cpu, Config::new(cell, 8, 20), Random::new(1)).unwrap();
            let tokens = Random::new(2).uniform([LENGTH, 8], input_size).mapv(|value| value as f32);
            let (batch, tokens) = (Ragged::new([LENGTH]), Matrix::from_view(&cpu, tokens.view()).unwrap());
            let mut upstream = Matrix::zeros(&cpu, [LENGTH, 20]).unwrap();
            upstream.view_mut().row_mut(LENGTH - 1).fill(1.0);
            let (mut output, mut gradient) = (Matrix::default(), Matrix::default());
            let met = meets_a_denormal(|| {
                let tape = rnn.forward(&cpu, Input::new(&batch, &tokens), Output::new(&mut output)).unwrap();
                tape.backward(&cpu, OutputGradient::new(&upstream), InputGradient::new(&mut gradient)).unwrap();
                // The moments then decay, as those of a word that is not seen again do.
                let mut adam = Adam::new(AdamSettings::default());
                for _ in 0..1000 {
                    adam.step(&cpu, &mut rnn).unwrap();
                    rnn.parameters_mut().for_each(|parameter| parameter.gradient.as_mut_slice().fill(0.0));
                }
            });
            assert!(!met, "{cell} on {} in {}, inputs up to {input_size}", cpu.isa(), cpu.precision());
            assert_eq!(gradient.view().row(0).sum(), 0.0, "the gradient should have vanished");
        }
    }
}
