"""The aims for embeddings, each with what was measured, and the tables of their runs."""

from collections.abc import Iterator
from statistics import mean

from embeddings import (
    ANALOGIES,
    INFERENCE,
    ITSELF,
    MODELS,
    ONCE,
    OTHER_HALF,
    PER_PAIR,
    SIMLEX,
    SKIP_GRAM,
    THREE_TIMES,
    TRAINING,
    WORDSIM,
)
from results import GENSIM, NUGGETS, Part, Run
from tables import table, target_table
from targets import Target, rounded

SPEED_UPS = {SKIP_GRAM: 20, PER_PAIR: 7, TRAINING: 6, INFERENCE: 10}
SCALING = 0.85
"""The share of a perfect speed-up that more threads should give."""
SHORTFALLS = {ANALOGIES: 0.01, WORDSIM: 0.02, SIMLEX: 0.02, ITSELF: 0.0, OTHER_HALF: 0.0}
FLAT_MEMORY = 1.05


def summary(part: Part, case: str, program: str, variation: str = "", threads: int | None = None) -> Run | None:
    """The mean time and scores of a case's runs, and their highest peak. gensim has one way to draw negatives."""
    case = SKIP_GRAM if (case, program) == (PER_PAIR, GENSIM) else case
    wanted = case, program, variation, threads or part.threads
    runs = [run for run in part.runs if (run.case, run.program, run.variation, run.threads) == wanted]
    if not runs:
        return None
    scores = {name: mean(run.scores[name] for run in runs) for name in runs[0].scores}
    seconds, peak = mean(run.seconds for run in runs), max(run.peak_megabytes for run in runs)
    return Run(case, program, runs[0].threads, seconds, peak, scores, variation)


def contests(part: Part, varied: bool) -> Iterator[tuple[Run, Run]]:
    """Ours and gensim's, for each case that both have run."""
    for case, variation in dict.fromkeys((run.case, run.variation) for run in part.runs):
        ours, theirs = (summary(part, case, program, variation) for program in (NUGGETS, GENSIM))
        if ours and theirs and bool(variation) == varied:
            yield ours, theirs


def speed_targets(part: Part) -> Iterator[Target]:
    def speed_up(name: str, goal: float, fast: Run, slow: Run) -> Target:
        evidence = f"{rounded(fast.seconds)} s against {rounded(slow.seconds)}"
        return Target(name, "f32", goal, slow.seconds / fast.seconds, evidence)

    for ours, theirs in contests(part, varied=False):
        yield speed_up(ours.case, SPEED_UPS[ours.case], ours, theirs)
    for case in MODELS:
        crew, alone = summary(part, case, NUGGETS), summary(part, case, NUGGETS, threads=1)
        if crew and alone and part.threads > 1:
            yield speed_up(f"{case}, {part.threads} threads against one", SCALING * part.threads, crew, alone)


def quality_targets(part: Part) -> Iterator[Target]:
    for ours, theirs in contests(part, varied=False):
        for name, score in ours.scores.items():
            goal, evidence = theirs.scores[name] - SHORTFALLS[name], f"gensim has {theirs.scores[name]:.3f}"
            yield Target(f"{ours.case}: {name}", "f32", goal, score, evidence, "{:.3f}")


def memory_targets(part: Part) -> Iterator[Target]:
    for ours, theirs in contests(part, varied=False):
        name, peaks = f"{ours.case}: peak memory", (theirs.peak_megabytes, ours.peak_megabytes)
        yield Target(name, "f32", *peaks, "The target is gensim's", "{:.0f} MB", is_ceiling=True)
    once, more = summary(part, ONCE, NUGGETS), summary(part, THREE_TIMES, NUGGETS)
    if once and more:
        evidence = f"{more.peak_megabytes:.0f} MB against {once.peak_megabytes:.0f}"
        growth = more.peak_megabytes / once.peak_megabytes
        yield Target("Peak memory on three times the text", "f32", FLAT_MEMORY, growth, evidence, is_ceiling=True)


def variation_table(part: Part) -> str:
    def row(ours: Run, theirs: Run) -> list[str]:
        measures = (ours.seconds, theirs.seconds), (ours.peak_megabytes, theirs.peak_megabytes)
        cells = [f"{rounded(a)} against {rounded(b)}{', **lost**' if a > b else ''}" for a, b in measures]
        return [ours.case, ours.variation, f"{theirs.seconds / ours.seconds:.1f}x", *cells]

    rows = sorted((row(*contest) for contest in contests(part, varied=True)), key=lambda row: row[0] != SKIP_GRAM)
    return table(["Model", "Change", "Speed-up", "Seconds", "Peak MB"], rows)


def embedding_tables(part: Part) -> list[str]:
    targets = [*speed_targets(part), *quality_targets(part), *memory_targets(part)]
    return [
        target_table(targets),
        "One epoch over a slice of the corpus, with one thing changed:",
        variation_table(part),
    ]
