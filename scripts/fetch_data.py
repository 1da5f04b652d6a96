"""Fetches the public corpora at pinned commits and splits them as docs/data.md describes. Needs only `git`."""

import argparse
import gzip
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

SPLITS = ("train", "dev", "test")

WIKIPEDIA_TOKENS = 17_000_000
WIKIPEDIA_SHA256 = "e8315bb41d61b6d378c7ca5d416458c2499342b4cc0ab5cd60c3e6279782ea69"
SHORTEST_ARTICLE = 30
LONGEST_LINE = 2_000


class FetchError(Exception):
    pass


@dataclass(frozen=True)
class Source:
    repository: str
    commit: str
    folder: str = ""


CASIE = Source("Ebiquity/CASIE", "2c8beef56d48e8de6599891c6a5e0e5f0d82e20c", "data/annotation")
CASIE_SPLITS = Source("ej0cl6/TextEE", "25d5dcacdd748ed7bdbbdffbde0f628adc6704ba", "data/preprocessing/casie/split1")
LITBANK = Source("dbamman/litbank", "3e50db0ffc033d7ccbb94f4d88f6b99210328ed8", "events/tsv")
LITBANK_SPLITS = Source("dbamman/ACL2019-literary-events", "6629d35902226af7c7c0cea8972007232d06e392", "data")
CANCER_GENETICS = Source(
    "openbiocorpora/bionlp-st-2013-cg", "b4a603dee25bd6ac5636017c2be41fd2edc52a3e", "original-data"
)
WIKIPEDIA = Source("JohanMadsen/02807_Project", "acb54d6bfce26289b151b0b1a91ed74acbaf6774")


@dataclass(frozen=True)
class Upstream:
    base_url: str
    scratch: Path

    def checkout(self, source: Source) -> Path:
        """Downloads only the source's folder at its commit, and returns that folder."""
        clone = self.scratch / source.repository
        clone.mkdir(parents=True)
        url = f"{self.base_url.rstrip('/')}/{source.repository}"

        def git(*arguments: str) -> None:
            # Labels are character offsets, which converted line endings would shift.
            command = ["git", "-C", str(clone), "-c", "core.autocrlf=false", "-c", "core.eol=lf", *arguments]
            environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}
            finished = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
            if finished.returncode:
                raise FetchError(f"git {arguments[0]} failed for {url} at {source.commit}:\n{finished.stderr.strip()}")

        git("init")
        git("remote", "add", "origin", url)
        if source.folder:
            git("sparse-checkout", "set", "--cone", source.folder)
        git("fetch", "--depth=1", "--filter=blob:none", "origin", source.commit)
        git("checkout", source.commit)
        return clone / source.folder


def copy_splits(out: Path, splits: list[list[Path]], sizes: list[int], suffixes: list[str]) -> None:
    """Copies each document's files, one for each suffix, into the folder of its split."""
    for name, documents, size in zip(SPLITS, splits, sizes, strict=True):
        if len(documents) != size:
            raise FetchError(f"the {name} split has {len(documents)} documents, not {size}")
        (out / name).mkdir()
        for document in documents:
            for suffix in suffixes:
                shutil.copy(document.with_suffix(suffix), out / name)


def listed_splits(documents: Path, lists: Path, suffix: str) -> list[list[Path]]:
    return [[documents / name for name in (lists / f"{split}{suffix}").read_text("utf-8").split()] for split in SPLITS]


def casie(upstream: Upstream, out: Path) -> None:
    splits = listed_splits(upstream.checkout(CASIE), upstream.checkout(CASIE_SPLITS), ".txt")
    copy_splits(out, splits, [701, 149, 149], [".json"])


def litbank(upstream: Upstream, out: Path) -> None:
    splits = listed_splits(upstream.checkout(LITBANK), upstream.checkout(LITBANK_SPLITS), ".ids")
    copy_splits(out, splits, [60, 10, 30], [".tsv"])


def cancer_genetics(upstream: Upstream, out: Path) -> None:
    """The official test labels are withheld, so `devel` is the test split and `train` gives up a tenth for `dev`."""
    official = upstream.checkout(CANCER_GENETICS)
    training, devel = (sorted((official / part).glob("PMID-*.a2")) for part in ("train", "devel"))
    dev = training[::10]
    train = [document for document in training if document not in dev]
    copy_splits(out, [train, dev, devel], [270, 30, 100], [".txt", ".a1", ".a2"])


def wikipedia_lines(extract: Path) -> Iterator[str]:
    """Whole articles of WikiExtractor's files (AA/wiki_00, AA/wiki_01, ...), until there are enough tokens."""
    total = 0
    for path in sorted(extract.rglob("wiki_[0-9][0-9]")):
        for article in re.findall(r"<doc [^\n]*\n(.*?)</doc>", path.read_text("utf-8"), re.DOTALL):
            tokens = re.findall(r"[a-z0-9]+(?:'[a-z]+)?", article.lower())
            if len(tokens) < SHORTEST_ARTICLE:
                continue
            for first in range(0, len(tokens), LONGEST_LINE):
                yield " ".join(tokens[first : first + LONGEST_LINE]) + "\n"
            total += len(tokens)
            if total >= WIKIPEDIA_TOKENS:
                return
    raise FetchError(f"the extract has only {total:,} tokens, not {WIKIPEDIA_TOKENS:,}")


def wikipedia(upstream: Upstream, out: Path) -> None:
    text = "".join(wikipedia_lines(upstream.checkout(WIKIPEDIA))).encode()
    if hashlib.sha256(text).hexdigest() != WIKIPEDIA_SHA256:
        print("wikipedia: warning: usable, but not the exact text behind the documented figures", file=sys.stderr)
    (out / "wiki17m.txt.gz").write_bytes(gzip.compress(text, compresslevel=6, mtime=0))


CORPORA: dict[str, Callable[[Upstream, Path], None]] = {
    "casie": casie,
    "litbank": litbank,
    "cancer-genetics": cancer_genetics,
    "wikipedia": wikipedia,
}


def fetch(name: str, base_url: str, data: Path) -> None:
    """Builds the corpus beside its destination and renames it into place, so that it appears whole or not at all."""
    data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{name}-", dir=data) as scratch:
        staged = Path(scratch, "staged")
        staged.mkdir()
        CORPORA[name](Upstream(base_url, Path(scratch)), staged)
        staged.rename(data / name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", metavar="CORPUS", help=f"any of {', '.join(CORPORA)} (default: all)")
    parser.add_argument("--out", type=Path, default=Path(__file__).resolve().parents[1] / "data", metavar="FOLDER")
    parser.add_argument("--mirror", default="https://github.com", metavar="URL", help="holds OWNER/REPOSITORY")
    options = parser.parse_args()
    if unknown := [name for name in options.corpora if name not in CORPORA]:
        parser.error(f"unknown corpus {unknown[0]}: choose from {', '.join(CORPORA)}")
    if not shutil.which("git"):
        parser.error("git is not installed")

    status = 0
    for name in options.corpora or CORPORA:
        if (options.out / name).exists():
            print(f"{name}: already in {options.out / name}", file=sys.stderr)
            continue
        print(f"{name}: fetching into {options.out / name}", file=sys.stderr)
        try:
            fetch(name, options.mirror, options.out)
        except (FetchError, OSError) as error:
            print(f"{name}: error: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
