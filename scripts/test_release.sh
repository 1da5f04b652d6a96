#!/usr/bin/env bash
# Tries the working tree as a user would get it. Every build is unoptimised, and all share one target folder.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=$work/target CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=false

# The workspace optimises its kernels even in the dev profile.
for kernels in dense pvdm rnn sgns simd; do echo "profile.dev.package.nuggets-$kernels.opt-level = 0"; done >"$work/unoptimised.toml"

step() { echo "[${SECONDS}s] $*"; }

train_and_detect() {
    local nuggets=$work/$1/bin/nuggets
    "$nuggets" train --model dlrnn --paper --hidden 4 --word-dim 4 --document-dim 2 --dropout 0 --batch 1 --epochs 10 \
        --learning-rate 0.1 --train train.jsonl --out "$1.safetensors" >log 2>&1 || { cat log; return 1; }
    echo 'Rebels attacked the town.' | "$nuggets" detect "$1.safetensors" - | grep '"type":"Attack"'
}

step "package"
# Installing compiles every package, so cargo need not verify each one first.
cd "$root"
cargo package --quiet --workspace --exclude nuggets-tests --exclude nuggets-benches --locked --allow-dirty --no-verify
mkdir "$work/packages"
cd "$work"
echo '[patch.crates-io]' >patches.toml
for package in target/package/*.crate; do
    folder=packages/$(basename "$package" .crate)
    tar -xzf "$package" -C packages
    for file in README.md LICENSE-MIT LICENSE-APACHE; do cmp "$root/$file" "$folder/$file"; done
    name=$(basename "${folder%-*}")
    if [ "$name" = nuggets ]; then binary=$folder; else echo "$name = { path = '$work/$folder' }" >>patches.toml; fi
done
echo '{"id": "1", "text": "Rebels attacked the town. The town slept.", "events": [{"start": 7, "end": 15, "type": "Attack"}]}' \
    >train.jsonl

step "install from the packages"
# The workspace's lock file holds the other crates to the tested versions, which the next two builds can then reuse.
cp "$root/Cargo.lock" "$binary"
cargo metadata --quiet --config patches.toml --manifest-path "$binary/Cargo.toml" --format-version 1 >/dev/null
cargo install --quiet --config patches.toml --path "$binary" --locked --debug --root from-packages
train_and_detect from-packages

step "install from git"
git init --quiet repository
git -C "$root" --git-dir="$work/repository/.git" --work-tree=. add --all
git -C repository -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet --no-verify --message snapshot
cargo install --quiet --config unoptimised.toml --git "file://$work/repository" nuggets --locked --debug --root from-git
train_and_detect from-git

step "use nuggets-rnn alone"
cp -r "$root/tests/fixtures/outside" .
cp "$root/Cargo.lock" outside
(cd outside && cargo run --quiet --config ../patches.toml 2>log) || { cat outside/log; exit 1; }
step "done"
