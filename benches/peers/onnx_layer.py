"""ONNX Runtime's routes through one recurrent layer: inference in f32, told each sequence's length."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from cases import DIRECTIONS, GATES, Case
from ragged import promising_splits

OPSET = 22
VERSIONS = {"ONNX Runtime": onnxruntime.__version__}


def noise(bound: float, *shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).uniform(-bound, bound, shape).astype(np.float32)


def serialised_layer(case: Case) -> bytes:
    """The weights are constants, so that the runtime packs them once."""
    rows = GATES[case.cell] * case.hidden
    shapes = {"W": (rows, case.input), "R": (rows, case.hidden), "B": (2 * rows,)}
    weights = [
        numpy_helper.from_array(noise(case.hidden**-0.5, DIRECTIONS, *shape), name) for name, shape in shapes.items()
    ]
    node = helper.make_node(
        case.cell.upper(), ["X", *shapes, "lengths"], ["Y"], hidden_size=case.hidden, direction="bidirectional"
    )
    if case.cell == "gru":
        node.attribute.append(helper.make_attribute("linear_before_reset", 1))  # PyTorch's form, and ours.
    inputs = [
        helper.make_tensor_value_info("X", TensorProto.FLOAT, ["steps", "batch", case.input]),
        helper.make_tensor_value_info("lengths", TensorProto.INT32, ["batch"]),
    ]
    output = helper.make_tensor_value_info("Y", TensorProto.FLOAT, ["steps", DIRECTIONS, "batch", case.hidden])
    graph = helper.make_graph([node], case.cell, inputs, [output], weights)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", OPSET)])
    return bytes(model.SerializeToString())


def routes(case: Case, lengths: Sequence[int], threads: int) -> Iterator[tuple[str, Callable[[], object]]]:
    """For descending lengths. The routes share one thread pool, so that no idle pool spins beside the busy one."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    runtime = onnxruntime.InferenceSession(serialised_layer(case), options, providers=["CPUExecutionProvider"])

    def infer(feeds: Sequence[object]) -> list[object]:
        return [runtime.run(None, feed) for feed in feeds]

    for name, blocks in (promising_splits(lengths) | {"sequence lengths": [slice(None)]}).items():
        groups = [np.array(lengths[block], np.int32) for block in blocks]
        feeds = [{"X": noise(1, group[0], len(group), case.input), "lengths": group} for group in groups]
        yield name, partial(infer, feeds)
