"""The indexing ops and cumsum."""

import numpy as np
import torch

from ..case import Case, Difference, Refusal
from ..oracles import paddle, pytorch, pytorch64
from ..samples import ALL, COMPLEX, FLOATS, array, epsilon, random, widen
from ..tolerance import EXACT, rounded

_SHAPE = (5, 19, 7)


def _index(shape, low, high, dtype="i64"):
    return array(np.random.default_rng(1).integers(low, high, shape), dtype)


def _along(x, axis, index_dtype):
    size, attributes = x.shape[axis], {"axis": axis}
    row = _index(11, 0, size, index_dtype)
    yield Case(
        "index_select",
        [x, row],
        pytorch(lambda x, i: x.index_select(axis, i)),
        attributes=attributes,
    )
    for shape in ((), (2, 3)):
        yield Case(
            "gather",
            [x, _index(shape, -size, size, index_dtype)],
            pytorch(lambda x, i: x[(slice(None),) * (axis % x.ndim) + (i.long(),)]),
            attributes=attributes,
        )
    yield Case(
        "gather_elements",
        [x, _index((4, 19, 6), 0, size, index_dtype)],
        pytorch(lambda x, i: x.gather(axis, i.long())),
        attributes=attributes,
    )


def _gather_nd(x):
    def batched(x, index):
        return torch.stack([part[i.unbind(-1)] for part, i in zip(x, index, strict=True)])

    for run in (1, 2, 3):
        index = _index((4, 3, run), -5, 5)
        yield Case("gather_nd", [x, index], pytorch(lambda x, i: x[i.unbind(-1)]))
    index = _index((5, 3, 2), -7, 7)
    yield Case("gather_nd", [x, index], pytorch(batched), attributes={"batch_dims": 1})


def _sums(x, dtype, axis):
    inexact = dtype in FLOATS + COMPLEX
    oracle = pytorch64 if inexact else pytorch

    index = _index(11, 0, x.shape[axis])
    updates = random(np.take(x, index, axis).shape, dtype, seed=2)
    terms = np.abs(widen(x)) + np.abs(widen(updates)).sum(axis, keepdims=True) if inexact else 0
    yield Case(
        "index_add",
        [x, index, updates],
        oracle(lambda x, i, updates: x.index_add(axis, i, updates)),
        rounded(absolute=11 * epsilon(dtype) * terms) if inexact else EXACT,
        attributes={"axis": axis},
    )
    terms = np.abs(widen(x)).cumsum(axis) if inexact else 0
    yield Case(
        "cumsum",
        [x],
        oracle(lambda x: x.cumsum(axis)),
        rounded(absolute=16 * epsilon(dtype) * terms) if inexact else EXACT,
        attributes={"axis": axis},
    )


def _scatters(dtype):
    x = random(_SHAPE, dtype)
    index = _index((4, 30, 6), 0, x.shape[1])
    updates = random(index.shape, dtype, seed=2)
    for ours, theirs in (("add", "sum"), ("mul", "prod"), ("max", "amax"), ("min", "amin")):
        yield Case(
            "scatter_elements",
            [x, index, updates],
            pytorch(lambda x, i, u, how=theirs: x.scatter_reduce(1, i, u, how)),
            attributes={"axis": 1, "reduction": ours},
        )


def _scatter_nd_and_nonzero(x, dtype):
    index = array([[0, 3], [-1, 0], [2, -5]], "i64")
    yield Case(
        "scatter_nd",
        [x, index, random((3, x.shape[2]), dtype, seed=2)],
        pytorch(lambda x, i, updates: x.index_put(i.unbind(-1), updates)),
    )
    sparse = np.where(_index(x.shape, 0, 3) == 0, x, np.zeros_like(x))
    for capacity in (9, x.size):
        yield Case(
            "nonzero_static",
            [sparse],
            pytorch(lambda x, n=capacity: (x.nonzero_static(size=n), x.count_nonzero())),
            attributes={"capacity": capacity},
        )


def cases():
    for dtype in ALL:
        x = random(_SHAPE, dtype)
        for axis, index_dtype in ((0, "i64"), (-1, "i32")):
            yield from _along(x, axis, index_dtype)
            yield from _sums(x, dtype, axis)
        yield from _gather_nd(x)
        yield from _scatter_nd_and_nonzero(x, dtype)
    for dtype in ("f32", "i32"):
        yield from _scatters(dtype)
    view = random(_SHAPE[::-1]).T[::-1]
    yield from _along(view, 1, "i64")
    yield from _gather_nd(view)

    x, index = array([1, 2, 3]), array([-1], "i64")
    yield Case("index_select", [x, index], paddle(lambda paddle, x, i: paddle.index_select(x, i)))
    yield Difference(
        "index_select",
        [x, index],
        pytorch(lambda x, i: x.index_select(0, i)),
        reason="a negative index counts from the end, as in Paddle and ONNX",
        ours=array([3]),
        theirs=Refusal("out of range"),
    )
