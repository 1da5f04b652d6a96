# The CUDA checks. None needs a GPU or a CUDA installation; see docs/cuda.md.

cuda_packages := justfile_directory() / ".venv-cuda/packages"
cuda_toolkit := cuda_packages / "nvidia/cu13"
cuda_target := env("CARGO_TARGET_DIR", "target")
cuda_suites := "--test primitives --test dense --test rnn --test cuda --test embeddings --test model --test training"
cuda_tests := "cargo test -p nuggets-tests -p nuggets"
emulated := cuda_tests + " --config \"target.'cfg(unix)'.runner='tests/emulator/run'\""
sanitized := cuda_tests + " --config \"target.'cfg(unix)'.runner='tests/emulator/run --sanitize'\""
with_cuda := "--include-ignored --skip central_differences"

bundle_data := env("NUGGETS_DATA", "data")
bundle_corpus := bundle_data / "casie"
bundle_text := bundle_data / "wikipedia/wiki17m.txt.gz"
bundle_word_tests := bundle_data / "word-eval"
bundle_profile := "release"
rehearsal := cuda_target / "rehearsal"

# Run the conformance suite and the commands on the emulator, also under AddressSanitizer, and prove that it can fail
test-cuda: test-hopper
    {{ emulated }} {{ cuda_suites }} --test cuda_commands --test emulator -- {{ with_cuda }}
    PROPTEST_CASES=12 EMULATOR_SEED=1 {{ sanitized }} {{ cuda_suites }} -- {{ with_cuda }} --skip batches_past

# Sweep many more shapes and schedules on the emulator
test-full: test-cuda check-kernels test-hopper-full
    for seed in 2 3 4 5; do PROPTEST_CASES=400 EMULATOR_SEED=$seed {{ emulated }} {{ cuda_suites }} -- {{ with_cuda }} || exit; done
    EMULATOR_SEED=6 {{ sanitized }} {{ cuda_suites }} -- {{ with_cuda }}

# Build a folder whose run.sh checks and times everything on a GPU machine with no cargo and no network
gpu-bundle out=(cuda_target / "gpu-bundle"): (_bundle out bundle_profile bundle_corpus bundle_text bundle_word_tests)

# Run a bundle of tiny inputs on the emulator, so that no time on a GPU goes on a mistake in the scripts
rehearse-gpu-bundle *stages:
    rm -rf {{ rehearsal }}/data && scripts/bundle/tiny_data.sh {{ rehearsal }}/data
    {{ just_executable() }} -f {{ justfile() }} _bundle {{ rehearsal }}/bundle dev \
        {{ rehearsal }}/data/corpus {{ rehearsal }}/data/text.txt {{ rehearsal }}/data/word-tests
    PATH="$PWD/tests/emulator/tools:$PATH" REHEARSAL=1 LIMIT=300 tests/emulator/run {{ rehearsal }}/bundle/run.sh {{ stages }}

_bundle out profile corpus text word_tests:
    python3 scripts/bundle/build.py {{ quote(out) }} --profile {{ profile }} --suites "{{ cuda_suites }} --test routes" \
        --corpus {{ quote(corpus) }} --text {{ quote(text) }} --word-tests {{ quote(word_tests) }}

# Compile every kernel with the real NVRTC, fail on spills, and compare the tensor-core layouts with CuTe's
check-kernels: (_report "--check")
    g++ -std=c++17 -isystem {{ cuda_packages }}/cutlass_library/source/include -isystem {{ cuda_toolkit }}/include \
        -isystem {{ cuda_toolkit }}/include/cccl tests/emulator/check_layouts.cpp -o {{ cuda_target }}/check_layouts
    {{ cuda_target }}/check_layouts

# Print the registers, shared memory and key instructions of every kernel
kernel-report: (_report "")

_report flags programs="": _cuda-packages
    @rm -rf {{ cuda_target }}/cubins
    @LD_LIBRARY_PATH={{ cuda_toolkit }}/lib NUGGETS_CUDA_CACHE={{ cuda_target }}/cubin-cache \
        cargo run -q -p nuggets-cuda --example cubins {{ cuda_target }}/cubins {{ programs }}
    @PATH={{ cuda_toolkit }}/bin:$PATH python3 kernels/report.py {{ cuda_target }}/cubins {{ flags }}

_cuda-packages:
    #!/usr/bin/env bash
    set -euo pipefail
    cmp -s kernels/requirements.txt .venv-cuda/requirements.txt && exit
    python3 -m venv --clear .venv-cuda
    .venv-cuda/bin/pip install --quiet --no-deps --no-compile --requirement kernels/requirements.txt
    ln -s "$(.venv-cuda/bin/python -c 'import site; print(site.getsitepackages()[0])')" {{ cuda_packages }}
    cp kernels/requirements.txt .venv-cuda/
