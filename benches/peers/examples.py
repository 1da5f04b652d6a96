"""Reads what `nuggets train --export-examples` writes, so that a peer trains on the very same sentences."""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, islice, pairwise
from pathlib import Path

SENTENCES_PER_BATCH = 100


@dataclass(frozen=True)
class Sentence:
    document: int
    words: list[int]
    tags: list[int] = field(default_factory=list)
    """DLRNN's class for each word."""
    candidates: list[list[int]] = field(default_factory=list)
    """FBRNN's spans, each as start, exclusive end and class."""


@dataclass(frozen=True)
class Sizes:
    words: int
    documents: int
    classes: int


def read_lengths(path: Path) -> list[int]:
    with path.open(encoding="utf-8") as lines:
        return [len(json.loads(line)["words"]) for line in islice(lines, 1, None)]


def read_batches(path: Path) -> tuple[Sizes, list[list[Sentence]]]:
    """Batches of similar length, in a fixed random order."""
    with path.open(encoding="utf-8") as lines:
        sizes = Sizes(**json.loads(next(lines)))
        sentences = [Sentence(**json.loads(line)) for line in lines]
    # A sentence with nothing to classify has no gradient, so a peer at its best skips it.
    useful = [sentence for sentence in sentences if sentence.tags or sentence.candidates]
    if not useful:
        raise SystemExit(f"{path}: no sentence has tags or candidates")
    useful.sort(key=lambda sentence: -len(sentence.words))
    batches = [useful[first : first + SENTENCES_PER_BATCH] for first in range(0, len(useful), SENTENCES_PER_BATCH)]
    random.Random(0).shuffle(batches)
    return sizes, batches


def token_rows(sentences: Sequence[Sentence]) -> list[range]:
    """Each sentence's rows in a matrix that holds the sentences one after another."""
    bounds = accumulate((len(sentence.words) for sentence in sentences), initial=0)
    return [range(first, end) for first, end in pairwise(bounds)]
