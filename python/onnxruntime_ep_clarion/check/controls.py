"""Controls: other answers of the CPU provider that are as right as its first.

How far they are from the first is how far rounding alone can move a model's outputs.
"""

from collections.abc import Mapping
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
_FLOATS = {1: "<f4", 10: "<f2"}  # By a tensor's type.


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
        dtype = _FLOATS.get(pb.integer(model, tensor, pb.TENSOR_TYPE))
        if not dtype:
            continue
        for field in (pb.TENSOR_BYTES, pb.TENSOR_FLOATS):
            for place in pb.find(model, tensor, field):
                weights = np.frombuffer(memoryview(model)[place], dtype)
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


def _nudged_model(path: Path) -> bytes:
    model = bytearray(path.read_bytes())
    for graph in pb.find(model, slice(0, len(model)), pb.MODEL_GRAPH):
        _nudge_weights(model, graph)
        _keep_activations_exact(model, graph)
    return bytes(model)


def nudged_answers(model: Path, feeds: Mapping[str, Array]) -> list[Any] | None:
    """With the inputs and the weights moved by a rounding error. None if that cannot run."""
    options = session_options()
    folder = str(model.absolute().parent)
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", folder)
    try:
        session = cpu_session(model, options, _nudged_model(model))
        return run(session, {name: _nudge(x) for name, x in feeds.items()})
    except (CommandError, EOFError, ValueError):
        return None


def unoptimised_answers(model: Path, feeds: Mapping[str, Array]) -> list[Any] | None:
    """None for a model that runs only when it is optimised."""
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return run(cpu_session(model, options), feeds)
    except CommandError:
        return None
