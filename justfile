# `just` lists the recipes. Building and testing need only cargo.

import "cuda.just"
import "release.just"
import "hopper.just"
import "neon.just"
import "bench.just"
import "papers.just"

nuggets := env("CARGO_TARGET_DIR", "target") / "release/nuggets"
data := env("NUGGETS_DATA", "data")
vectors := env("NUGGETS_VECTORS", "data/wiki.bin")

_list:
    @just --list

# Build the `nuggets` binary
build:
    cargo build --release -p nuggets

# Run the tests that need no CUDA
test:
    cargo test --workspace

# Check formatting, lints, documentation and types
lint: (_venv ".venv-ci" ".ci/requirements.txt")
    cargo fmt --all --check
    cargo clippy --workspace --all-targets -- -D warnings
    RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps
    .venv-ci/bin/ruff check
    .venv-ci/bin/ruff format --check
    .venv-ci/bin/mypy

# Fetch the public corpora into data/
data:
    python3 scripts/fetch_data.py

# Train the word vectors that the experiments start from, unless they are there
vectors: build
    test -e {{ vectors }} || {{ nuggets }} embed words {{ data }}/wikipedia/wiki17m.txt.gz --dim 200 --epochs 5 --out {{ vectors }}

# Rerun the experiments of docs/accuracy.md and print its tables
experiments *arguments: vectors
    python3 scripts/experiments.py --nuggets {{ nuggets }} --data {{ data }} --vectors {{ vectors }} {{ arguments }}

# Time a training epoch on CASIE beside PyTorch; further arguments go to `nuggets train`
bench-epoch model="dlrnn" *arguments="--paper": vectors (_venv ".venv" "benches/peers/requirements.txt")
    .venv/bin/python benches/peers/epoch.py --model {{ model }} --nuggets {{ nuggets }} --threads 2 \
        -- --train {{ data }}/casie/train --vectors {{ vectors }} {{ arguments }}

_venv folder requirements:
    @cmp -s {{ requirements }} {{ folder }}/requirements.txt || { python3 -m venv {{ folder }} \
        && {{ folder }}/bin/pip install --quiet --requirement {{ requirements }} && cp {{ requirements }} {{ folder }}/; }
