"""Lays the bundled sample out as the ACE 2005 and Rich ERE releases are, and runs the papers' recipes on it."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from papers import SPLITS

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "crates/nuggets/examples/sample"
# The sample is too small for the papers' sizes.
FLAGS = ["--hidden", "24", "--batch", "16", "--learning-rate", "0.01", "--epochs", "25", "--threads", "1"]
LEAST_F1 = 60


def documents(split: str) -> list[Any]:
    return [json.loads(line) for line in (SAMPLE / f"{split}.jsonl").read_text("utf-8").splitlines()]


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def write_ace(corpus: Path, lists: Path) -> None:
    for split in SPLITS:
        names = {f"NEWS_{document['id']}.01": document for document in documents(split)}
        put(lists / f"{split}.txt", "\n".join(names))
        for name, document in names.items():
            shift = len(f"\n{name}\n\n")
            events = "".join(
                f'<event TYPE="Sample" SUBTYPE="{event["type"]}"><event_mention><anchor>'
                f'<charseq START="{shift + event["start"]}" END="{shift + event["end"] - 1}">{escape(event["text"])}'
                "</charseq></anchor></event_mention></event>\n"
                for event in document["events"]
            )
            for annotation_pass, labels in (("fp1", ""), ("timex2norm", events)):
                folder = corpus / "nw" / annotation_pass
                put(folder / f"{name}.sgm", f"<DOC>\n<DOCID>{name}</DOCID>\n<TEXT>\n{document['text']}\n</TEXT></DOC>")
                put(folder / f"{name}.apf.xml", f"<source_file><document>\n{labels}</document></source_file>")


def write_ere(release: Path, *splits: str) -> None:
    for document in (document for split in splits for document in documents(split)):
        start = f'<DOC id="{document["id"]}">\n<TEXT>\n'
        hoppers = "".join(
            f'<hopper><event_mention type="sample" subtype="{event["type"].lower()}">'
            f'<trigger offset="{len(start) + event["start"]}" length="{event["end"] - event["start"]}">'
            f"{escape(event['text'])}</trigger></event_mention></hopper>\n"
            for event in document["events"]
        )
        put(release / f"source/{document['id']}.txt", f"{start}{document['text']}\n</TEXT>\n</DOC>\n")
        put(
            release / f"hopper/{document['id']}.event_hoppers.xml", f"<deft_ere><hoppers>{hoppers}</hoppers></deft_ere>"
        )


def check(output: str, heading: str, published: dict[str, str]) -> None:
    """Each model must have learnt the sample, and stand beside its published F1."""
    rows = [line.strip("| ").split(" | ") for line in output.splitlines() if "RNN" in line]
    is_right = heading in output and {row[0]: row[6] for row in rows} == published
    if not is_right or any(float(row[3]) < LEAST_F1 for row in rows):
        sys.exit(f"expected {heading}, {published} and our F1 above {LEAST_F1}:\n{output}")
    print(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--just", required=True, metavar="BINARY")
    parser.add_argument("--nuggets", type=Path, required=True, metavar="BINARY")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory(suffix=" papers") as name:
        scratch = Path(name)

        def run(*command: str | Path) -> str:
            done = subprocess.run(command, cwd=scratch, capture_output=True, encoding="utf-8", check=False)
            if done.returncode:
                sys.exit(done.stderr)
            return done.stdout

        nuggets = options.nuggets.resolve()
        embed = [
            "--out",
            "words.bin",
            "--dim",
            "24",
            "--min-count",
            "1",
            "--sample",
            "0",
            "--epochs",
            "30",
            "--threads",
            "1",
        ]
        run(nuggets, "embed", "words", SAMPLE / "train.jsonl", *embed)
        just = [options.just, "--justfile", ROOT / "justfile", "--working-directory", scratch, "--no-deps"]
        just += [f"nuggets={nuggets}", "vectors=words.bin"]

        write_ace(scratch / "ace", scratch / "lists")
        put(scratch / "pairs.tsv", "attacked\traided\n")
        output = run(*just, "papers-ace", scratch / "ace", scratch / "lists", "--paraphrases", "pairs.tsv", *FLAGS)
        check(output, "69 / 14 / 13 documents, exact", {"DLRNN": "70.5", "FBRNN": "67.4"})

        write_ere(scratch / "training", "train", "dev")
        write_ere(scratch / "evaluation", "test")
        output = run(*just, "papers-ere", scratch / "training", scratch / "evaluation", *FLAGS)
        check(output, "74 / 9 / 13 documents, kbp", {"FBRNN": "57.6"})


if __name__ == "__main__":
    main()
