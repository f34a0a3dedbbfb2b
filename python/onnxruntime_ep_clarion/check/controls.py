"""Controls: other answers of the CPU provider that are as right as its first.

How far they are from the first is how far rounding alone can move a model's outputs.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from .. import protobuf as pb
from ..errors import CommandError
from ..sessions import cpu_session, run, session_options
from ..signature import Array

_NUDGE = 1e-5  # About the rounding that a few layers gather.
_FEWEST_WEIGHTS = 16  # A smaller constant may be a Resize's scales, or a bound.
_FLOAT = 1  # As a tensor's type.


def _nudge(x: Array) -> Array:
    """Whole numbers stay, since they may be sizes or flags."""
    if x.dtype.kind != "f":
        return x
    step = max(_NUDGE, float(np.finfo(x.dtype).eps))
    noise = 2 * np.random.default_rng(x.size).random(x.shape, np.float32) - 1
    with np.errstate(all="ignore"):
        return np.where(x == np.round(x), x, x * (1 + step * noise)).astype(x.dtype)


def _nudge_weights(model: bytearray, graph: slice) -> None:
    for tensor in pb.find(model, graph, pb.GRAPH_INITIALIZERS):
        if pb.integer(model, tensor, pb.TENSOR_TYPE) != _FLOAT:
            continue
        for field in (pb.TENSOR_BYTES, pb.TENSOR_FLOATS):
            for place in pb.find(model, tensor, field):
                weights = np.frombuffer(memoryview(model)[place], "<f4")
                if weights.size >= _FEWEST_WEIGHTS:
                    weights[:] = _nudge(weights)


def _keep_activations_exact(model: bytearray, graph: slice) -> None:
    """A MatMulNBits may round its activations to int8, in any way, unless its level is 0."""
    for node in pb.find(model, graph, pb.GRAPH_NODES):
        if pb.text(model, node, pb.NODE_TYPE) != "MatMulNBits":
            continue
        for attribute in pb.find(model, node, pb.NODE_ATTRIBUTES):
            if pb.text(model, attribute, pb.ATTRIBUTE_NAME) == "accuracy_level":
                for level in pb.find(model, attribute, pb.ATTRIBUTE_INTEGER):
                    model[level.start] &= 0x80


def _rounded_otherwise(path: Path) -> Any:
    model = bytearray(path.read_bytes())
    for graph in pb.find(model, slice(0, len(model)), pb.MODEL_GRAPH):
        _nudge_weights(model, graph)
        _keep_activations_exact(model, graph)
    options = session_options()
    folder = str(path.absolute().parent)
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
    return cpu_session(path, options, bytes(model))


def _unoptimised(path: Path) -> Any:
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return cpu_session(path, options)


def control_answers(model: Path, feeds: Mapping[str, Array]) -> Iterator[list[Any]]:
    """A control that cannot run is left out: some models load only when they are optimised."""
    with suppress(CommandError):
        yield run(_unoptimised(model), feeds)
    with suppress(CommandError, EOFError, ValueError):
        yield run(_rounded_otherwise(model), {name: _nudge(x) for name, x in feeds.items()})
