"""Runs sequences of unequal length through unpacked `nn.LSTM` and `nn.GRU` calls with little padding.

PyTorch reaches oneDNN only for unpacked input. Batches of similar length are nearly rectangular already; the
exceptions, such as the batch of the longest sentences, are cut into a few blocks and each block is padded alone.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

# Estimates of what a further block costs, as the number of tokens that take as long.
TOKENS_PER_CALL = 100
TOKENS_PER_STEP = 16


def split_by_length(lengths: Sequence[int], cost_scale: float = 1.0) -> list[slice]:
    """Cuts descending lengths into blocks, for as long as the best cut saves more padding than its block costs."""

    def split(first: int, end: int) -> list[slice]:
        def gain(cut: int) -> float:
            padding_saved = (lengths[first] - lengths[cut]) * (end - cut)
            return padding_saved - cost_scale * (TOKENS_PER_CALL + TOKENS_PER_STEP * lengths[cut])

        cut = max(range(first, end), key=gain)
        return split(first, cut) + split(cut, end) if gain(cut) > 0 else [slice(first, end)]

    return split(0, len(lengths)) if lengths else []


def promising_splits(lengths: Sequence[int]) -> dict[str, list[slice]]:
    """A few ways to cut descending lengths, by name: what a block really costs varies with the layer."""
    splits = (split_by_length(lengths, cost_scale) for cost_scale in (1, 1 / 4, 4))
    return {f"split in {len(blocks)}": blocks for blocks in splits if len(blocks) > 1}


class Blocks:
    """Sequences of input rows, laid out as time-major blocks that are padded at the end."""

    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        by_length = sorted((i for i, rows in enumerate(sequences) if rows), key=lambda i: -len(sequences[i]))
        self.shapes: list[tuple[int, int]] = []
        self.slots: dict[tuple[int, int], int] = {}
        """Where the output for each (sequence, step) lies."""
        rows: list[int] = []
        for block in split_by_length([len(sequences[i]) for i in by_length]):
            members = by_length[block]
            steps = len(sequences[members[0]])
            self.shapes.append((steps, len(members)))
            for step in range(steps):
                for i in members:
                    is_padding = step >= len(sequences[i])
                    if not is_padding:
                        self.slots[i, step] = len(rows)
                    rows.append(0 if is_padding else sequences[i][step])
        self.rows = torch.tensor(rows, dtype=torch.long)
        """The input row for each slot."""

    def run(self, rnn: nn.RNNBase, inputs: Tensor) -> Tensor:
        """Maps [slots, features] to [slots, outputs]. A single block is not copied in either pass."""
        if len(self.shapes) == 1:
            return run_block(rnn, inputs, self.shapes[0])
        blocks = inputs.split([steps * width for steps, width in self.shapes])
        outputs = [run_block(rnn, block, shape) for block, shape in zip(blocks, self.shapes, strict=True)]
        return torch.cat(outputs) if outputs else inputs.new_empty(0, rnn.hidden_size)


def run_block(rnn: nn.RNNBase, inputs: Tensor, shape: tuple[int, int]) -> Tensor:
    outputs: Tensor = rnn(inputs.unflatten(0, shape))[0]
    return outputs.flatten(0, 1)
