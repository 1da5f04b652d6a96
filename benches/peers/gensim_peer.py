"""gensim from file to file, with the flags of `nuggets embed`, and the checks of both sides' document vectors."""

import argparse
import json
import multiprocessing
import time
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from gensim.models import Doc2Vec, KeyedVectors, Word2Vec
from numpy.typing import NDArray

DOCUMENTS_PER_TASK = 50


def settings(options: argparse.Namespace) -> dict[str, Any]:
    shared = {name: getattr(options, name) for name in ("window", "negative", "min_count", "epochs")}
    return shared | {"corpus_file": str(options.corpus), "vector_size": options.dim, "workers": options.threads}


def words(options: argparse.Namespace) -> None:
    Word2Vec(sg=1, **settings(options)).wv.save_word2vec_format(options.out, binary=True)


@cache
def saved_model(path: str) -> Doc2Vec:
    return Doc2Vec.load(path)


def infer_line(path: str, epochs: int, line: str) -> NDArray[np.float32]:
    return np.asarray(saved_model(path).infer_vector(line.split(), epochs=epochs))


def docs(options: argparse.Namespace) -> None:
    if options.infer:
        # Inference holds Python's lock for much of its time, so it gets processes, which inherit the model.
        vectors = KeyedVectors(saved_model(options.infer).vector_size)
        with multiprocessing.get_context("fork").Pool(options.threads) as pool, options.corpus.open("rb") as lines:
            tasks = ((options.infer, options.epochs, line.decode()) for line in lines)
            rows = pool.starmap(infer_line, tasks, DOCUMENTS_PER_TASK)
        vectors.add_vectors([str(number) for number in range(len(rows))], rows)
    else:
        model = Doc2Vec(dm=1, dm_mean=1, **settings(options))
        vectors = model.dv
        if options.save:
            model.save(options.save)
    vectors.save_word2vec_format(options.out, binary=True)


def unit_rows(path: Path) -> NDArray[np.float32]:
    vectors = KeyedVectors.load_word2vec_format(path, binary=True)
    return np.array([vectors.get_vector(str(number), norm=True) for number in range(len(vectors))])


def retrieve(options: argparse.Namespace) -> dict[str, list[float]]:
    """The inferred vectors come in threes: a line of the corpus, its first half and its second."""
    trained, inferred = unit_rows(options.trained), unit_rows(options.inferred)
    itself = (inferred[0::3] @ trained.T).argmax(axis=1) == json.loads(options.lines.read_text())
    other_half = (inferred[1::3] @ inferred[2::3].T).argmax(axis=1) == np.arange(len(itself))
    return {"found": [itself.mean(), other_half.mean()]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for work in words, docs:
        command = commands.add_parser(work.__name__)
        command.set_defaults(work=work)
        command.add_argument("corpus", type=Path)
        for flag in "--out", "--save", "--infer":
            command.add_argument(flag)
        for flag in "--dim", "--window", "--negative", "--min-count", "--epochs", "--threads":
            command.add_argument(flag, type=int)
    command = commands.add_parser("retrieve")
    command.set_defaults(work=retrieve)
    for name in "trained", "inferred", "lines":
        command.add_argument(name, type=Path)
    options = parser.parse_args()
    start = time.perf_counter()
    report = options.work(options) or {}
    print(json.dumps({"seconds": time.perf_counter() - start} | report))


if __name__ == "__main__":
    main()
