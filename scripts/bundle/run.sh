#!/usr/bin/env bash
# Checks and times nuggets on this machine's GPU, and writes report.md to $OUT or to this folder: run.sh [STAGE...]
set -uo pipefail

# Each stage and its limit in seconds. With the unpacking they stay under 8 minutes.
stages=(machine:10 primitives:10 conformance:70 memcheck:45 racecheck:45 models:90 embeddings:60 timings:110 profile:20)

bundle=$(dirname "$(realpath "$0")")
out=$(realpath -m "${OUT:-$bundle}")
work=$bundle/work
export bundle out work PYTHONUNBUFFERED=1

for name in "$@"; do
    [[ " ${stages[*]}" == *" $name:"* ]] || { echo "there is no stage $name; there are: ${stages[*]%:*}" >&2; exit 2; }
done

# Unpacks an archive, unless an earlier run has.
unpack() {
    [[ $work/$1.done -nt $bundle/$1 ]] && return
    python3 -W ignore -m tarfile --extract "$bundle/$1" "$work" && touch "$work/$1.done"
}
mkdir -p "$out" "$work" && cd "$work" && unpack programs.tar.xz && unpack data.tar.bz2 || exit

# CUDA's libraries and tools need not be on the paths. Those that are come first.
cuda=${CUDA_HOME:-/usr/local/cuda}
export PATH=$PATH:$cuda/bin LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda/lib64
export NUGGETS_TEST_DEVICE=cuda NUGGETS_CUDA_CACHE=${NUGGETS_CUDA_CACHE:-$work/cubins}

summary=$'| Stage | Result | Seconds |\n|---|---|---|\n' details='' failures=0
for stage in "${stages[@]}"; do
    name=${stage%:*} limit=${LIMIT:-${stage#*:}} start=$SECONDS
    [[ $# == 0 || " $* " == *" $name "* ]] || continue
    timeout --signal=KILL "$limit" bash "$bundle/stages.sh" "$name" >"$name.log" 2>&1 </dev/null
    case $? in
        0) result=passed ;;
        124 | 137) result="KILLED (its limit is $limit s)" ;;
        *) result=FAILED ;;
    esac
    [[ $result == passed ]] || ((++failures))
    echo "$name: $result"
    summary+="| $name | $result | $((SECONDS - start)) |"$'\n'
    details+=$'\n'"## $name"$'\n\n```\n'$(<"$name.log")$'\n```\n'
    # After every stage, so that a run which is cut short still leaves its report.
    printf '# GPU report\n\n%s\n\n%s%s' "$(<"$bundle/build.txt")${REHEARSAL:+; a rehearsal, not a GPU}" "$summary" \
        "$details" >"$out/report.md"
done
echo "wrote $out/report.md"
((failures == 0))
