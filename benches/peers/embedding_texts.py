"""The texts that embeddings are timed on, all cut from one corpus. Each is streamed, so that the runner stays small."""

import gzip
import json
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

SENTENCE_WORDS = 12
SHORTEST_INFERRED = 100


class Texts:
    """Each method writes a text into `folder`."""

    def __init__(self, source: Path, folder: Path, words: int) -> None:
        self.source, self.folder, self.words = source, folder, words

    def lines(self, words: int) -> Iterator[list[bytes]]:
        """The first lines, until they hold so many words."""
        with gzip.open(self.source) as lines:
            for line in map(bytes.split, lines):
                if words <= 0:
                    return
                words -= len(line)
                yield line

    def write(self, name: str, lines: Iterable[list[bytes]], ending: bytes = b"\n") -> Path:
        with (self.folder / name).open("wb") as file:
            file.writelines(b" ".join(line) + ending for line in lines)
        return self.folder / name

    def whole(self) -> Path:
        return self.write("whole.txt", self.lines(self.words))

    def start(self, words: int) -> Path:
        return self.write("start.txt", self.lines(words))

    def single_line(self, words: int) -> Path:
        return self.write("single-line.txt", self.lines(words), ending=b" ")

    def sentences(self, words: int) -> Path:
        size = SENTENCE_WORDS
        pieces = (line[start : start + size] for line in self.lines(words) for start in range(0, len(line), size))
        return self.write("sentences.txt", pieces)

    def many_words(self, distinct: int) -> Path:
        """Every second word is made unique."""
        numbers = count()
        lines = (
            [b"%s%d" % (word, next(numbers)) if place % 2 else word for place, word in enumerate(line)]
            for line in self.lines(2 * distinct)
        )
        return self.write("many-words.txt", lines)

    def for_inference(self, documents: int) -> tuple[Path, Path]:
        """The shortest lines that are not tiny, each followed by its two halves; and a JSON list of their numbers."""
        by_length = sorted((len(line), number) for number, line in enumerate(self.lines(self.words)))
        chosen = set([number for length, number in by_length if length >= SHORTEST_INFERRED][: -(-documents // 3)])
        lines = (line for number, line in enumerate(self.lines(self.words)) if number in chosen)
        threes = (each for line in lines for each in (line, line[: len(line) // 2], line[len(line) // 2 :]))
        numbers = self.folder / "inferred.json"
        numbers.write_text(json.dumps(sorted(chosen)))
        return self.write("inferred.txt", threes), numbers
