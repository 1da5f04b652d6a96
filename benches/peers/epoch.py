"""Times a training epoch of `nuggets` and of its PyTorch peer side by side, on the same sentences.

A short trial picks the peer's fastest configuration. Then the two take turns, so that both meet the same noise.
Every run trains two epochs and the second counts: the first fills caches and compiles oneDNN's kernels.
"""

import argparse
import json
import math
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from pathlib import Path

from processes import RunError, allocators, peer_environment, run, script

TRIAL_BATCHES = 12


@dataclass(frozen=True)
class Epoch:
    seconds: float
    tokens: int
    precision: str


@dataclass(frozen=True)
class Configuration:
    precision: str
    embedding_adam: str
    allocator: str

    def __str__(self) -> str:
        return f"{self.precision}, {self.embedding_adam} Adam on the embedding, {self.allocator} allocator"


@dataclass(frozen=True)
class Rate:
    """Tokens a second over the rounds."""

    median: float
    min: float
    max: float

    @staticmethod
    def of(tokens: int, epochs: Sequence[Epoch]) -> "Rate":
        rates = [tokens / epoch.seconds for epoch in epochs]
        return Rate(statistics.median(rates), min(rates), max(rates))

    def __str__(self) -> str:
        return f"{self.median:9,.0f} tokens/s ({self.min:,.0f} to {self.max:,.0f})"


def second_epoch(command: Sequence[str], environment: Mapping[str, str] | None = None) -> Epoch:
    report = json.loads(run([*command, "--epochs", "2"], environment).output)
    last = report["epochs"][-1]
    return Epoch(last["seconds"], last["tokens"], report["precision"])


class Peer:
    def __init__(self, model: str, examples: Path, threads: int, cell: str | None) -> None:
        self.command = [*script(model), str(examples), "--threads", str(threads)]
        self.command += ["--cell", cell] if cell else []
        self.allocators = allocators()
        self.environment = peer_environment(threads)

    def epoch(self, configuration: Configuration, *extra: str) -> Epoch:
        flags = ["--precision", configuration.precision, "--embedding-adam", configuration.embedding_adam, *extra]
        return second_epoch(self.command + flags, self.environment | self.allocators[configuration.allocator])

    def fastest_configuration(self) -> Configuration:
        def trial_seconds(configuration: Configuration) -> float:
            try:
                seconds = self.epoch(configuration, "--batches", str(TRIAL_BATCHES)).seconds
            except RunError as error:  # oneDNN has no bf16 LSTM on older CPUs.
                print(f"trial: {error}", file=sys.stderr)
                return math.inf
            print(f"trial: {seconds:.2f} s with {configuration}", file=sys.stderr)
            return seconds

        choices = product(["bf16", "f32"], ["sparse", "dense"], self.allocators)
        return min((Configuration(*choice) for choice in choices), key=trial_seconds)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", choices=["dlrnn", "fbrnn"], required=True)
    parser.add_argument("--nuggets", required=True, metavar="BINARY")
    parser.add_argument("--rounds", type=positive, default=3)
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("train", nargs="+", metavar="ARGUMENT", help="after `--`: arguments for `nuggets train`")
    options = parser.parse_args()

    # The peer must use the cell that `nuggets` is given.
    shared = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    shared.add_argument("--cell")
    options.cell = shared.parse_known_args(options.train)[0].cell if options.model == "fbrnn" else None
    return options


def main() -> None:
    options = parse_options()
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as scratch:
        examples = Path(scratch, "examples.jsonl")
        nuggets = [options.nuggets, "train", "--model", options.model, *options.train]
        nuggets += ["--threads", str(options.threads), "--json", "--out", str(Path(scratch, "model.safetensors"))]
        nuggets += ["--export-examples", str(examples)]
        second_epoch(nuggets)  # For its examples alone: the trial would come between this epoch and the peer's.
        peer = Peer(options.model, examples, options.threads, options.cell)
        configuration = peer.fastest_configuration()
        for number in range(1, options.rounds + 1):
            ours.append(second_epoch(nuggets))
            theirs.append(peer.epoch(configuration))
            print(f"round {number}: {ours[-1].seconds:.2f} s against {theirs[-1].seconds:.2f} s", file=sys.stderr)

    # One count for both, so that the ratio is one of epoch times even where a side skips sentences.
    tokens, precision = ours[0].tokens, ours[0].precision
    our_rate, their_rate = Rate.of(tokens, ours), Rate.of(tokens, theirs)
    ratio = our_rate.median / their_rate.median
    if options.json:
        report = {"model": options.model, "threads": options.threads, "rounds": options.rounds, "tokens": tokens}
        report["nuggets"] = {"precision": precision, "tokens_per_second": asdict(our_rate)}
        report["pytorch"] = {**asdict(configuration), "tokens_per_second": asdict(their_rate)}
        print(json.dumps(report | {"ratio": ratio}))
    else:
        print(f"{options.model}: {tokens:,} tokens an epoch, {options.threads} threads, {options.rounds} rounds")
        print(f"nuggets {our_rate}  {precision}")
        print(f"PyTorch {their_rate}  {configuration}")
        print(f"ratio   {ratio:9.2f}")


if __name__ == "__main__":
    try:
        main()
    except RunError as error:
        sys.exit(str(error))
