"""The softmax family, and its backward ops."""

from math import inf, nan

import numpy as np
import torch
from torch.nn import functional

from tools.pytorch import from_torch, to_torch

from ..case import Case
from ..oracles import gradients, pytorch64
from ..samples import FLOATS, array, epsilon, random, widen
from ..tolerance import rounded

_FORWARD = {
    "softmax": torch.softmax,
    "log_softmax": torch.log_softmax,
    "softmin": functional.softmin,
}
# What autograd calls on the saved output.
_BACKWARD = {
    "softmax": torch._softmax_backward_data,
    "log_softmax": torch._log_softmax_backward_data,
}
_SHAPES = [((5, 1031), -1), ((3, 17, 5), 0), ((3, 17, 5), 1), ((7, 1), 1), ((), 0), ((0, 4), 1)]
_SPECIAL_ROWS = [[-inf, 1, 2], [-inf] * 3, [inf, 1, 2], [nan, 1, 2], [6e4, -6e4, 0], [-6e4] * 3]


def _forward(op, x, dtype, axis):
    signed = -widen(x) if op == "softmin" else widen(x)
    with np.errstate(invalid="ignore"):
        z = np.nan_to_num(
            signed - signed.max(axis if x.ndim else None, keepdims=True, initial=-inf)
        )
    bound = (32 + np.abs(z)) * epsilon(dtype)
    tolerance = rounded(absolute=bound) if op == "log_softmax" else rounded(relative=bound)
    oracle = pytorch64(lambda x: _FORWARD[op](x, axis))
    return Case(op, [x], oracle, tolerance, attributes={"axis": axis})


def _backward(op, x, dtype, axis):
    exact = from_torch(_FORWARD[op](to_torch(widen(x)), axis))
    y, dy = array(exact, dtype), random(x.shape, dtype, seed=1)

    share, size = exact if op == "softmax" else np.exp(exact), np.abs(widen(dy))
    along = {"axis": axis if x.ndim else None, "keepdims": True}
    if op == "softmax":
        terms = share * (size + np.sum(size * share, **along))
    else:
        terms = size + share * np.sum(size, **along)
    tolerance = rounded(absolute=32 * epsilon(dtype) * terms)

    # A y that was rounded is no input's output, so only f64 can go through the whole of autograd.
    if dtype == "f64":
        oracle = pytorch64(
            lambda y, dy: gradients(lambda x: _FORWARD[op](x, axis), [to_torch(x)], dy)
        )
    else:
        oracle = pytorch64(lambda y, dy: _BACKWARD[op](dy, y, axis, torch.float64))
    return Case(f"{op}_backward", [y, dy], oracle, tolerance, attributes={"axis": axis})


def cases():
    for dtype in FLOATS:
        samples = [(random(shape, dtype, scale=3), axis) for shape, axis in _SHAPES]
        samples.append((random((33, 9), dtype).T, -1))
        for x, axis in samples:
            yield from (_forward(op, x, dtype, axis) for op in _FORWARD)
            yield from (_backward(op, x, dtype, axis) for op in _BACKWARD)
        yield from (_forward(op, array(_SPECIAL_ROWS, dtype), dtype, -1) for op in _FORWARD)
