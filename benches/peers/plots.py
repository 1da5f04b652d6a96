"""Plots of the results."""

from itertools import product
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from cases import DIRECTIONS, GATES, GRID_HIDDEN, PASSES
from embedding_tables import SPEED_UPS, contests
from embeddings import MODELS
from results import NUGGETS, Layer, Part
from targets import PASS_NAMES

BLUE, ORANGE, GREY = "#0072b2", "#e69f00", "#999999"
PRECISION_COLOURS = {"f32": ORANGE, "bf16": BLUE}
BYTES = {"f32": 4, "bf16": 2}
PEER_LABEL = "the fastest peer at that precision"
WIDTH_INCHES = 8
STYLE = {"font.size": 9, "axes.spines.top": False, "axes.spines.right": False, "legend.frameon": False}


def panels(rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH_INCHES, height), dpi=120, layout="constrained")
    return figure, list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)


def legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels))


def headline(part: Part) -> Figure:
    """Useful GFLOP/s at the paper's shape, ours and the fastest peer's."""
    layers = [layer for layer in part.layers if layer.case.batch > 1]
    rows = np.arange(len(layers))
    figure, grid = panels(1, len(part.precisions), 4)
    for axes, precision in zip(grid, part.precisions, strict=True):
        ours = axes.barh(rows - 0.2, [each.gflops(each.ours[precision]) for each in layers], 0.4, color=BLUE)
        peers = axes.barh(rows + 0.2, [each.gflops(each.rival(precision)) for each in layers], 0.4, color=GREY)
        ours.set_label(NUGGETS)
        peers.set_label(PEER_LABEL)
        labels = [f"{layer.speed_up(precision):.1f}x" for layer in layers]
        axes.bar_label(ours, labels, padding=3, weight="bold", bbox={"color": "white", "pad": 0.5})
        axes.axvline(part.peak_gflops[precision], color="black", linestyle=":", linewidth=1, label="measured peak")
        axes.set(title=precision, xlabel="useful GFLOP/s")
    names = [
        f"{case.cell.upper()} {PASS_NAMES[case.purpose]}, {'equal' if case.length else 'real'} lengths"
        for case in (layer.case for layer in layers)
    ]
    grid[0].set_yticks(rows, names)
    grid[0].invert_yaxis()
    case = layers[0].case
    figure.suptitle(f"A bidirectional layer of {case.hidden} units, {case.batch} sentences, {part.threads} threads")
    legend(figure, grid[0])
    return figure


def speed_up(part: Part) -> Figure:
    """Every case of the grid, by hidden size. A marker's area grows with the batch."""
    figure, grid = panels(len(GATES), len(PASSES), 5.5)
    for axes, (cell, purpose) in zip(grid, product(GATES, PASSES), strict=True):
        panel = [layer for layer in part.layers if (layer.case.cell, layer.case.purpose) == (cell, purpose)]
        for precision, (lengths, marker) in product(part.precisions, {"equal": "o", "real": "^"}.items()):
            layers = [layer for layer in panel if (layer.case.length is None) == (lengths == "real")]
            nudge = 1.06 if precision == "bf16" else 1 / 1.06
            axes.scatter(
                [layer.case.hidden * nudge for layer in layers],
                [layer.speed_up(precision) for layer in layers],
                [14 * layer.case.batch**0.3 for layer in layers],
                PRECISION_COLOURS[precision],
                marker=marker,
                alpha=0.7,
                linewidths=0,
                label=f"{precision}, {lengths} lengths",
            )
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set(title=f"{cell.upper()} {PASS_NAMES[purpose]}", xlabel="hidden size", ylabel="speed-up", xscale="log")
        axes.set_xticks(GRID_HIDDEN, map(str, GRID_HIDDEN))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter("{x:g}x")
        axes.grid(axis="y", alpha=0.3)
        axes.label_outer()
    figure.suptitle("Against the fastest peer at the same precision; larger markers are larger batches")
    legend(figure, grid[0])
    return figure


def intensity(layer: Layer, precision: str) -> float:
    """Useful operations for each byte of the weights, inputs and outputs, and in training of their gradients."""
    case = layer.case
    values = case.weights + layer.tokens * (case.input + DIRECTIONS * case.hidden)
    return case.gflop(layer.tokens) * 1e9 / (values * BYTES[precision] * (2 if case.purpose == "train" else 1))


def roofline(part: Part) -> Figure:
    figure, grid = panels(1, len(part.precisions), 3.8)
    for axes, precision in zip(grid, part.precisions, strict=True):
        intensities = [intensity(layer, precision) for layer in part.layers]
        peers = [layer.gflops(layer.rival(precision)) for layer in part.layers]
        ours = [layer.gflops(layer.ours[precision]) for layer in part.layers]
        axes.scatter(intensities, peers, 12, GREY, alpha=0.7, linewidths=0, label=PEER_LABEL)
        axes.scatter(intensities, ours, 12, BLUE, alpha=0.7, linewidths=0, label=NUGGETS)
        span = np.geomspace(min(intensities) / 1.5, max(intensities) * 1.5, 200)
        roof = np.minimum(part.peak_gflops[precision], part.gigabytes_per_second * span)
        axes.plot(span, roof, color="black", linewidth=1, label="memory bandwidth, then peak")
        axes.set(title=precision, xlabel="operations a byte", ylabel="useful GFLOP/s", xscale="log", yscale="log")
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter("{x:,g}")
        axes.label_outer()
    legend(figure, grid[0])
    return figure


def embeddings(part: Part) -> Figure:
    """Speed-ups over gensim: on the whole corpus beside their targets, and below on a slice with one thing changed."""
    figure = Figure((WIDTH_INCHES, 5.8), dpi=120, layout="constrained")
    places = figure.add_gridspec(2, 1, height_ratios=[1, 2])
    top, bottom = figure.add_subfigure(places[0]), figure.add_subfigure(places[1])
    whole, varied = list(contests(part, varied=False)), list(contests(part, varied=True))

    def bars(axes: Axes, speed_ups: dict[str, float], rows: list[str]) -> None:
        drawn = axes.barh([rows.index(name) for name in speed_ups], list(speed_ups.values()), 0.6, color=BLUE)
        axes.bar_label(drawn, fmt="{:.1f}x", padding=3, weight="bold")
        axes.axvline(1, color=GREY, linewidth=1.5, label="gensim")
        axes.margins(x=0.18)
        axes.set_yticks(range(len(rows)), rows)
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.xaxis.set_major_formatter("{x:g}x")

    axes, cases = top.subplots(), [ours.case for ours, _ in whole]
    bars(axes, {ours.case: theirs.seconds / ours.seconds for ours, theirs in whole}, cases)
    axes.scatter(
        [SPEED_UPS[case] for case in cases], np.arange(len(cases)) - 0.4, 30, ORANGE, marker="v", label="target"
    )
    axes.set_title(f"Speed-up over gensim from file to file, {part.threads} threads")
    axes.legend(loc="lower right")
    changes = list(dict.fromkeys(ours.variation for ours, _ in varied))
    for axes, model in zip(bottom.subplots(1, len(MODELS), sharey=True), MODELS, strict=True):
        bars(
            axes,
            {ours.variation: theirs.seconds / ours.seconds for ours, theirs in varied if ours.case == model},
            changes,
        )
        axes.set_title(f"{model}, one epoch of a slice")
    return figure


PLOTS = {
    "targets": {"headline": headline},
    "grid": {"speed-up": speed_up, "roofline": roofline},
    "embeddings": {"embeddings": embeddings},
}


def draw(kind: str, part: Part, folder: Path, suffix: str) -> list[Path]:
    """Saves the plots of one part of the suite."""
    plots = {folder / f"{name}{suffix}.png": plot for name, plot in PLOTS.get(kind, {}).items()}
    with rc_context(STYLE):  # type: ignore[arg-type, unused-ignore]
        for path, plot in plots.items():
            plot(part).savefig(path)
    return list(plots)
