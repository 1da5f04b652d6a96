"""PyTorch's routes through one recurrent layer. Inputs are packed, padded and converted before the clock starts."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_sequence

from cases import DIRECTIONS, Case
from ragged import promising_splits

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}


def start(threads: int) -> dict[str, str]:
    torch.set_flush_denormal(True)
    torch.set_num_threads(threads)
    return {"PyTorch": f"{torch.__version__} ({torch.backends.cpu.get_cpu_capability()})"}


def time_limit(seconds: float) -> AbstractContextManager[None]:
    """Ends a training run that overstays, when autograd next saves or fetches a tensor."""
    deadline = time.perf_counter() + seconds

    def check(saved: Tensor) -> Tensor:
        if time.perf_counter() > deadline:
            raise TimeoutError
        return saved.detach()

    hooks: AbstractContextManager[None] = torch.autograd.graph.saved_tensors_hooks(check, check)
    return hooks


def routes(case: Case, lengths: Sequence[int], precision: str) -> Iterator[tuple[str, Callable[[], object]]]:
    """For descending lengths, with the likeliest winner first."""
    dtype, trains = DTYPES[precision], case.purpose == "train"
    cell = nn.LSTM if case.cell == "lstm" else nn.GRU
    layer = cell(case.input, case.hidden, bidirectional=True, dtype=dtype).train(trains)

    def noise(*shape: int) -> Tensor:
        return torch.empty(shape, dtype=dtype).uniform_(-1, 1)

    def route(inputs: Sequence[Tensor], call: Callable[[Tensor], Tensor]) -> Callable[[], object]:
        if not trains:
            return partial(infer, call, inputs)
        upstream = [noise(*each.shape[:-1], DIRECTIONS * case.hidden) for each in inputs]
        leaves = [*(each.requires_grad_() for each in inputs), *layer.parameters()]
        return lambda: torch.autograd.grad([call(each) for each in inputs], leaves, upstream)

    # The reverse direction reads the padding. That favours the peer: the exact form needs two calls and gathers.
    for name, blocks in (promising_splits(lengths) | {"padded": [slice(None)]}).items():
        inputs = [noise(lengths[block][0], len(lengths[block]), case.input) for block in blocks]
        yield name, route(inputs, lambda block: layer(block)[0])
    packed = pack_sequence([noise(length, case.input) for length in lengths])
    yield "packed", route([packed.data], lambda rows: layer(PackedSequence(rows, packed.batch_sizes))[0].data)


def infer(call: Callable[[Tensor], Tensor], inputs: Sequence[Tensor]) -> list[Tensor]:
    with torch.inference_mode():
        return [call(each) for each in inputs]
