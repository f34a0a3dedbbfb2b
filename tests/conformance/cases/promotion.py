"""Mixed dtypes, broadcasting, views, and the scalar and reverse forms of binary ops."""

from functools import partial
from itertools import product

import numpy as np
import torch

from ..case import Case, Difference, Refusal
from ..oracles import paddle, pytorch
from ..samples import ALL, COMPLEX, FLOATS, array, random
from ..tolerance import Tolerance

_ARITHMETIC = {
    "add": torch.add,
    "subtract": torch.sub,
    "multiply": torch.mul,
    "divide": torch.div,
    "floor_divide": torch.floor_divide,
    "truncate_div": partial(torch.div, rounding_mode="trunc"),
    "remainder": torch.remainder,
    "fmod": torch.fmod,
    "pow": torch.pow,
    "maximum": torch.maximum,
    "minimum": torch.minimum,
    "equal": torch.eq,
    "not_equal": torch.ne,
    "less_than": torch.lt,
    "less_equal": torch.le,
    "greater_than": torch.gt,
    "greater_equal": torch.ge,
}
_BITS = {
    "bitwise_and": torch.bitwise_and,
    "bitwise_or": torch.bitwise_or,
    "bitwise_xor": torch.bitwise_xor,
    "shift_left": torch.bitwise_left_shift,
    "shift_right": torch.bitwise_right_shift,
}
# The other modules hold the values to their bounds. These cases are about dtypes and order.
_INEXACT = {"divide": Tolerance(ulps=3), "pow": Tolerance(ulps=16)}

_add = pytorch(torch.add)


def _small(dtype):
    """Numbers that every dtype but bool holds exactly."""
    return array([1, 2, 3, 5, 7], dtype)


def _rank_0_differs(ranked, rank_0):
    """Where a float meets a complex number, PyTorch takes the ranked operand's precision."""
    if ranked in FLOATS:
        return rank_0 in COMPLEX and ranked != "f64" and (ranked, rank_0) != ("f32", "c64")
    return (ranked, rank_0) == ("c64", "f64")


def _mixed_dtypes():
    for first, second in product(ALL, ALL):
        yield Case("add", [_small(first), _small(second)[::-1]], _add)
        if not _rank_0_differs(first, second):
            yield Case("add", [_small(first), array(3, second)], _add)
    mixed = [array([-3, 2, 100], "i8"), array([200, 2, 7], "u8")]
    for op in "multiply", "maximum", "less_than":
        yield Case(op, mixed, pytorch(_ARITHMETIC[op]))
    yield Case("where", [random(5, "bool"), _small("i32"), _small("f16")], pytorch(torch.where))


def _with_scalars(function):
    """Not all of PyTorch's functions take a number; each takes a rank-0 tensor in its place."""

    def call(a, b):
        dtype = torch.result_type(a, b)
        return function(
            *(x if torch.is_tensor(x) else torch.tensor(x, dtype=dtype) for x in (a, b))
        )

    return pytorch(call)


def _both_forms(op, function, x, scalar):
    for inputs in [x, scalar], [scalar, x]:
        yield Case(op, inputs, _with_scalars(function), _INEXACT.get(op, Tolerance()))


def _scalars():
    for dtype, scalar in product(ALL, (True, 3, 2.5, 1 + 2j)):
        if not (dtype in ("f16", "bf16") and isinstance(scalar, complex)):
            yield Case("add", [_small(dtype), scalar], _add)
    for op, function in _ARITHMETIC.items():
        for dtype, scalar in ("f32", 2.5), ("i32", 3), ("i32", 2.5):
            yield from _both_forms(op, function, _small(dtype), scalar)
    for op, function in _BITS.items():
        yield from _both_forms(op, function, _small("i32"), 3)

    yield Case("add", [array([1], "i64"), 2**53 + 2], _add, note="keeps every digit")
    yield Case("multiply", [array([2**-10], "f16"), 2.0**20], pytorch(torch.mul), note="in f32")
    yield Case("equal", [array([0.1], "f16"), 0.1], pytorch(torch.eq), note="in f16")


def _shapes():
    shapes = [
        ((4, 37), (37,)),
        ((4, 37), (4, 1)),
        ((2, 3, 4, 5), (1, 3, 1, 1)),
        ((5, 1, 3), (4, 1)),
        ((), ()),
        ((3, 0), (1,)),
    ]
    for first, second in shapes:
        yield Case("subtract", [random(first), random(second, seed=1)], pytorch(torch.sub))
    x, y = random((19, 38)), random((38, 19), seed=1)
    for inputs in [x, y.T], [x[::-1, 1::2], y[19:]], [x[:, :19], np.broadcast_to(y[3], (19, 19))]:
        yield Case("subtract", inputs, pytorch(torch.sub), note="of views")


def _differences():
    one = partial(array, [1])
    yield Difference(
        "add",
        [one("f32"), array(1, "c128")],
        _add,
        reason="a rank-0 tensor yields only to one of its own kind",
        ours=array([2], "c128"),
        theirs=array([2], "c64"),
    )
    yield Difference(
        "add",
        [one("f16"), 1j],
        pytorch(lambda x, s: (x + s).real),
        call=lambda device, x, s: device.run("real", *device.run("add", x, s)),
        reason="there is no complex dtype of halves, so the parts are f32",
        ours=one("f32"),
        theirs=one("f16"),
    )
    yield Difference(
        "add",
        [one("u8"), 300],
        _add,
        reason="a scalar that the result's dtype cannot hold is a mistake, and does not wrap",
        ours=Refusal("VALUE"),
        theirs=array([45], "u8"),
    )
    yield Difference(
        "add",
        [one("i32"), one("f32")],
        paddle(lambda paddle, a, b: a + b),
        reason="any two dtypes promote, as in PyTorch",
        ours=array([2]),
        theirs=Refusal("Type promotion only support"),
    )


def cases():
    yield from _mixed_dtypes()
    yield from _scalars()
    yield from _shapes()
    yield from _differences()
