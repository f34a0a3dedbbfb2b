"""Arithmetic on operands of one dtype. promotion.py mixes them."""

from functools import partial
from math import nan

import numpy as np
import torch

from ..case import Case, Difference, Refusal
from ..oracles import paddle, pytorch, pytorch64
from ..samples import (
    ALL,
    COMPLEX,
    FLOATS,
    INTS,
    array,
    epsilon,
    pairs,
    random,
    singles,
    spread,
    widen,
    without,
)
from ..tolerance import Tolerance, rounded
from ._bounds import formula, ulps

_truncate_div = partial(torch.div, rounding_mode="trunc")
_RING = {"add": torch.add, "subtract": torch.sub, "multiply": torch.mul}
_DIVISIONS = {
    "floor_divide": torch.floor_divide,
    "truncate_div": _truncate_div,
    "remainder": torch.remainder,
    "fmod": torch.fmod,
}
_ROUNDINGS = ("floor", "ceil", "trunc", "round")


def _floats(dtype):
    both = pairs(dtype)
    # A correctly rounded result is unique, so PyTorch's own precision is the oracle.
    for op, function in _RING.items():
        yield Case(op, both, pytorch(function))
    yield Case("divide", both, pytorch64(torch.div), ulps(dtype, 2.5, 0))
    yield Case("pow", both, pytorch64(torch.pow), ulps(dtype, 16, 16))

    # PyTorch's vector fmod is undefined once the quotient passes 1e300.
    in_range = without(both, lambda a, b: np.isfinite(a) & (b != 0) & (np.abs(a / b) > 1e300))
    for op, function in _DIVISIONS.items():
        bound = {"fmod": 0, "remainder": 0.5}.get(op, 2.5 if dtype in ("f32", "f64") else 1)
        yield Case(op, in_range, pytorch64(function), Tolerance(ulps=bound))


def _integers(dtype):
    both = pairs(dtype)
    for op, function in _RING.items():
        yield Case(op, both, pytorch(function))
    yield Case("divide", both, pytorch(torch.div), Tolerance(ulps=3))

    # The least integer over -1 can trap in PyTorch.
    least = np.iinfo(both[0].dtype).min
    defined = without(both, lambda a, b: (b == 0) | ((a == least) & (b == -1)))
    for op, function in _DIVISIONS.items():
        yield Case(op, defined, pytorch(function))
    yield Case("pow", without(both, lambda a, b: (a == 0) & (b < 0)), pytorch(torch.pow))


def _complex(dtype):
    both = [spread(dtype), spread(dtype, seed=1)]
    for op, function in (*_RING.items(), ("divide", torch.div)):
        yield Case(op, both, pytorch64(function), ulps(dtype, 0, 0))
    yield Case("abs", both[:1], pytorch64(torch.abs), ulps(dtype, 0, 0))

    # Both compute exp(b ln a), whose error grows with |b ln a|.
    a, b = random(101, dtype), random(101, dtype, seed=1)
    growth = 1 + np.abs(widen(b) * np.log(widen(a)))
    yield Case("pow", [a, b], pytorch64(torch.pow), rounded(relative=8 * epsilon(dtype) * growth))


def _ordered(dtype):
    # PyTorch does not order the two zeros.
    both = without(pairs(dtype), lambda a, b: (a == b) & (np.signbit(a) != np.signbit(b)))
    yield Case("maximum", both, pytorch(torch.maximum))
    yield Case("minimum", both, pytorch(torch.minimum))
    if dtype == "bool":
        return
    x = singles(dtype)
    for op in ("abs", *_ROUNDINGS):
        yield Case(op, [x], pytorch(getattr(torch, op)))
    yield Case("sign", without([x], np.isnan), pytorch(torch.sign))
    for bounds in {"min": 1, "max": 6}, {"min": 2}, {"max": 3}, {"min": 5, "max": 2}:
        yield Case("clamp", [x], pytorch(partial(torch.clamp, **bounds)), attributes=bounds)


def _parts(dtype):
    x = singles(dtype)
    yield Case("real", [x], pytorch(torch.real))
    yield Case("conj", [x], pytorch(torch.conj_physical))
    yield Case("imag", [x], pytorch(torch.imag if dtype in COMPLEX else torch.zeros_like))
    if dtype != "bool":
        # PyTorch's complex negation subtracts from zero, which loses the sign of a zero.
        yield Case("neg", [spread(dtype) if dtype in COMPLEX else x], pytorch(torch.neg))


def _scale(dtype):
    x, attributes = spread(dtype), {"a": 3, "b": 2}
    terms = np.maximum(3 * np.abs(widen(x).astype(complex)), 2)
    if dtype in COMPLEX:
        tolerance = rounded(absolute=8 * epsilon(dtype) * terms)
    else:
        tolerance = formula(dtype, terms)
    yield Case("scale", [x], pytorch64(lambda x: 3 * x + 2), tolerance, attributes=attributes)
    if dtype in ("f32", "f64"):
        oracle = paddle(lambda paddle, x: paddle.scale(x, 3, 2), widens=True)
        yield Case("scale", [x], oracle, tolerance, attributes=attributes)


def _paddle_conventions():
    both = [array([-7, 7, -7, 7, 6], "i32"), array([2, -2, -2, 2, 3], "i32")]
    yield Case("floor_divide", both, paddle(lambda paddle, a, b: paddle.floor_divide(a, b)))
    yield Case("remainder", both, paddle(lambda paddle, a, b: paddle.remainder(a, b)))
    yield Case("divide", both, paddle(lambda paddle, a, b: a / b), Tolerance(ulps=2.5))


def _differences():
    zero, minus_zero = array([0.0]), array([-0.0])
    order = "-0 is less than +0, so the result does not depend on the operands' order"
    yield Difference(
        "maximum",
        [minus_zero, zero],
        pytorch(torch.maximum),
        reason=order,
        ours=zero,
        theirs=minus_zero,
    )
    yield Difference(
        "minimum",
        [zero, minus_zero],
        pytorch(torch.minimum),
        reason=order,
        ours=minus_zero,
        theirs=zero,
    )
    yield Difference(
        "sign",
        [array([nan])],
        pytorch(torch.sign),
        reason="NaN is never lost",
        ours=array([nan]),
        theirs=zero,
    )
    yield Difference(
        "imag",
        [array([2])],
        pytorch(torch.imag),
        reason="a real number has an imaginary part of 0, as in NumPy",
        ours=zero,
        theirs=Refusal("not implemented for tensors with non-complex"),
    )
    yield Difference(
        "pow",
        [array([0], "i32"), array([-1], "i32")],
        pytorch(torch.pow),
        reason="zero to a negative power divides by zero",
        ours=Refusal("DIVZERO"),
        theirs=array([0], "i32"),
    )
    yield Difference(
        "multiply",
        [minus_zero, 2.0],
        paddle(lambda paddle, x, s: x * s),
        reason="Paddle computes x s + 0, which loses the sign of a zero",
        ours=minus_zero,
        theirs=zero,
    )


def cases():
    for dtypes, family in (
        (FLOATS, _floats),
        (INTS, _integers),
        (COMPLEX, _complex),
        (("bool", *INTS, *FLOATS), _ordered),
        (ALL, _parts),
        (INTS + FLOATS + COMPLEX, _scale),
    ):
        for dtype in dtypes:
            yield from family(dtype)
    for op, function in ("add", torch.add), ("multiply", torch.mul):
        yield Case(op, pairs("bool"), pytorch(function))
    yield Case("divide", pairs("bool"), pytorch(torch.div))
    yield from _paddle_conventions()
    yield from _differences()
