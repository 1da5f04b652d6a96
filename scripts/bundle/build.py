"""Builds a folder that checks and times everything on a GPU machine that has neither cargo nor a network."""

import argparse
import gzip
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIMIT = 55_000_000
WORD_TESTS = ("questions-words.txt", "wordsim353.tsv", "simlex999.txt")


def build_programs(profile: str, suites: list[str]) -> dict[str, Path]:
    """Builds `nuggets` and the test suites, and returns the place of each in the bundle."""
    command = ["cargo", "build", "-p", "nuggets-tests", "-p", "nuggets", "--bin", "nuggets", f"--profile={profile}"]
    command.append("--message-format=json-render-diagnostics")
    output = subprocess.run([*command, *suites], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
    built = [message for message in map(json.loads, output.splitlines()) if message.get("executable")]
    return {
        ("tests/" if message["profile"]["test"] else "") + message["target"]["name"]: Path(message["executable"])
        for message in built
    }


def pack_programs(programs: dict[str, Path], archive: Path) -> None:
    """Packs the programs without their debug information, which would be most of the bundle."""
    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive, "w:xz", preset=1) as tar:
        for name, path in programs.items():
            stripped = Path(folder) / "program"
            subprocess.run(["strip", "--strip-debug", "-o", stripped, path], check=True)
            tar.add(stripped, name)


def pack_data(corpus: Path, text: Path, word_tests: Path, archive: Path) -> None:
    """Packs the data with bzip2, which makes text a quarter smaller than gzip does."""
    with tarfile.open(archive, "w:bz2", dereference=True) as tar:
        for split in ("train", "dev"):
            tar.add(corpus / split, f"corpus/{split}")
        for name in WORD_TESTS:
            tar.add(word_tests / name, f"word-tests/{name}")
        words = gzip.decompress(text.read_bytes()) if text.suffix == ".gz" else text.read_bytes()
        entry = tarfile.TarInfo("text.txt")
        entry.size = len(words)
        tar.addfile(entry, io.BytesIO(words))


def main() -> None:
    """Runs the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to make; a bundle that is already there is replaced")
    parser.add_argument("--corpus", type=Path, required=True, help="labelled documents, in train/ and dev/")
    parser.add_argument("--text", type=Path, required=True, help="a document a line, for embeddings")
    parser.add_argument("--word-tests", type=Path, required=True, help=f"a folder with {', '.join(WORD_TESTS)}")
    parser.add_argument("--profile", default="release", help="cargo's profile")
    parser.add_argument("--suites", type=str.split, required=True, help="cargo's flags for the tests to take along")
    arguments = parser.parse_args()
    out, corpus, word_tests = arguments.out, arguments.corpus, arguments.word_tests

    needed = [corpus / "train", corpus / "dev", arguments.text, *(word_tests / name for name in WORD_TESTS)]
    if missing := [str(path) for path in needed if not path.exists()]:
        sys.exit(f"missing: {', '.join(missing)}; see docs/cuda.md")
    if out.exists() and any(out.iterdir()) and not (out / "stages.sh").exists():
        sys.exit(f"{out} holds something other than a bundle")
    programs = build_programs(arguments.profile, arguments.suites)

    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    for script in ("bundle/run.sh", "bundle/stages.sh"):
        shutil.copy(ROOT / "scripts" / script, out)
    for folder in ("benches/peers", "kernels"):
        shutil.copytree(ROOT / folder, out / Path(folder).name, ignore=shutil.ignore_patterns("__pycache__"))
    commit = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True).stdout
    (out / "build.txt").write_text(f"commit {commit.strip() or 'unknown'}, profile {arguments.profile}\n")
    pack_programs(programs, out / "programs.tar.xz")
    pack_data(corpus, arguments.text, word_tests, out / "data.tar.bz2")

    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    print(f"{out}: {size / 1e6:.1f} MB")
    if size > LIMIT:
        sys.exit(f"that is over {LIMIT / 1e6:.0f} MB; point the bundle at less text")


if __name__ == "__main__":
    main()
