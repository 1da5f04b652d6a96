# The long checks of the resident kernels, and their rivals; see docs/hopper.md. `test-cuda` has the quick checks.

on_the_steps := "NUGGETS_RNN_FORWARD=steps NUGGETS_RNN_BACKWARD=steps"
counted := cuda_tests + " --config \"target.'cfg(unix)'.runner='tests/emulator/run --traffic'\""

# Run the recurrent conformance suite on the step kernels too, and some layouts of the resident ones, on the emulator
test-hopper:
    {{ emulated }} --test routes --test clusters -- --include-ignored --skip exhaustive
    {{ on_the_steps }} PROPTEST_CASES=24 {{ emulated }} --test rnn
    {{ counted }} --test step_counts -- --include-ignored --skip papers

# Run every layout under several schedules on the emulator, and compile those with few registers to spare at any size
test-hopper-full: (_report "--check" "--other-sizes") step-counts
    for seed in 1 2 3; do EMULATOR_SEED=$seed {{ emulated }} --test routes -- --include-ignored || exit; done
    EMULATOR_SEED=4 {{ sanitized }} --test routes -- --include-ignored --skip exhaustive
    {{ on_the_steps }} {{ emulated }} --test rnn --test cuda -- --include-ignored

# Count the launches and bytes of a training step at the paper's sizes, on the emulator
step-counts:
    {{ counted }} --test step_counts -- --include-ignored --nocapture papers
