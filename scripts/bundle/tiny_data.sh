#!/usr/bin/env bash
# Makes data of the kinds that the bundle takes, small enough for the emulator: tiny_data.sh FOLDER
set -euo pipefail

sample=$(dirname "$(realpath "$0")")/../../crates/nuggets/examples/sample
mkdir -p "$1"/{corpus/{train,dev},word-tests} && cd "$1"
head -n 2 "$sample/train.jsonl" >corpus/train/news.jsonl
head -n 1 "$sample/dev.jsonl" >corpus/dev/news.jsonl
for _ in {1..20}; do echo 'the king is a man and the queen is a woman'; done >text.txt
printf ': family\nman woman king queen\n' >word-tests/questions-words.txt
printf 'king\tqueen\t8\nman\twoman\t7\nking\tand\t1\n' | tee word-tests/simlex999.txt >word-tests/wordsim353.tsv
