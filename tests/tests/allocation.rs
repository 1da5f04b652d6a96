//! A warm training step allocates nothing. The counter sees every thread, so this file holds one test.

use std::alloc::System;

use nuggets_core::{Device, Matrix, Precision, Random};
use nuggets_dense::{Adam, AdamSettings};
use nuggets_model::{Architecture, Head, Lesson, Network};
use nuggets_simd::{Cpu, Isa};
use nuggets_tests::model::{Case, SIZES};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[test]
fn a_warm_training_step_allocates_nothing() {
    let cpu = Cpu::with(Isa::best(), Precision::Bf16, 2).unwrap();
    for model in [Architecture::Dlrnn, Architecture::Fbrnn] {
        let mut case = Case::new(model, Head::Softmax);
        (case.settings.spelling_dim, case.settings.word_dropout) = (4, 0.0);
        let (examples, mut network) = (case.examples(&cpu), Network::new(&cpu, &case.settings, SIZES).unwrap());
        let (mut adam, mut loss) = (Adam::new(AdamSettings::default()), Matrix::zeros(&cpu, [1, 1]).unwrap());
        let mut allocations_in_a_round = || {
            let region = Region::new(ALLOCATOR);
            for batch in [&[0, 1, 2][..], &[1], &[2, 0]] {
                network.learn(&cpu, &examples, batch, Lesson { random: Random::new(1), loss: &mut loss }).unwrap();
                adam.step(&cpu, &mut network).unwrap();
            }
            region.change().allocations + region.change().reallocations
        };
        // A pool thread allocates once when it first runs, which may be in any round.
        let rounds = cpu.enter(|| [(); 10].map(|()| allocations_in_a_round()));
        assert!(rounds[0] > 0 && rounds.contains(&0), "{model}: {rounds:?}");
    }
}
