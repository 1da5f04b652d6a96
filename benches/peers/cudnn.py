"""Times an LSTM or GRU layer on cuDNN in three ways, with the flags and the work of `nuggets bench rnn`.

packed   What a PyTorch user gets: one eager call on a PackedSequence.
graph    The batch padded to its longest sequence, in a CUDA graph.
aligned  Also padded to sizes that 128 divides and a batch that 8 divides, as a one-way call for each direction, on
         streams of their own, in a CUDA graph. In fp16 this lets PyTorch choose cuDNN's persistent algorithm.

Each is checked against f32 first. All inputs are packed, padded and reversed before the clock starts, and the weights
stay in the working precision, so each does less than a real training step would.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import PackedSequence, pack_sequence, pad_packed_sequence, pad_sequence

PRECISIONS = {"fp16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
TOLERANCES = {"fp16": 1e-2, "bf16": 4e-2, "f32": 1e-4}
SIZE_MULTIPLE = 128
BATCH_MULTIPLE = 8
WARM_UP_RUNS = 3
MIN_RUNS = 5


@dataclass
class Problem:
    """A layer in f32, and each sequence's tokens and the gradient of its output."""

    layer: nn.RNNBase
    tokens: list[Tensor]
    upstream: list[Tensor]
    trains: bool


@dataclass
class Call:
    """One call of a layer, with all that it reads already in place."""

    layer: nn.RNNBase
    tokens: Tensor
    upstream: Tensor
    packing: PackedSequence | None = None

    def run(self, trains: bool) -> Sequence[Tensor]:
        """Returns the output and, in training, the gradients of the tokens and of every parameter."""
        with torch.set_grad_enabled(trains):
            tokens = self.tokens.detach().requires_grad_(trains)
            output = self.layer(self.packing._replace(data=tokens))[0].data if self.packing else self.layer(tokens)[0]
            gradients = torch.autograd.grad(output, [tokens, *self.layer.parameters()], self.upstream) if trains else ()
        return [output.detach(), *gradients]


@dataclass
class Baseline:
    """Calls that together solve a problem, and how to find a sequence's rows in what one of them returns."""

    calls: list[Call]
    rows: Callable[[int, Tensor, int], Tensor]
    is_graphed: bool


def resized(layer: nn.RNNBase, inputs: int, hidden: int, bidirectional: bool, dtype: torch.dtype) -> nn.RNNBase:
    """A new layer with the same cell on the same device. Its weights lie in one buffer, as cuDNN wants them."""
    cell = nn.LSTM if isinstance(layer, nn.LSTM) else nn.GRU
    return cell(inputs, hidden, bidirectional=bidirectional, device=next(layer.parameters()).device, dtype=dtype)


def converted(layer: nn.RNNBase, dtype: torch.dtype) -> nn.RNNBase:
    copy = resized(layer, layer.input_size, layer.hidden_size, layer.bidirectional, dtype)
    copy.load_state_dict(layer.state_dict())
    return copy


def packed(problem: Problem, dtype: torch.dtype) -> Baseline:
    tokens, upstream = (pack_sequence(each, enforce_sorted=False) for each in (problem.tokens, problem.upstream))
    call = Call(converted(problem.layer, dtype), tokens.data.to(dtype), upstream.data.to(dtype), tokens)

    def rows(_: int, result: Tensor, sequence: int) -> Tensor:
        return pad_packed_sequence(tokens._replace(data=result))[0][: len(problem.tokens[sequence]), sequence]

    return Baseline([call], rows, is_graphed=False)


def graph(problem: Problem, dtype: torch.dtype) -> Baseline:
    """The reverse direction reads the padding, so only the longest sequences get the right answer."""
    tokens, upstream = (pad_sequence(each).to(dtype) for each in (problem.tokens, problem.upstream))
    call = Call(converted(problem.layer, dtype), tokens, upstream)
    return Baseline([call], lambda _, result, sequence: result[:, sequence], is_graphed=True)


def aligned(problem: Problem, dtype: torch.dtype) -> Baseline:
    source, hidden = problem.layer, problem.layer.hidden_size
    wide_input, wide_hidden = (size + -size % SIZE_MULTIPLE for size in (source.input_size, hidden))

    def block(sequences: list[Tensor], direction: int, width: int) -> Tensor:
        rows = pad_sequence([each.flip(0) if direction else each for each in sequences])
        return pad(rows, (0, width - rows.shape[2], 0, -rows.shape[1] % BATCH_MULTIPLE)).to(dtype)

    def call(direction: int) -> Call:
        layer = resized(source, wide_input, wide_hidden, False, dtype)
        for name, wide in layer.state_dict().items():
            gates = source.state_dict()[name + "_reverse" * direction].view(len(wide) // wide_hidden, hidden, -1)
            wide.zero_().view(len(gates), wide_hidden, -1)[:, :hidden, : gates.shape[2]] = gates
        upstream = [each[:, direction * hidden :][:, :hidden] for each in problem.upstream]
        return Call(layer, block(problem.tokens, direction, wide_input), block(upstream, direction, wide_hidden))

    def rows(direction: int, result: Tensor, sequence: int) -> Tensor:
        return result[:, sequence].flip(0) if direction else result[:, sequence]

    return Baseline([call(direction) for direction in range(1 + source.bidirectional)], rows, is_graphed=True)


BASELINES = {baseline.__name__: baseline for baseline in (packed, graph, aligned)}


def error(problem: Problem, baseline: Baseline, results: Sequence[Sequence[Tensor]]) -> float:
    """Of the longest sequence's output and input gradient, relative to the largest value of each."""
    longest = max(range(len(problem.tokens)), key=lambda sequence: len(problem.tokens[sequence]))
    expected = Call(problem.layer, problem.tokens[longest], problem.upstream[longest]).run(problem.trains)

    def parts(index: int, width: int) -> list[Tensor]:
        return [baseline.rows(call, each[index], longest)[:, :width].float() for call, each in enumerate(results)]

    found = [torch.cat(parts(0, expected[0].shape[1] // len(results)), dim=1)]
    if problem.trains:
        found.append(torch.stack(parts(1, problem.layer.input_size)).sum(0))
    errors = [(ours - exact).abs().max() / exact.abs().max() for ours, exact in zip(found, expected, strict=False)]
    return float(torch.stack(errors).max())


def runner(baseline: Baseline, trains: bool) -> Callable[[], Sequence[Sequence[Tensor]]]:
    """Warms a baseline up, and captures it if it is to be a graph."""
    if not (baseline.is_graphed and baseline.calls[0].tokens.is_cuda):
        return lambda: [call.run(trains) for call in baseline.calls]
    streams = [torch.cuda.Stream() for _ in baseline.calls]

    def side_by_side() -> list[Sequence[Tensor]]:
        main, results = torch.cuda.current_stream(), []
        for stream, call in zip(streams, baseline.calls, strict=True):
            stream.wait_stream(main)
            with torch.cuda.stream(stream):
                results.append(call.run(trains))
        for stream in streams:
            main.wait_stream(stream)
        return results

    for _ in range(WARM_UP_RUNS):
        side_by_side()
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        results = side_by_side()

    def replay() -> Sequence[Sequence[Tensor]]:
        captured.replay()
        return results

    return replay


def milliseconds(run: Callable[[], object], seconds: float) -> list[float]:
    """Each run starts on an idle GPU and lies between two events, as in `nuggets bench`."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < MIN_RUNS or time.perf_counter() < deadline:
        start.record()
        run()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return times


def measure(problem: Problem, name: str, precision: str, seconds: float) -> dict[str, float]:
    """The error, and on a GPU the times."""
    baseline = BASELINES[name](problem, PRECISIONS[precision])
    run = runner(baseline, problem.trains)
    off_by = error(problem, baseline, run())
    if not off_by < TOLERANCES[precision]:
        raise RuntimeError(f"the answer is wrong: it is off by {off_by:.1e}")
    if not problem.tokens[0].is_cuda:
        return {"error": off_by}
    milliseconds(run, seconds / 5)
    times = milliseconds(run, seconds)
    low, *_, high = statistics.quantiles(times, n=10, method="inclusive")
    return {"error": off_by, "median_ms": statistics.median(times), "p10_ms": low, "p90_ms": high, "runs": len(times)}


def lengths(text: str) -> list[int]:
    """Reads `3,25x100`. PyTorch cannot pack an empty sequence, which is no work, so those are left out."""
    runs = (run.partition("x") for run in text.split(","))
    found = [int(length) for length, _, count in runs for _ in range(int(count or 1)) if int(length) != 0]
    if not found or min(found) < 0:
        raise ValueError(text)
    return found


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cell", choices=["lstm", "gru"], required=True)
    parser.add_argument("--input", type=int, required=True)
    parser.add_argument("--hidden", type=int, required=True)
    parser.add_argument("--lengths", type=lengths, required=True, help="25x100 stands for a hundred of length 25")
    parser.add_argument("--pass", choices=["train", "infer"], required=True, dest="purpose")
    parser.add_argument("--directions", type=int, choices=[1, 2], default=2)
    parser.add_argument("--baseline", choices=BASELINES, nargs="+", default=list(BASELINES))
    parser.add_argument("--precision", choices=PRECISIONS, nargs="+", default=list(PRECISIONS))
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu only checks the answers")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long to measure each for")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--json", action="store_true", help="print one object for each")
    return parser.parse_args()


def draw(arguments: argparse.Namespace) -> Problem:
    torch.manual_seed(arguments.seed)
    cell = nn.LSTM if arguments.cell == "lstm" else nn.GRU
    layer = cell(arguments.input, arguments.hidden, bidirectional=arguments.directions == 2, device=arguments.device)
    tokens, upstream = (
        [torch.rand(length, width, device=arguments.device) * 2 - 1 for length in arguments.lengths]
        for width in (arguments.input, arguments.directions * arguments.hidden)
    )
    return Problem(layer, tokens, upstream, arguments.purpose == "train")


def main() -> None:
    arguments = parse_arguments()
    if arguments.device == "cuda":
        if not torch.cuda.is_available():
            sys.exit("PyTorch finds no GPU; --device cpu checks the answers without timing them")
        versions = f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
        print(f"device: {torch.cuda.get_device_name()}, {versions}", file=sys.stderr)
    # f32 means f32 on both sides.
    torch.backends.cudnn.allow_tf32 = False
    # Without this PyTorch does not keep bf16 weights in cuDNN's layout, and copies them there at every call.
    torch.backends.cudnn.CUDNN_TENSOR_DTYPES.add(torch.bfloat16)
    problem, failed = draw(arguments), False
    case = {key: getattr(arguments, key) for key in ("cell", "input", "hidden", "directions")}
    case |= {"pass": arguments.purpose, "sequences": len(arguments.lengths), "tokens": sum(arguments.lengths)}
    for name, precision in product(arguments.baseline, arguments.precision):
        try:
            found = measure(problem, name, precision, arguments.seconds)
        except RuntimeError as cause:
            # One way that cuDNN refuses must not hide the others.
            print(f"{name} in {precision}: {cause}", file=sys.stderr)
            failed = True
            continue
        if arguments.json:
            print(json.dumps(case | {"baseline": name, "precision": precision} | found))
        else:
            print(f"{name:8}{precision:5}" + "".join(f"  {key} {value:.4g}" for key, value in found.items()))
    sys.exit(failed)


if __name__ == "__main__":
    main()
