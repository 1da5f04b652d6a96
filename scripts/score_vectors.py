"""Scores word2vec binary files on analogies and word similarity, as gensim's evaluators do, with NumPy alone."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ANALOGY_WORDS = 30_000
BATCH = 1024


@dataclass
class Vectors:
    """Rows of length 1, the most frequent word first."""

    ids: dict[str, int]
    rows: NDArray[np.float32]


def read(path: Path) -> Vectors:
    """Reads a word2vec binary file."""
    header, body = path.read_bytes().split(b"\n", 1)
    count, dim = map(int, header.split())
    ids, rows, start = {}, np.empty((count, dim), np.float32), 0
    for row in range(count):
        space = body.index(b" ", start)
        ids[body[start:space].decode().strip()] = row
        rows[row] = np.frombuffer(body, "<f4", dim, space + 1)
        start = space + 1 + 4 * dim
    return Vectors(ids, rows / np.linalg.norm(rows, axis=1, keepdims=True))


def records(path: Path) -> list[list[str]]:
    """Returns the lower-cased fields of each line that is neither a comment nor a heading."""
    return [line.split() for line in path.read_text().lower().splitlines() if line and line[0] not in "#:"]


def analogies(vectors: Vectors, path: Path) -> float:
    """Returns the share of right answers, over the questions that have only frequent words."""
    rows, right = vectors.rows[:ANALOGY_WORDS], 0
    questions = np.array([[vectors.ids.get(word, len(rows)) for word in question] for question in records(path)])
    questions = questions[questions.max(axis=1) < len(rows)]
    for start in range(0, len(questions), BATCH):
        batch = questions[start : start + BATCH]
        likeness = (rows[batch[:, 1]] - rows[batch[:, 0]] + rows[batch[:, 2]]) @ rows.T
        np.put_along_axis(likeness, batch[:, :3], -np.inf, axis=1)
        right += int((likeness.argmax(axis=1) == batch[:, 3]).sum())
    return right / len(questions) if len(questions) else float("nan")


def ranks(values: list[float]) -> NDArray[np.float64]:
    """Returns the rank of each value. Ties share their mean rank."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(sizes) - (sizes - 1) / 2)[group]


def similarity(vectors: Vectors, path: Path) -> float:
    """Returns Spearman's correlation between cosines and ratings, over the pairs of known words."""
    ids, rows = vectors.ids, vectors.rows
    pairs = [(ids[a], ids[b], float(rating)) for a, b, rating in records(path) if a in ids and b in ids]
    cosines, ratings = [float(rows[a] @ rows[b]) for a, b, _ in pairs], [rating for _, _, rating in pairs]
    return float(np.corrcoef(ranks(cosines), ranks(ratings))[0, 1]) if len(pairs) > 1 else float("nan")


def main() -> None:
    """Runs the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", type=Path, help="a folder with questions-words.txt, wordsim353.tsv and simlex999.txt")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    for path in arguments.files:
        vectors = read(path)
        print(
            f"{path.name}: analogies {analogies(vectors, arguments.tests / 'questions-words.txt'):.3f},",
            f"WordSim-353 {similarity(vectors, arguments.tests / 'wordsim353.tsv'):.3f},",
            f"SimLex-999 {similarity(vectors, arguments.tests / 'simlex999.txt'):.3f}",
        )


if __name__ == "__main__":
    main()
