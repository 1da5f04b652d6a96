# The NEON kernels, built for 64-bit Arm and run under qemu. That checks their results, not their speed.

arm := "aarch64-unknown-linux-gnu"

# Test the NEON kernels on an x86 machine; needs Rust's Arm target, gcc-aarch64-linux-gnu and qemu-user
test-neon:
    #!/usr/bin/env bash
    set -euo pipefail
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
    export PROPTEST_CASES=24
    cargo test --target {{ arm }} --target-dir target/arm -p nuggets-simd -p nuggets-sgns -p nuggets-pvdm -p nuggets-tests \
        --lib --test rnn --test dense --test skip_gram --test paragraph_vectors -- --skip batches_past
