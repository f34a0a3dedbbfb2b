"""Reductions over any set of axes, add_n and top_k."""

import math
from math import inf, nan

import numpy as np
import torch

from ..case import Case, Difference
from ..oracles import paddle, pytorch, pytorch64
from ..samples import ALL, COMPLEX, FLOATS, array, epsilon, random, widen
from ..tolerance import EXACT, rounded

_SHAPE = (6, 5, 67)
_AXES = [([], False), ([-1], False), ([0], True), ([1], False), ([0, 2], True)]


def _prod(x, axes, keepdim):
    """PyTorch's takes one axis at a time."""
    for axis in sorted((axis % x.ndim for axis in axes), reverse=True):
        x = x.prod(axis, keepdim)
    return x


# PyTorch's all and any give u8 for u8.
_FUNCTIONS = {
    "reduce_sum": torch.sum,
    "reduce_mean": torch.mean,
    "reduce_prod": _prod,
    "reduce_max": torch.amax,
    "reduce_min": torch.amin,
    "reduce_all": lambda *arguments: torch.all(*arguments).bool(),
    "reduce_any": lambda *arguments: torch.any(*arguments).bool(),
}


def _tolerance(op, x, dtype, axes, keepdim):
    if dtype not in FLOATS + COMPLEX or op not in ("reduce_sum", "reduce_mean", "reduce_prod"):
        return EXACT
    count = max(math.prod(x.shape[axis] for axis in axes), 1)
    if op == "reduce_prod":
        return rounded(relative=count * epsilon(dtype) * (8 if dtype in COMPLEX else 1))
    terms = np.abs(widen(x)).sum(axes, keepdims=keepdim) / (count if op == "reduce_mean" else 1)
    return rounded(absolute=(math.log2(count) + 16) * epsilon(dtype) * terms)


def _reduce(op, x, dtype, axes, keepdim=False):
    listed = tuple(axes or range(x.ndim))
    oracle = pytorch64(lambda x: _FUNCTIONS[op](x, listed, keepdim))
    tolerance = _tolerance(op, x, dtype, listed, keepdim)
    return Case(op, [x], oracle, tolerance, attributes={"axes": axes, "keepdim": keepdim})


def _arg(op, x, axis, keepdim=False):
    # PyTorch's take no bool.
    oracle = pytorch(lambda x: getattr(torch, op)(x * 1, axis, keepdim))
    return Case(op, [x], oracle, attributes={"axis": axis, "keepdim": keepdim})


def _top_k(x, k, axis, largest):
    """PyTorch's topk leaves the order of equals open, and its stable sort does not."""

    def first(x):
        values, indices = x.sort(stable=True, dim=axis, descending=largest)
        return values.narrow(axis, 0, k), indices.narrow(axis, 0, k)

    return Case("top_k", [x], pytorch(first), attributes={"k": k, "axis": axis, "largest": largest})


def _sample(op, dtype):
    """Values for which each element matters to the result."""
    if op in ("reduce_all", "reduce_any"):
        rare = np.random.default_rng(0).random(_SHAPE) < 0.02
        return array(3 * (rare if op == "reduce_any" else ~rare), dtype)
    if op == "reduce_prod" and dtype in FLOATS + COMPLEX:
        return array(1 + widen(random(_SHAPE, dtype, scale=0.02)), dtype)
    x = random(_SHAPE, dtype)
    return x | x.dtype.type(1) if op == "reduce_prod" else x


def _ops_on(dtype):
    ops = ["reduce_sum", "reduce_prod", "reduce_all", "reduce_any"]
    ops += ["reduce_mean"] if dtype in FLOATS + COMPLEX else []
    return ops + ([] if dtype in COMPLEX else ["reduce_max", "reduce_min"])


def _each_dtype(dtype):
    for op in _ops_on(dtype):
        for axes, keepdim in _AXES:
            yield _reduce(op, _sample(op, dtype), dtype, axes, keepdim)
    if dtype not in COMPLEX:
        for op in "argmax", "argmin":
            yield _arg(op, random(_SHAPE, dtype), -1)
            yield _arg(op, random(_SHAPE, dtype), 0, keepdim=True)
        yield _top_k(random(_SHAPE, dtype), 9, -1, largest=True)
        yield _top_k(random(_SHAPE, dtype), 6, 0, largest=False)
    if dtype != "bool":
        xs = [random((3, 37), dtype, seed=seed) for seed in range(3)]
        terms = sum(np.abs(widen(x).astype(complex)) for x in xs)
        tolerance = rounded(absolute=2 * epsilon(dtype) * terms)
        yield Case("add_n", xs, pytorch64(lambda a, b, c: a + b + c), tolerance)


def _edges():
    special = array([[1, nan, 3, nan], [-inf] * 4, [inf, 1, -inf, 2], [7, 2, 7, 2]])
    for op in _FUNCTIONS:
        yield _reduce(op, special, "f32", [1])
        yield _reduce(op, _sample(op, "f32").transpose(2, 0, 1)[::-2], "f32", [0, 1])
        yield _reduce(op, array(2.5), "f32", [])
        if op not in ("reduce_max", "reduce_min"):
            yield _reduce(op, array(np.zeros((3, 0))), "f32", [1])
    yield from (_arg(op, special, 1) for op in ("argmax", "argmin"))
    yield from (_top_k(special, 3, 1, largest) for largest in (True, False))
    yield _top_k(random(50000), 40, 0, largest=True)
    yield _reduce("reduce_sum", random(1 << 20, mean=1), "f32", [])
    yield _reduce("reduce_sum", array([40000, 40000, -40000], "f16"), "f16", [])


def _paddle_conventions():
    x = array(np.arange(24).reshape(2, 3, 4))
    yield Case("reduce_sum", [x], paddle(lambda paddle, x: paddle.sum(x, [])), note="of all axes")
    yield Case("add_n", [x, x[::-1], x], paddle(lambda paddle, *xs: paddle.add_n(list(xs))))


def _differences():
    yield Difference(
        "reduce_any",
        [array([0, 2], "u8")],
        pytorch(torch.any),
        reason="the result is bool for every dtype",
        ours=array(True, "bool"),
        theirs=array(1, "u8"),
    )
    yield Difference(
        "argmax",
        [array([[1, 2], [4, 3]])],
        pytorch(torch.argmax),
        reason="the default is the last axis, not the flattened tensor",
        ours=array([1, 0], "i64"),
        theirs=array(2, "i64"),
    )


def cases():
    for dtype in ALL:
        yield from _each_dtype(dtype)
    yield from _edges()
    yield from _paddle_conventions()
    yield from _differences()
