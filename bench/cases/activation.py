"""Activations, and the softmax family on rows of 1024."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from bench.harness import (
    SIZES,
    Case,
    Clarion,
    Contestant,
    Group,
    Onnx,
    Target,
    TorchOut,
    normal,
    op,
    rows,
)
from tools.clarion import Array


def _gelu(x: Array) -> Array:
    from scipy.special import erf

    return np.asarray(x * (1 + erf(x * math.sqrt(0.5))) / 2)


def _softmax(x: Array) -> Array:
    powers = np.exp(x)
    return np.asarray(powers / powers.sum(-1, keepdims=True))


# Each op's answer, which the inputs are too small to overflow, and its peers.
_OPS: dict[str, tuple[Callable[[Array], Array], Sequence[Contestant]]] = {
    "relu": (
        lambda x: np.maximum(x, 0),
        # This is the kernel behind torch.relu, whose own out= form allocates and copies.
        [TorchOut(lambda torch, x, y: torch.clamp_min(x, 0, out=y)), Onnx("y = Relu(x)")],
    ),
    "gelu": (
        _gelu,
        [
            TorchOut(lambda torch, x, y: torch.nn.functional.gelu(x, out=y)),
            Onnx("y = Gelu(x)"),
            Onnx("y = com.microsoft.Gelu(x)"),
        ],
    ),
    "sigmoid": (
        lambda x: 1 / (1 + np.exp(-x)),
        [TorchOut(lambda torch, x, y: torch.sigmoid(x, out=y)), Onnx("y = Sigmoid(x)")],
    ),
    "silu": (
        lambda x: x / (1 + np.exp(-x)),
        [
            TorchOut(lambda torch, x, y: torch.ops.aten.silu.out(x, out=y)),
            Onnx("y = com.microsoft.QuickGelu<alpha=1.0>(x)"),
        ],
    ),
    "log_sigmoid": (
        lambda x: -np.log1p(np.exp(-x)),
        [
            # PyTorch's kernel has a second output, which its public function allocates.
            TorchOut(
                lambda torch, x, spare, y: torch.ops.aten.log_sigmoid_forward.output(
                    x, output=y, buffer=spare
                ),
                arrange=lambda torch, x: [x, torch.zeros_like(x)],
            ),
            # ONNX has no such op. PyTorch exports it as these two.
            Onnx("s = Sigmoid(x) y = Log(s)"),
        ],
    ),
    "softmax": (
        _softmax,
        [TorchOut(lambda torch, x, y: torch.softmax(x, -1, out=y)), Onnx("y = Softmax(x)")],
    ),
    "log_softmax": (
        lambda x: x - np.log(np.exp(x).sum(-1, keepdims=True)),
        [TorchOut(lambda torch, x, y: torch.log_softmax(x, -1, out=y)), Onnx("y = LogSoftmax(x)")],
    ),
}


def _case(name: str, elements: int) -> Case:
    answer, peers = _OPS[name]
    return Case(
        name=name,
        family="activation",
        elements=elements,
        inputs=lambda: {"x": normal(rows(elements))},
        answer=answer,
        contestants=[Clarion(op(name)), *peers],
    )


GROUPS = [
    Group("activation", [_case(name, n) for n in SIZES for name in _OPS], [Target(mean=1.15)]),
]
