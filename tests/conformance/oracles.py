"""The other implementations. Each wraps a function that takes the inputs as its own tensors.

Host scalars and absent inputs reach the function as they are.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from tools.pytorch import from_torch, to_torch

from .samples import widen


@dataclass(frozen=True)
class Oracle:
    name: str
    compute: Callable  # From the case's inputs to a list of arrays.
    widens: bool = False  # Its floats are float64, whatever the inputs' precision.


def _apply(function, inputs, convert, restore):
    results = function(*(convert(x) if isinstance(x, np.ndarray) else x for x in inputs))
    results = results if isinstance(results, tuple | list) else [results]
    return [None if result is None else restore(result) for result in results]


def pytorch(function):
    """PyTorch in the inputs' own dtypes: for exact results, and for the results' dtypes."""
    return Oracle(
        "PyTorch",
        lambda *inputs: _apply(function, inputs, lambda x: to_torch(x.copy()), from_torch),
    )


def pytorch64(function):
    """PyTorch in float64, which makes it an oracle for the accuracy of narrower floats."""
    native = pytorch(function)
    return Oracle(native.name, lambda *inputs: native.compute(*map(_widen, inputs)), widens=True)


def _widen(x):
    return widen(x) if isinstance(x, np.ndarray) else x


def gradients(forward, inputs, dy):
    """What autograd gives each of `inputs`, when forward(*inputs) receives the gradient dy."""
    leaves = [x.detach().requires_grad_() for x in inputs]
    return torch.autograd.grad(forward(*leaves), leaves, dy)


def paddle(function, *, widens=False):
    """PaddlePaddle: function(paddle, *inputs). It is slow to import, so only its cases do."""

    def compute(*inputs):
        os.environ.setdefault("GLOG_minloglevel", "2")  # It warns of each promotion.
        import paddle as module

        inputs = map(_widen, inputs) if widens else inputs
        return _apply(lambda *xs: function(module, *xs), inputs, module.to_tensor, np.array)

    return Oracle("Paddle", compute, widens)
