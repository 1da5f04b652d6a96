"""Times `nuggets` beside its peers and writes JSON for `page.py`. docs/benchmarks.md describes the method."""

import argparse
import datetime
import json
import platform
import random
import re
import shlex
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from itertools import chain, product
from pathlib import Path

from cases import Case, grid_cases, target_cases
from embeddings import CORPUS, Embeddings
from epoch import positive
from examples import read_lengths
from layers import Contest, Effort, Nuggets, PeerProcess
from models import MODELS, measure_model
from processes import AVX2_ONLY, RunError, allocators, peer_environment, run, script
from results import GENSIM, NUGGETS, ONNX_RUNTIME, PRECISIONS, PYTORCH, Part

TARGET_EFFORT = Effort(rounds=3, seconds_per_turn=0.2, splits_apart=True)
GRID_EFFORT = Effort(rounds=2, seconds_per_turn=0.04, splits_apart=False)
# No case starts later than this, which leaves the last one time to end within six minutes.
LAYER_SECONDS = 340
EPOCH_ROUNDS = 3


def processor() -> str:
    description = Path("/proc/cpuinfo")
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", description.read_text(), re.M)) if description.exists() else {}
    if "model name" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"


class Suite:
    """Each part is a method that yields its results so far, whenever they have grown."""

    def __init__(self, options: argparse.Namespace, resources: ExitStack) -> None:
        self.options, self.resources = options, resources
        self.deadline = time.monotonic() + LAYER_SECONDS * options.budget
        self.nuggets = Nuggets(options.nuggets, options.threads, options.isa)
        self.corpus: Path = options.data / "casie/train"
        self.scratch = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        self.info = self.nuggets.report("info")
        # Without the instructions, PyTorch emulates bf16 so slowly that a ratio would say nothing.
        self.precisions = options.precision or list(PRECISIONS if self.info["precision"] == "bf16" else ["f32"])

    def new_part(self, peer: str = PYTORCH, package: str = "torch") -> Part:
        hardware = f"{processor()}, {self.info['cores']} cores, {self.info['isa']}"
        versions = {NUGGETS: self.info["version"], peer: version(package)}
        today = datetime.date.today().isoformat()
        return Part(self.options.command, today, hardware, self.options.threads, self.precisions, versions)

    @cached_property
    def sentence_lengths(self) -> list[int]:
        examples = self.scratch / "lengths.jsonl"
        tiny = ["--model", "dlrnn", "--paper", "--hidden", 8, "--word-dim", 8, "--document-vector", "none"]
        files = ["--train", self.corpus, "--out", self.scratch / "tiny.safetensors", "--export-examples", examples]
        self.nuggets.report("train", *tiny, "--epochs", 1, *files)
        return read_lengths(examples)

    @cached_property
    def contest(self) -> tuple[Contest, Part]:
        """The running peers, and a part that holds only what is known of them and of the machine."""
        threads, is_limited = self.options.threads, self.options.isa is not None
        environment = peer_environment(threads) | allocators()["system"] | (AVX2_ONLY if is_limited else {})
        # ONNX Runtime has no setting that limits its instruction set.
        names = [PYTORCH] if is_limited else [PYTORCH, ONNX_RUNTIME]
        peers = [self.resources.enter_context(closing(PeerProcess(name, threads, environment))) for name in names]
        part = self.new_part()
        for peer in peers:
            part.versions |= peer.ask("start")
        part.gigabytes_per_second = peers[0].ask("bandwidth")
        for precision in self.precisions:
            part.peak_gflops[precision] = self.nuggets.report("bench", "gemm", "--precision", precision)["peak_gflops"]
        return Contest(self.nuggets, peers, self.precisions), part

    def time_layers(self, cases: Sequence[Case], effort: Effort) -> Iterator[Part]:
        contest, blank = self.contest
        part = replace(blank, planned_layers=len(cases), layers=[])
        effort = replace(effort, seconds_per_turn=effort.seconds_per_turn * self.options.budget)
        for number, case in enumerate(cases, 1):
            layer = contest.measure(case, case.lengths(self.sentence_lengths), effort)
            part.layers.append(layer)
            ratios = ", ".join(f"{precision} {layer.speed_up(precision):.2f}x" for precision in self.precisions)
            print(f"{number}/{len(cases)} {case}: {ratios}", file=sys.stderr)
            yield part
            if number < len(cases) and time.monotonic() > self.deadline:
                print(f"out of time with {len(cases) - number} cases left; raise --budget", file=sys.stderr)
                return

    def targets(self) -> Iterator[Part]:
        return self.time_layers(target_cases(), TARGET_EFFORT)

    def grid(self) -> Iterator[Part]:
        seed, max_gflop = self.options.seed, self.options.max_gflop
        conditions = f"At most {max_gflop:g} GFLOP a case; fresh shapes from `--seed {seed}`."
        for part in self.time_layers(grid_cases(self.sentence_lengths, max_gflop, seed), GRID_EFFORT):
            yield replace(part, seed=seed, conditions=conditions)

    def models(self) -> Iterator[Part]:
        documents = sorted(self.corpus.iterdir())
        documents = documents[: max(1, round(len(documents) * self.options.budget))]
        part = replace(self.new_part(), conditions=f"The first {len(documents)} training documents of CASIE.")
        for model, precision in product(MODELS, self.precisions):
            for cost in measure_model(self.nuggets, model, precision, documents, self.options.vectors, self.scratch):
                print(
                    f"{model} {precision} {cost.quantity}: {cost.ours:.0f} against {cost.pytorch:.0f}", file=sys.stderr
                )
                part.costs.append(cost)
                yield part

    def epochs(self) -> Iterator[Part]:
        rounds = max(1, round(EPOCH_ROUNDS * self.options.budget))
        part = replace(self.new_part(), conditions="All training documents of CASIE.")
        for model in MODELS:
            command = [*script("epoch"), "--model", model, "--nuggets", self.nuggets.binary, "--rounds", rounds]
            command += ["--threads", self.options.threads, "--json", "--", "--paper", "--train", self.corpus]
            command += ["--vectors", self.options.vectors]
            part.epochs.append(json.loads(run([str(word) for word in command]).output))
            print(f"{model} epoch: {part.epochs[-1]['ratio']:.2f}x", file=sys.stderr)
            yield part

    def embeddings(self) -> Iterator[Part]:
        share = min(1.0, self.options.budget)
        turns = Embeddings(self.nuggets.binary, self.options.threads, self.options.data, self.scratch, share)
        part = replace(self.new_part(GENSIM, "gensim"), precisions=["f32"])
        for each in chain(turns.skip_gram(), turns.documents(), turns.growth(), turns.variations()):
            print(each, file=sys.stderr)
            part.runs.append(each)
            yield part


PARTS = {part.__name__: part for part in (Suite.targets, Suite.grid, Suite.models, Suite.epochs, Suite.embeddings)}
LAYER_PARTS = ["targets", "grid"]


def parse_options() -> argparse.Namespace:
    places = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    places.add_argument("--nuggets", required=True, metavar="BINARY")
    places.add_argument("--data", type=Path, required=True, help="the folder that holds casie/ and wikipedia/")
    places.add_argument("--vectors", type=Path, required=True, help="word vectors, read only by models and epochs")
    places.add_argument("--results", type=Path, required=True, help="the folder for the JSON")
    parser = argparse.ArgumentParser(description=__doc__, parents=[places], allow_abbrev=False)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=LAYER_PARTS, help="default: targets grid")
    parser.add_argument("--budget", type=float, default=1.0, help="multiplies the time spent")
    parser.add_argument("--max-gflop", type=float, default=12.0, help="the most work in one run of a grid case")
    parser.add_argument("--precision", choices=PRECISIONS, nargs="+", help="default: those that the CPU has")
    parser.add_argument("--isa", choices=["avx2"], help="limit both sides")
    parser.add_argument("--threads", type=positive, default=2)
    parser.add_argument("--seed", type=int, default=random.randrange(1, 10**6), help="of the fresh shapes")
    options = parser.parse_args()
    if not (options.budget > 0 and options.max_gflop >= 0.01):
        parser.error("--budget must be positive, and --max-gflop at least 0.01")
    for needed in {CORPUS if name == "embeddings" else "casie/train" for name in options.only}:
        if not (options.data / needed).exists():
            parser.error(f"{options.data} has no {needed}; `just data` fetches it")
    if options.isa and not set(options.only) <= set(LAYER_PARTS):
        parser.error("--isa applies only to targets and grid")
    if {"models", "epochs"} & set(options.only) and not options.vectors.exists():
        parser.error(f"{options.vectors} is missing; `just vectors` makes it")
    # The command is published, and paths mean nothing on another machine.
    options.command = shlex.join(["just", "bench", *places.parse_known_args()[1]])
    return options


def main() -> None:
    options = parse_options()
    # A suspended peer cannot notice that we are gone, so termination must reach the code that ends it.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("terminated"))
    with ExitStack() as resources:
        suite = Suite(options, resources)
        for name in options.only:
            for part in PARTS[name](suite):
                part.save(options.results / (f"{name}-{options.isa}.json" if options.isa else f"{name}.json"))


if __name__ == "__main__":
    try:
        main()
    except RunError as error:
        sys.exit(str(error))
