#!/usr/bin/env bash
# The stages of run.sh, which calls this with a stage's name, in the folder that it has unpacked the bundle into.
set -uo pipefail

if [[ ${REHEARSAL-} ]]; then
    export PROPTEST_CASES=1
    embed='--dim 3 --min-count 1 --epochs 1' train='--hidden 8 --epochs 1' layer='--input 8 --hidden 64 --lengths 2x2'
    chunk='--documents 2 --length 8' dims=3 peer='--device cpu'
    slow='--skip papers_ --skip batches_past --skip long_document'
else
    embed='--dim 128 --epochs 5' train='--epochs 4' layer='--input 300 --hidden 300 --lengths 25x100'
    chunk='--documents 8192' dims='128 300' peer='' slow=''
fi
failures=0

# Shows and runs a command. A failure is counted, and the stage goes on.
step() {
    printf '\n$ %s\n' "$*"
    "$@" || { echo "FAILED with status $?"; ((++failures)); }
}

# In a rehearsal, a timing has gone as far as it can when the emulator refuses to tell the time.
timed() {
    [[ ${REHEARSAL-} ]] || { "$@"; return; }
    local output
    output=$("$@" 2>&1)
    echo "$output"
    [[ $output == *"cannot read the GPU's clock"* ]]
}

# The tests that a real GPU can run. The one that reads recorded values checks only the reference.
on_gpu="--include-ignored --skip on_the_emulator --skip exhaustive --skip pytorch --skip central_differences $slow"

machine() {
    step nvidia-smi
    step ./nuggets info --device cuda
}

primitives() {
    step env NUGGETS_RECORD="$out/primitives.txt" tests/primitives $on_gpu
}

# Most of the time goes on compiling kernels, so the suites run side by side.
conformance() {
    local suite
    local -A started
    for suite in tests/*; do
        $suite $on_gpu >"${suite#*/}.suite" 2>&1 &
        started[$suite]=$!
    done
    for suite in tests/*; do
        step finish "$suite" "${started[$suite]}"
    done
}

finish() {
    wait "$2"
    local status=$?
    cat "${1#*/}.suite"
    return $status
}

# Every kernel runs in one of these. A refused driver call is no fault: the host asks for parameters until one fails.
sanitize() {
    local tool=(compute-sanitizer "$@" --error-exitcode 1 --print-limit 10 --report-api-errors no)
    export PROPTEST_CASES=${PROPTEST_CASES:-6}
    step "${tool[@]}" tests/training $on_gpu gradients_match
    step "${tool[@]}" tests/routes $on_gpu some_routes repeats_bit_for_bit
    step "${tool[@]}" tests/embeddings $on_gpu _the_reference in_a_crowd
    step "${tool[@]}" tests/rnn $on_gpu every_device
    step "${tool[@]}" tests/dense $on_gpu _the_reference
}

memcheck() { sanitize --tool memcheck; }
racecheck() { sanitize --tool racecheck; }

models() {
    local model device
    step ./nuggets embed words text.txt --out start.bin ${embed/--epochs 5/--epochs 1}
    for model in dlrnn fbrnn; do
        for device in cuda cpu; do
            step ./nuggets train --model $model $train --train corpus/train --dev corpus/dev --vectors start.bin \
                --out $model-$device.safetensors --device $device
        done
        step ./nuggets detect $model-cuda.safetensors corpus/dev --out found.jsonl --device cpu
        step ./nuggets score corpus/dev found.jsonl
    done
}

embeddings() {
    local device
    for device in cuda cpu; do
        step ./nuggets embed words text.txt $embed --out words-$device.bin --device $device
    done
    step ./nuggets embed words text.txt $embed --negatives per-pair --out per-pair-cuda.bin --device cuda
    step ./nuggets embed score words-cuda.bin words-cpu.bin per-pair-cuda.bin --restrict-vocab 30000 \
        --analogies word-tests/questions-words.txt --similarity word-tests/wordsim353.tsv word-tests/simlex999.txt
    head -n 3000 text.txt >part.txt
    for device in cuda cpu; do
        step ./nuggets embed docs part.txt $embed --context mean --out docs.bin --save $device.pvdm --device $device
        step ./nuggets embed docs part.txt $embed --context concatenate --out docs.bin --device $device
    done
    step ./nuggets embed docs part.txt --infer cuda.pvdm --out docs.bin --device cuda
}

timings() {
    local cell dim kernel
    local bench=(timed ./nuggets bench) briefly='--device cuda --seconds 0.3'
    for cell in lstm gru; do
        step "${bench[@]}" rnn --cell $cell $layer --pass train $briefly
        step python3 "$bundle/peers/cudnn.py" --cell $cell $layer --pass train --seconds 0.3 $peer
        step "${bench[@]}" rnn --cell $cell $layer --pass infer $briefly
    done
    for dim in $dims; do
        for kernel in sgns 'sgns --negatives per-pair' pvdm 'pvdm --context concatenate'; do
            step "${bench[@]}" $kernel --dim $dim $chunk $briefly
        done
    done
    for cell in lstm gru; do
        step "${bench[@]}" rnn --cell $cell $layer --pass train --sweep --device cuda --seconds 0.05
    done
}

profile() {
    local ncu=(ncu --clock-control none --section SpeedOfLight --section WarpStateStats --section Occupancy)
    step "${ncu[@]}" --profile-from-start off ./nuggets bench rnn --cell lstm $layer --pass train --device cuda --once
    step timed "${ncu[@]}" --kernel-name train --launch-count 1 \
        ./nuggets bench sgns --dim ${dims% *} $chunk --device cuda --seconds 0
}

"$1"
((failures == 0))
