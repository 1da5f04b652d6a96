"""Runs the papers' settings on a copy of ACE 2005 or Rich ERE 2015, and prints our scores beside theirs."""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

SPLITS = ("train", "dev", "test")
ACE_SPLIT_SIZES = [529, 30, 40]

# Precision, recall and F1 on the test set, from table 4 of the DLRNN paper and tables 2 and 3 of the FBRNN paper.
PUBLISHED = {
    "ace": {"dlrnn": (77.2, 64.9, 70.5), "fbrnn": (66.8, 68.0, 67.4)},
    "ere": {"fbrnn": (71.58, 48.19, 57.61)},
}
TITLES = {"ace": "ACE 2005", "ere": "Rich ERE 2015"}
METRICS = {"ace": "exact", "ere": "kbp"}


@dataclass(frozen=True)
class Nuggets:
    binary: Path

    def run(self, *arguments: str | Path) -> str:
        """A command's standard output. Its progress and errors go to the terminal."""
        done = subprocess.run([self.binary, *arguments], stdout=subprocess.PIPE, encoding="utf-8", check=False)
        if done.returncode:
            sys.exit(done.returncode)
        return done.stdout

    def ids(self, corpus: str | Path) -> list[str]:
        return [json.loads(line)["id"] for line in self.run("convert", corpus).split("\n") if line]


def ace_splits(corpus: Path, lists: Path) -> list[str]:
    def named(split: str) -> Path:
        found = [path for path in lists.glob(f"*{split}*") if path.is_file()]
        if len(found) != 1:
            sys.exit(f"error: {lists} should hold one list of ids with {split} in its name, not {len(found)}")
        return found[0]

    return [f"{corpus}@{named(split)}" for split in SPLITS]


def ere_splits(nuggets: Nuggets, training: Path, evaluation: Path, scratch: Path) -> list[str]:
    """The paper does not say which training documents it set aside. We take every tenth, in the order of ids."""
    ids = sorted(nuggets.ids(training))
    dev = ids[::10]
    for name, chosen in (("train", sorted(set(ids) - set(dev))), ("dev", dev)):
        (scratch / name).write_text("\n".join(chosen), encoding="utf-8")
    return [f"{training}@{scratch / 'train'}", f"{training}@{scratch / 'dev'}", str(evaluation)]


def reproduce(nuggets: Nuggets, options: argparse.Namespace, model: str, splits: list[str]) -> list[float]:
    """Trains one model, and gives its precision, recall and F1 on the test set."""
    (train, dev, test), name = splits, options.out / f"{options.corpus}-{model}"
    checkpoint, found = name.with_suffix(".safetensors"), name.with_suffix(".tbf")
    data = ["--train", train, "--dev", dev, "--test", test, "--vectors", options.vectors]
    if model == "fbrnn" and options.paraphrases:
        data += ["--paraphrases", options.paraphrases]
    nuggets.run("train", "--model", model, "--paper", *data, "--out", checkpoint, *options.flags)
    nuggets.run("detect", checkpoint, test, "--out", found)
    report = json.loads(nuggets.run("score", test, found, "--metric", METRICS[options.corpus], "--json"))
    return [100 * report["classification"][measure] for measure in ("precision", "recall", "f1")]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags go to `nuggets train`.", allow_abbrev=False
    )
    parser.add_argument("--nuggets", type=Path, required=True, metavar="BINARY")
    parser.add_argument("--vectors", type=Path, required=True, metavar="FILE")
    parser.add_argument("--out", type=Path, default=Path("target/papers"), metavar="FOLDER", help="keeps the models")
    parser.add_argument("corpus", choices=PUBLISHED)
    parser.add_argument("folders", nargs=2, type=Path, metavar="FOLDER", help="corpus and splits, or training and test")
    parser.add_argument("--paraphrases", type=Path, metavar="FILE", help="for FBRNN's candidates")
    options, flags = parser.parse_known_args()
    options.flags = flags
    options.out.mkdir(parents=True, exist_ok=True)
    nuggets, (first, second) = Nuggets(options.nuggets), options.folders

    with tempfile.TemporaryDirectory() as scratch:
        is_ace = options.corpus == "ace"
        splits = ace_splits(first, second) if is_ace else ere_splits(nuggets, first, second, Path(scratch))
        sizes = [len(nuggets.ids(split)) for split in splits]
        ours = {model: reproduce(nuggets, options, model, splits) for model in PUBLISHED[options.corpus]}

    print(f"\n{TITLES[options.corpus]}: {' / '.join(map(str, sizes))} documents, {METRICS[options.corpus]} metric")
    if is_ace and sizes != ACE_SPLIT_SIZES:
        print(f"The papers' split has {' / '.join(map(str, ACE_SPLIT_SIZES))}, so the scores are not comparable.")
    print(
        "\n| Model | Precision | Recall | F1 | Paper's precision | Paper's recall | Paper's F1 |\n" + "|---" * 7 + "|"
    )
    for model, published in PUBLISHED[options.corpus].items():
        print(f"| {model.upper()} | {' | '.join(f'{score:.1f}' for score in (*ours[model], *published))} |")


if __name__ == "__main__":
    main()
