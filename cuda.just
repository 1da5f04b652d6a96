# The CUDA checks. None needs a GPU or a CUDA installation; see docs/cuda.md.

cuda_packages := justfile_directory() / ".venv-cuda/packages"
cuda_toolkit := cuda_packages / "nvidia/cu13"
cuda_target := env("CARGO_TARGET_DIR", "target")
cuda_suites := "--test dense --test rnn --test cuda"
emulated := "cargo test -p nuggets-tests --config \"target.'cfg(unix)'.runner='tests/emulator/run'\""
sanitized := "cargo test -p nuggets-tests --config \"target.'cfg(unix)'.runner='tests/emulator/run --sanitize'\""

# Run the conformance suite on the emulator, plain and under AddressSanitizer, and prove that the emulator can fail
test-cuda:
    {{ emulated }} {{ cuda_suites }} --test emulator -- --include-ignored
    PROPTEST_CASES=12 EMULATOR_SEED=1 {{ sanitized }} {{ cuda_suites }} -- --include-ignored --skip batches_past

# Sweep many more shapes and schedules on the emulator
test-full: test-cuda check-kernels
    for seed in 2 3 4 5; do PROPTEST_CASES=400 EMULATOR_SEED=$seed {{ emulated }} {{ cuda_suites }} -- --include-ignored || exit; done
    EMULATOR_SEED=6 {{ sanitized }} {{ cuda_suites }} -- --include-ignored

# Compile every kernel with the real NVRTC, fail on spills, and compare the tensor-core layouts with CuTe's
check-kernels: (_report "--check")
    g++ -std=c++17 -isystem {{ cuda_packages }}/cutlass_library/source/include -isystem {{ cuda_toolkit }}/include \
        -isystem {{ cuda_toolkit }}/include/cccl tests/emulator/check_layouts.cpp -o {{ cuda_target }}/check_layouts
    {{ cuda_target }}/check_layouts

# Print the registers, shared memory and key instructions of every kernel
kernel-report: (_report "")

_report flags: _cuda-packages
    @rm -rf {{ cuda_target }}/cubins
    @LD_LIBRARY_PATH={{ cuda_toolkit }}/lib NUGGETS_CUDA_CACHE={{ cuda_target }}/cubin-cache \
        cargo run -q -p nuggets-cuda --example cubins {{ cuda_target }}/cubins
    @PATH={{ cuda_toolkit }}/bin:$PATH python3 kernels/report.py {{ cuda_target }}/cubins {{ flags }}

_cuda-packages:
    #!/usr/bin/env bash
    set -euo pipefail
    cmp -s kernels/requirements.txt .venv-cuda/requirements.txt && exit
    python3 -m venv --clear .venv-cuda
    .venv-cuda/bin/pip install --quiet --no-deps --no-compile --requirement kernels/requirements.txt
    ln -s "$(.venv-cuda/bin/python -c 'import site; print(site.getsitepackages()[0])')" {{ cuda_packages }}
    cp kernels/requirements.txt .venv-cuda/
