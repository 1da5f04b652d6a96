"""Regenerates the plots, and the tables between a page's marker comments, from the JSON that `suite.py` wrote.

`<!-- results: NAME -->` opens the section for NAME.json, and `<!-- end -->` closes it.
"""

import argparse
import os
import re
from pathlib import Path

from embedding_tables import embedding_tables
from plots import draw
from results import Part
from tables import loss_table, provenance, route_table, summary_table, target_table
from targets import TARGETS

SECTION = re.compile(r"(<!-- results: (?P<kind>\w+)(?P<suffix>-\w+)? -->\n).*?(<!-- end -->)", re.DOTALL)


def section(kind: str, suffix: str, results: Path, page: Path) -> str:
    path = results / f"{kind}{suffix}.json"
    if not path.exists():
        return "Not measured."
    part = Part.load(path)
    blocks = [provenance(part)]
    blocks += embedding_tables(part) if kind == "embeddings" else [target_table(TARGETS[kind](part))]
    if kind == "targets":
        blocks.append(f"<details><summary>Every route</summary>\n\n{route_table(part)}\n\n</details>")
    if kind == "grid":
        blocks.append(summary_table(part))
    if part.layers:
        blocks.append(loss_table(part))
    blocks += [f"![{plot.stem}]({os.path.relpath(plot, page.parent)})" for plot in draw(kind, part, results, suffix)]
    return "\n\n".join(blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder of JSON files, which also gets the plots")
    parser.add_argument("page", type=Path)
    options = parser.parse_args()

    def regenerated(found: re.Match[str]) -> str:
        return f"{found[1]}{section(found['kind'], found['suffix'] or '', options.results, options.page)}\n{found[4]}"

    options.page.write_text(SECTION.sub(regenerated, options.page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
