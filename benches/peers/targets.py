"""The speed and memory that the project aims for, each with what was measured."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from statistics import geometric_mean

from models import DETECTION, DETECTION_MEMORY, START_UP, TRAINING_MEMORY
from results import ONNX_RUNTIME, Layer, Part, Timing

LARGE_HIDDEN = 256
PASS_NAMES = {"train": "training", "infer": "inference"}
SHARE_OF_PEAK = {"f32": 0.8, "bf16": 0.7}
TIMES, PERCENT, MILLISECONDS = "{:.2f}x", "{:.1%}", "{:.1f} ms"


@dataclass(frozen=True)
class Target:
    case: str
    precision: str
    goal: float
    measured: float
    evidence: str = ""
    unit: str = TIMES
    is_ceiling: bool = False

    @property
    def is_met(self) -> bool:
        return self.measured <= self.goal if self.is_ceiling else self.measured >= self.goal


def rounded(value: float) -> str:
    """To three significant digits, with no exponent."""
    return f"{float(f'{value:.3g}'):,g}"


def speed_up(name: str, layer: Layer, precision: str, goal: float, counts: Callable[[Timing], bool]) -> Target:
    ours, rival = layer.ours[precision], layer.fastest(counts)
    evidence = f"{rounded(ours.ms)} ms against {rounded(rival.ms)} ({rival})"
    return Target(name, precision, goal, rival.ms / ours.ms, evidence)


def layer_targets(layer: Layer, precision: str, peak_gflops: float) -> Iterator[Target]:
    case, trains = layer.case, layer.case.purpose == "train"
    name = f"{case.cell.upper()} {PASS_NAMES[case.purpose]}"
    peers = [peer for peer in layer.peers if peer.precision == precision]
    if case.batch == 1:
        if any(peer.program == ONNX_RUNTIME for peer in layer.peers):
            name, goal = f"{name}, one sentence, against ONNX Runtime f32", 1.5 if precision == "f32" else 3
            yield speed_up(name, layer, precision, goal, lambda peer: peer.program == ONNX_RUNTIME)
        return

    name += ", equal lengths" if case.length else ", real lengths"
    if not case.length:
        whole, split = ([peer for peer in peers if peer.is_split == is_split] for is_split in (False, True))
        yield speed_up(f"{name}, against a whole batch", layer, precision, 4 if trains else 2.5, whole.__contains__)
        if split:
            yield speed_up(f"{name}, against a split batch", layer, precision, 2, split.__contains__)
    elif trains:
        yield speed_up(name, layer, precision, 1.4 if case.cell == "lstm" else 2, peers.__contains__)
    gflops = layer.gflops(layer.ours[precision])
    evidence = f"{gflops:,.0f} of {peak_gflops:,.0f} GFLOP/s"
    yield Target(f"{name}, share of peak", precision, SHARE_OF_PEAK[precision], gflops / peak_gflops, evidence, PERCENT)


def paper_targets(part: Part) -> Iterator[Target]:
    for layer, precision in product(part.layers, part.precisions):
        yield from layer_targets(layer, precision, part.peak_gflops[precision])


def grid_targets(part: Part) -> Iterator[Target]:
    large = [layer for layer in part.layers if layer.case.hidden >= LARGE_HIDDEN]
    for precision in part.precisions:
        for name, layers, goal in ("all cases", part.layers, 2.5), (f"hidden {LARGE_HIDDEN} and up", large, 2):
            if layers:
                mean = geometric_mean(layer.speed_up(precision) for layer in layers)
                yield Target(f"Geometric mean, {name}", precision, goal, mean, f"{len(layers)} cases")
        worst = min(part.layers, key=lambda layer: layer.speed_up(precision))
        yield Target("Worst case", precision, 1, worst.speed_up(precision), str(worst.case))


def model_targets(part: Part) -> Iterator[Target]:
    for cost in part.costs:
        quantity, _, unit = cost.quantity.rpartition(", ")
        name, evidence = f"{cost.model.upper()}, {quantity}", f"{cost.ours:,.0f} {unit} against {cost.pytorch:,.0f}"
        if cost.quantity == DETECTION:
            yield Target(name, cost.precision, 4, cost.pytorch / cost.ours, evidence)
        elif cost.quantity == START_UP:
            yield Target(name, cost.precision, 50, cost.ours, evidence, MILLISECONDS, is_ceiling=True)
        elif cost.quantity in (TRAINING_MEMORY, DETECTION_MEMORY):
            yield Target(name, cost.precision, 0.25, cost.ours / cost.pytorch, evidence, PERCENT, is_ceiling=True)


def epoch_targets(part: Part) -> Iterator[Target]:
    for epoch in part.epochs:
        ours, theirs = epoch["nuggets"], epoch["pytorch"]
        our_rate, their_rate = (side["tokens_per_second"]["median"] for side in (ours, theirs))
        evidence = f"{our_rate:,.0f} tokens/s against {their_rate:,.0f} (PyTorch in {theirs['precision']})"
        goal = 3 if epoch["model"] == "dlrnn" else 5
        yield Target(f"{epoch['model'].upper()}, a training epoch", ours["precision"], goal, epoch["ratio"], evidence)


TARGETS = {"targets": paper_targets, "grid": grid_targets, "models": model_targets, "epochs": epoch_targets}
