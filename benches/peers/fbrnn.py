"""Times FBRNN in PyTorch, with its passes shared between the candidates of a sentence.

One left pass and one right pass serve every candidate, and each stops at the last state that a candidate reads.
Candidates that start at the same word share one nugget pass.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from examples import Sentence, Sizes, token_rows
from ragged import Blocks
from training import WORD_SIZE, Detector, dropout, peer_options, time_epochs, to_working_precision

BRANCH_SIZE = 20
HIDDEN_SIZE = 150
CELLS: dict[str, type[nn.GRU | nn.LSTM]] = {"gru": nn.GRU, "lstm": nn.LSTM}


class Passes:
    """The fewest passes that read the given runs of token rows: runs that begin at one row are prefixes of one pass."""

    def __init__(self, runs: Sequence[range]) -> None:
        longest = {run[0]: run for run in sorted(runs, key=len) if run}
        pass_from = {first: index for index, first in enumerate(longest)}
        self.blocks = Blocks(list(longest.values()))
        self.finals = torch.tensor(
            [self.blocks.slots[pass_from[run[0]], len(run) - 1] + 1 if run else 0 for run in runs]
        )
        """Each run's final state, counted after a zero state that stands for an empty context."""


class Batch:
    def __init__(self, sentences: Sequence[Sentence]) -> None:
        spans = [
            (rows, start, end)
            for sentence, rows in zip(sentences, token_rows(sentences), strict=True)
            for start, end, _ in sentence.candidates
        ]
        self.words = torch.tensor([word for sentence in sentences for word in sentence.words])
        self.classes = torch.tensor([label for sentence in sentences for _, _, label in sentence.candidates])
        self.passes = [
            Passes([rows[:start] for rows, start, _ in spans]),
            Passes([rows[start:end] for rows, start, end in spans]),
            Passes([rows[end:][::-1] for rows, _, end in spans]),
        ]


class Branch(nn.Module):
    def __init__(self, cell: str) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(BRANCH_SIZE))
        self.rnn = CELLS[cell](WORD_SIZE + BRANCH_SIZE, HIDDEN_SIZE)

    def forward(self, words: Tensor, passes: Passes) -> Tensor:
        rows = passes.blocks.rows
        branch = dropout(to_working_precision(self.embedding).expand(len(rows), -1))
        states = passes.blocks.run(self.rnn, torch.hstack([words.index_select(0, rows), branch]))
        return nn.functional.pad(states, (0, 0, 1, 0)).index_select(0, passes.finals)


class Fbrnn(Detector[Batch]):
    def __init__(self, sizes: Sizes, sparse: bool, cell: str) -> None:
        super().__init__(sizes, sparse)
        self.branches = nn.ModuleList(Branch(cell) for _ in ("left", "nugget", "right"))
        self.hidden = nn.Linear(len(self.branches) * HIDDEN_SIZE, HIDDEN_SIZE)
        self.output = nn.Linear(HIDDEN_SIZE, sizes.classes)

    def forward(self, batch: Batch) -> Tensor:
        words = dropout(to_working_precision(self.words(batch.words)))
        states = [branch(words, passes) for branch, passes in zip(self.branches, batch.passes, strict=True)]
        hidden = self.hidden(dropout(torch.hstack(states))).relu_()
        scores: Tensor = self.output(dropout(hidden))
        return scores


if __name__ == "__main__":
    parser = peer_options(__doc__)
    parser.add_argument("--cell", choices=CELLS, default="gru")
    options = parser.parse_args()
    time_epochs(options, partial(Fbrnn, cell=options.cell), Batch)
