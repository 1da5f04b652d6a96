"""Gives `nuggets embed` and gensim their turns, each a whole process from file to file, and scores the files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

from embedding_texts import Texts
from processes import peer_environment, run, script
from results import GENSIM, NUGGETS, Run

Flags = Mapping[str, object]

SKIP_GRAM, PER_PAIR = "Skip-gram", "Skip-gram, fresh negatives for each pair"
TRAINING, INFERENCE = "PV-DM training", "PV-DM inference"
ONCE, THREE_TIMES = "The corpus once", "The corpus three times"
ANALOGIES, WORDSIM, SIMLEX = "Analogies", "WordSim-353", "SimLex-999"
ITSELF, OTHER_HALF = "A re-inferred document finds itself", "One half finds the other"

CORPUS = "wikipedia/wiki17m.txt.gz"
CORPUS_WORDS = 17_100_000
SLICE_WORDS = 1_000_000
LARGE_VOCABULARY = 1_000_000
INFERRED_DOCUMENTS = 10_000
ANALOGY_WORDS = 30_000
SETTINGS: Flags = {"window": 5, "negative": 5, "min-count": 5, "epochs": 5}
MODELS: dict[str, tuple[str, Flags]] = {
    SKIP_GRAM: ("words", {**SETTINGS, "dim": 200}),
    TRAINING: ("docs", {**SETTINGS, "dim": 100}),
}
CHANGES = {"dim": [50, 127, 301, 512], "window": [2, 15], "negative": [2, 20]}


class Embeddings:
    """Each public method yields its runs as they end. A `share` below 1 shrinks every text."""

    def __init__(self, binary: str, threads: int, data: Path, scratch: Path, share: float) -> None:
        self.binary, self.threads, self.scratch, self.share = binary, threads, scratch, share
        self.texts = Texts(data / CORPUS, scratch, self.scaled(CORPUS_WORDS))
        self.corpus = self.texts.whole()

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.share))

    def vectors(self, program: str) -> Path:
        return self.scratch / f"{program}.bin"

    def time(
        self, case: str, program: str, command: str, texts: Sequence[Path], flags: Flags, variation: str = ""
    ) -> Run:
        flags = {"threads": self.threads, "out": self.vectors(program), **flags}
        words = [self.binary, "embed"] if program == NUGGETS else script("gensim_peer")
        words += [command, *map(str, texts), *(f"--{name}={value}" for name, value in flags.items())]
        # gensim's workers each call BLAS, which must not start threads of its own.
        finished = run(words, peer_environment(1))
        # Python's imports would be much of a short run.
        seconds = json.loads(finished.output)["seconds"] if variation and program == GENSIM else finished.seconds
        return Run(case, program, int(str(flags["threads"])), seconds, finished.peak_megabytes, variation=variation)

    def scored(self, timed: Run) -> Run:
        tests = Path(str(distribution("gensim").locate_file("gensim/test/test_data")))
        command = [self.binary, "embed", "score", str(self.vectors(timed.program)), "--json"]
        analogies = [f"--analogies={tests / 'questions-words.txt'}", f"--restrict-vocab={ANALOGY_WORDS}"]
        scores = {ANALOGIES: json.loads(run(command + analogies).output)["accuracy"]}
        for name, file in (WORDSIM, "wordsim353.tsv"), (SIMLEX, "simlex999.txt"):
            scores[name] = json.loads(run([*command, f"--similarity={tests / file}"]).output)["spearman"]
        return replace(timed, scores=scores)

    def skip_gram(self) -> Iterator[Run]:
        """Our short run comes before and after gensim's long one."""
        command, flags = MODELS[SKIP_GRAM]
        for program in NUGGETS, GENSIM, NUGGETS:
            yield self.scored(self.time(SKIP_GRAM, program, command, [self.corpus], flags))
        yield self.time(SKIP_GRAM, NUGGETS, command, [self.corpus], {**flags, "threads": 1})
        yield self.scored(self.time(PER_PAIR, NUGGETS, command, [self.corpus], {**flags, "negatives": "per-pair"}))

    def documents(self) -> Iterator[Run]:
        command, flags = MODELS[TRAINING]
        text, numbers = self.texts.for_inference(self.scaled(INFERRED_DOCUMENTS))
        model, trained = self.scratch / "model", self.scratch / "trained.bin"
        for program in NUGGETS, GENSIM, NUGGETS:
            yield self.time(TRAINING, program, command, [self.corpus], {**flags, "save": model, "out": trained})
            timed = self.time(INFERENCE, program, command, [text], {"infer": model, "epochs": 20})
            check = [*script("gensim_peer"), "retrieve", *map(str, (trained, self.vectors(program), numbers))]
            itself, other_half = json.loads(run(check).output)["found"]
            yield replace(timed, scores={ITSELF: itself, OTHER_HALF: other_half})
        yield self.time(TRAINING, NUGGETS, command, [self.corpus], {**flags, "save": model, "threads": 1})

    def growth(self) -> Iterator[Run]:
        """The minimum count grows with the corpus, so the vocabulary stays the same."""
        for case, copies in (ONCE, 1), (THREE_TIMES, 3):
            flags = {**SETTINGS, "epochs": 1, "dim": 50, "min-count": 5 * copies}
            yield self.time(case, NUGGETS, "words", [self.corpus] * copies, flags)

    def variations(self) -> Iterator[Run]:
        """One epoch over a slice of the corpus, with one thing changed."""
        words = self.scaled(SLICE_WORDS)
        start, single_line = self.texts.start(words), self.texts.single_line(words)
        cases: dict[str, tuple[Path, Flags]] = {"no change": (start, {})}
        cases |= {f"{name} {value}": (start, {name: value}) for name, values in CHANGES.items() for value in values}
        cases["short documents"] = self.texts.sentences(words), {}
        cases["a single line"] = single_line, {}
        cases["a million distinct words"] = (
            self.texts.many_words(self.scaled(LARGE_VOCABULARY)),
            {"min-count": 1, "dim": 100},
        )
        for variation, (text, changes) in cases.items():
            for model, (command, flags) in MODELS.items():
                # gensim trains only the first 10,000 words of a document.
                if (model, text) != (TRAINING, single_line):
                    for program in NUGGETS, GENSIM:
                        yield self.time(model, program, command, [text], {**flags, "epochs": 1, **changes}, variation)
