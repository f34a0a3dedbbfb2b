"""Expressions from text, against the same ops one by one in PyTorch."""

import numpy as np
import torch
from torch.nn import functional

from tools.clarion import Expression

from ..case import Case, Difference
from ..oracles import pytorch, pytorch64
from ..samples import FLOATS, array, epsilon, random
from ..tolerance import EXACT, rounded


def _call(text):
    """The inputs are in the order in which their names first appear."""
    return lambda device, *inputs: device.bind(Expression(text), *inputs).outputs


def _case(text, inputs, oracle, tolerance=EXACT):
    return Case("expression", inputs, oracle, tolerance, call=_call(text), note=text)


def _chains(dtype):
    a, b, row = random((9, 131), dtype), random((9, 131), dtype, seed=1), random(131, dtype, seed=2)
    # A few ops of at most 4 ULP each, on terms of about 1.
    near = rounded(relative=16 * epsilon(dtype), absolute=16 * epsilon(dtype))
    for text, inputs, function in [
        ("silu(a) * b + 0.5", [a, b], lambda a, b: functional.silu(a) * b + 0.5),
        (
            "gelu(x + bias, approximate=true) * s",
            [a, row, 0.75],
            lambda x, bias, s: functional.gelu(x + bias, approximate="tanh") * s,
        ),
        ("-a * b - a / (2 + abs(b)) - 1", [a, b], lambda a, b: -a * b - a / (2 + b.abs()) - 1),
        (
            "where((a > 0) & (b <= a), tanh(a), leaky_relu(b, slope=0.25))",
            [a, b],
            lambda a, b: torch.where((a > 0) & (b <= a), a.tanh(), functional.leaky_relu(b, 0.25)),
        ),
        (
            "d = a - b; d, a < b, reduce_mean(d * d, axes=[-1])",
            [a, b],
            lambda a, b: (a - b, a < b, (a - b).square().mean(-1)),
        ),
        (
            "reduce_max(a * b, axes=[0], keepdim=true)",
            [a.T, row[:, np.newaxis]],
            lambda a, b: (a * b).amax(0, keepdim=True),
        ),
    ]:
        yield _case(text, inputs, pytorch64(function), near)


def _mixed_dtypes():
    i, u, h = random(37, "i32"), random(37, "u8"), array(np.arange(37), "f16")
    yield _case("(i * 3 + u) ^ ~i", [i, u], pytorch(lambda i, u: (i * 3 + u) ^ ~i))
    yield _case("u + h, u > h", [u, h], pytorch(lambda u, h: (u + h, u > h)))
    yield _case("cast(x, bf16) * 2", [random(37)], pytorch(lambda x: x.bfloat16() * 2))
    yield _case("reduce_sum(u > 100)", [u], pytorch(lambda u: (u > 100).sum()))


def cases():
    for dtype in FLOATS:
        yield from _chains(dtype)
    yield from _mixed_dtypes()
    yield Difference(
        "expression",
        [array([2048], "f16")],
        pytorch(lambda x: x + 1 - x),
        call=_call("x + 1 - x"),
        reason="only casts and outputs round to f16, not each step",
        ours=array([1], "f16"),
        theirs=array([0], "f16"),
    )
