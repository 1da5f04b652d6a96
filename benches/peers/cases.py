"""The shapes of bidirectional layer that the suite times."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

GATES = {"lstm": 4, "gru": 3}
PASSES = ("train", "infer")
DIRECTIONS = 2

PAPER_SIZE = 300
PAPER_BATCH = 100
PAPER_LENGTH = 25

GRID_INPUT = 128
GRID_HIDDEN = (32, 101, 321, 1024)
GRID_BATCH = (1, 16, 512)
GRID_LENGTH = (5, 50, 1000, None)
FRESH_CASES = 12


@dataclass(frozen=True)
class Case:
    cell: str
    purpose: str
    input: int
    hidden: int
    batch: int
    length: int | None
    """Of every sequence, or `None` for lengths drawn from real text."""
    fresh_seed: int | None = None
    """Set on a case that was drawn for one run. It also picks the sentences."""

    def __str__(self) -> str:
        return (
            f"{self.cell.upper()} {self.purpose}, input {self.input}, hidden {self.hidden}, "
            f"batch {self.batch}, length {self.length or 'real'}"
        )

    def lengths(self, corpus: Sequence[int]) -> list[int]:
        if self.length:
            return [self.length] * self.batch
        return random.Random(self.fresh_seed or 0).choices(corpus, k=self.batch)

    @property
    def weights(self) -> int:
        return DIRECTIONS * GATES[self.cell] * self.hidden * (self.input + self.hidden)

    def gflop(self, tokens: int) -> float:
        """The useful work, counted as `nuggets bench rnn` counts it."""
        return tokens * self.weights * (6 if self.purpose == "train" else 2) / 1e9


def paper_case(cell: str, purpose: str, length: int | None, batch: int = PAPER_BATCH) -> Case:
    return Case(cell, purpose, PAPER_SIZE, PAPER_SIZE, batch, length)


def target_cases() -> list[Case]:
    batches = [paper_case(*choice) for choice in product(GATES, PASSES, (None, PAPER_LENGTH))]
    return batches + [paper_case(cell, "infer", PAPER_LENGTH, batch=1) for cell in GATES]


def fresh_cases(seed: int) -> Iterator[Case]:
    """Endless, with each size log-uniform over the grid's range."""
    chance = random.Random(seed)

    def within(sizes: Sequence[int | None]) -> int:
        logarithms = [math.log(size) for size in sizes if size]
        return round(math.exp(chance.uniform(min(logarithms), max(logarithms))))

    while True:
        cell, purpose = chance.choice(list(GATES)), chance.choice(PASSES)
        length = chance.choice([within(GRID_LENGTH), None])
        yield Case(cell, purpose, within(GRID_HIDDEN), within(GRID_HIDDEN), within(GRID_BATCH), length, seed)


def grid_cases(corpus: Sequence[int], max_gflop: float, seed: int) -> list[Case]:
    """The cross-product and the fresh shapes, shuffled so that a run that ends early is still a fair sample."""

    def is_affordable(case: Case) -> bool:
        return case.gflop(sum(case.lengths(corpus))) <= max_gflop

    fixed = (Case(*choice) for choice in product(GATES, PASSES, [GRID_INPUT], GRID_HIDDEN, GRID_BATCH, GRID_LENGTH))
    cases = [*filter(is_affordable, fixed), *islice(filter(is_affordable, fresh_cases(seed)), FRESH_CASES)]
    random.Random(0).shuffle(cases)
    return cases
