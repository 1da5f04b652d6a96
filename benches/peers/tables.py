"""Markdown tables of the results."""

from collections.abc import Callable, Iterable, Sequence
from itertools import product
from statistics import geometric_mean

from cases import Case
from results import Part
from targets import LARGE_HIDDEN, PASS_NAMES, Target, rounded

GROUPS: dict[str, Callable[[Case], bool]] = {
    "All": lambda _: True,
    "LSTM": lambda case: case.cell == "lstm",
    "GRU": lambda case: case.cell == "gru",
    "Training": lambda case: case.purpose == "train",
    "Inference": lambda case: case.purpose == "infer",
    "Equal lengths": lambda case: case.length is not None,
    "Real lengths": lambda case: case.length is None,
    f"Hidden under {LARGE_HIDDEN}": lambda case: case.hidden < LARGE_HIDDEN,
    f"Hidden {LARGE_HIDDEN} and up": lambda case: case.hidden >= LARGE_HIDDEN,
    "Batch 1": lambda case: case.batch == 1,
    "Batch 2 to 63": lambda case: 1 < case.batch < 64,
    "Batch 64 and up": lambda case: case.batch >= 64,
    "Fresh shapes": lambda case: case.fresh_seed is not None,
}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def provenance(part: Part) -> str:
    versions = ", ".join(f"{program} {version}" for program, version in part.versions.items())
    sentences = [f"`{part.command}` on {part.date}: {part.hardware}, {part.threads} threads; {versions}."]
    if len(part.layers) < part.planned_layers:
        sentences.append(f"**The run ended after {len(part.layers)} of {part.planned_layers} cases.**")
    return " ".join([*sentences, part.conditions]).strip()


def target_table(targets: Iterable[Target]) -> str:
    def row(target: Target) -> list[str]:
        goal = ("at most " if target.is_ceiling else "") + target.unit.format(target.goal)
        verdict = "met" if target.is_met else "**missed**"
        return [target.case, target.precision, goal, target.unit.format(target.measured), verdict, target.evidence]

    return table(["Case", "Precision", "Target", "Measured", "Result", "From"], map(row, targets))


def route_table(part: Part) -> str:
    rows = []
    for layer, precision in product(part.layers, part.precisions):
        case = layer.case
        name = f"{case.cell.upper()} {PASS_NAMES[case.purpose]}, batch {case.batch}, length {case.length or 'real'}"
        routes = "; ".join(
            f"{peer} {rounded(peer.ms)}" if peer.rounds_ms else f"{peer} ({rounded(peer.trial_ms)})"
            for peer in layer.peers
            if peer.precision == precision
        )
        rows.append([name, precision, rounded(layer.ours[precision].ms), routes])
    return table(["Case", "Precision", "nuggets, ms", "Each route, ms (in brackets if abandoned)"], rows)


def summary_table(part: Part) -> str:
    def summary(ratios: Sequence[float]) -> str:
        return f"{geometric_mean(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.1f})"

    mixes_precisions = len(part.precisions) > 1
    header = ["Geometric mean (range)", "Cases", *part.precisions]
    rows = []
    for name, belongs in GROUPS.items():
        if layers := [layer for layer in part.layers if belongs(layer.case)]:
            columns = [[layer.speed_up(precision) for layer in layers] for precision in part.precisions]
            if mixes_precisions:
                columns.append([layer.fastest_of_all.ms / layer.ours["bf16"].ms for layer in layers])
            rows.append([name, len(layers), *map(summary, columns)])
    return table(header + ["bf16, against either precision"] * mixes_precisions, rows)


def loss_table(part: Part) -> str:
    """Our bf16 also loses to a faster peer in f32, which is the more exact."""
    rows = []
    for layer, precision in product(part.layers, part.precisions):
        ours, rival = layer.ours[precision], layer.rival(precision) if precision == "f32" else layer.fastest_of_all
        if rival.ms < ours.ms:
            times = [f"{rival.ms / ours.ms:.2f}x", rounded(ours.ms), rounded(rival.ms)]
            rows.append([str(layer.case), precision, *times, f"{rival}, {rival.precision}"])
    header = ["Lost case", "Precision", "Speed-up", "nuggets, ms", "Peer, ms", "Route"]
    return table(header, sorted(rows, key=lambda row: row[2])) if rows else "No case is lost."
