"""Trains every row of docs/accuracy.md and prints its tables.

Each run's report is kept under `--runs`, so an interrupted sweep carries on where it stopped. Empty that folder after
changing the code. A run takes one thread, which makes its result the same however many run at once.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

CORPORA = ("casie", "litbank", "cancer-genetics")
SEEDS = (1, 2, 3)
DLRNN = "--model dlrnn --paper"
FBRNN = "--model fbrnn --paper"


@dataclass(frozen=True)
class Table:
    corpora: Sequence[str]
    rows: dict[str, str]
    """The flags of `nuggets train` for each row."""
    seeds: Sequence[int] = SEEDS


TABLES = {
    "models": Table(
        CORPORA,
        {
            "DLRNN, defaults": "--model dlrnn",
            "FBRNN, defaults": "--model fbrnn",
            "DLRNN, `--paper`": DLRNN,
            "FBRNN, `--paper`": FBRNN,
        },
    ),
    "dlrnn": Table(
        ["casie"],
        {
            "no document vector": f"{DLRNN} --document-vector none",
            "top TF-IDF word": f"{DLRNN} --document-vector tfidf",
            "average word vector": f"{DLRNN} --document-vector average",
            "LDA topics": f"{DLRNN} --document-vector lda",
            "PV-DM, averaged context": DLRNN,
            "PV-DM, concatenated context": f"{DLRNN} --document-vector pvdm-concatenated",
            "PV-DM, plain labels": f"{DLRNN} --tagging plain",
        },
    ),
    "fbrnn": Table(
        ["casie"],
        {
            "GRU with branch embeddings": FBRNN,
            "GRU without": f"{FBRNN} --branch-dim 0",
            "LSTM with branch embeddings": f"{FBRNN} --cell lstm",
            "LSTM without": f"{FBRNN} --cell lstm --branch-dim 0",
        },
    ),
    "additions": Table(
        CORPORA,
        {
            "defaults": "--model dlrnn",
            "no averaging": "--model dlrnn --averaging false",
            "valid sequences, threshold 0.5": "--model dlrnn --threshold 0.5",
            "likeliest tags, no threshold": "--model dlrnn --decoding argmax",
            "no word dropout": "--model dlrnn --word-dropout 0",
            "no spelling": "--model dlrnn --spelling-dim 0",
        },
        seeds=[1],
    ),
    "precision": Table(["cancer-genetics"], {"bf16": DLRNN, "f32": f"{DLRNN} --precision f32"}),
}


@dataclass(frozen=True)
class Run:
    corpus: str
    flags: str
    seed: int

    def report(self, options: argparse.Namespace) -> Any:
        """What `nuggets train --json` prints, from an earlier sweep if there was one."""
        name = "_".join([self.corpus, *self.flags.replace("--", "").split(), str(self.seed)])
        path: Path = options.runs / f"{name}.json"
        if not path.exists():
            command = [options.nuggets, "train", *self.flags.split(), "--seed", str(self.seed), "--threads", "1"]
            command += ["--vectors", options.vectors, "--out", os.devnull, "--json"]
            for split in ("train", "dev", "test"):
                command += [f"--{split}", options.data / self.corpus / split]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{name} failed:\n{done.stderr}")
            path.with_suffix(".part").write_text(done.stdout)
            path.with_suffix(".part").replace(path)
            print(f"finished {name}", file=sys.stderr)
        return json.loads(path.read_text())


def summary(reports: Sequence[Any], split: str) -> str:
    """The mean F1, and its standard deviation if there are several runs."""
    scores = [100 * report[split]["classification"]["f1"] for report in reports]
    return f"{statistics.mean(scores):.1f}" + (f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--nuggets", type=Path, required=True, metavar="BINARY")
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--vectors", type=Path, required=True, metavar="FILE")
    parser.add_argument("--runs", type=Path, default=Path("target/experiments"), metavar="FOLDER")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N")
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)

    tables = [TABLES[name] for name in options.tables]
    keys = (key for table in tables for key in product(table.corpora, table.rows.values(), table.seeds))
    runs = list(dict.fromkeys(Run(*key) for key in keys))
    with ThreadPoolExecutor(options.jobs) as pool:
        reports = dict(zip(runs, pool.map(lambda run: run.report(options), runs), strict=True))

    for table in tables:
        print(f"\n| F1, development / test | {' | '.join(table.corpora)} |\n|---|{'---|' * len(table.corpora)}")
        for label, flags in table.rows.items():
            cells = ([reports[Run(corpus, flags, seed)] for seed in table.seeds] for corpus in table.corpora)
            row = (f"{summary(cell, 'dev')} / {summary(cell, 'test')}" for cell in cells)
            print(f"| {label} | {' | '.join(row)} |")


if __name__ == "__main__":
    main()
