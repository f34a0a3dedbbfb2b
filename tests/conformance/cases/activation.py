"""Activations, and their backward ops against autograd."""

from functools import partial
from math import inf, pi, sqrt

import numpy as np
import torch
from torch.nn import functional

from ..case import Case, Difference
from ..oracles import gradients, paddle, pytorch, pytorch64
from ..samples import FLOATS, array, random, singles, spread, uniform, widen, without
from ..tolerance import EXACT, Tolerance
from ._bounds import formula

_gelu_tanh = partial(functional.gelu, approximate="tanh")


def _gelu_sigmoid(x):
    """The same function. In its gradient PyTorch's 1 + tanh u cancels, beyond the bound for f64."""
    return x * torch.sigmoid(2 * sqrt(2 / pi) * (x + 0.044715 * x**3))


# Each op, its attributes, and PyTorch's function.
_PLAIN = [
    ("leaky_relu", {}, functional.leaky_relu),
    ("leaky_relu", {"slope": 1.5}, partial(functional.leaky_relu, negative_slope=1.5)),
    ("sigmoid", {}, torch.sigmoid),
    # From 20 on PyTorch returns x, which is not yet exact in float64.
    ("softplus", {}, partial(functional.softplus, threshold=50)),
    ("elu", {}, functional.elu),
    ("elu", {"alpha": 0.25}, partial(functional.elu, alpha=0.25)),
]
# These are x times a gate.
_GATED = [
    ("gelu", {}, functional.gelu),
    ("gelu", {"approximate": True}, _gelu_tanh),
    ("silu", {}, functional.silu),
    ("mish", {}, functional.mish),
    ("hard_swish", {}, functional.hardswish),
]
_BACKWARD_FROM_X = [
    ("leaky_relu_backward", {}, functional.leaky_relu),
    ("leaky_relu_backward", {"slope": 0.25}, partial(functional.leaky_relu, negative_slope=0.25)),
    ("gelu_backward", {}, functional.gelu),
    ("gelu_backward", {"approximate": True}, _gelu_sigmoid),
    ("log_sigmoid_backward", {}, functional.logsigmoid),
    ("silu_backward", {}, functional.silu),
    ("hard_swish_backward", {}, functional.hardswish),
]
# These take the forward op's output: the op, its inverse, and the range of its outputs.
_BACKWARD_FROM_Y = [
    ("sigmoid_backward", torch.sigmoid, torch.logit, (0, 1)),
    ("tanh_backward", torch.tanh, torch.atanh, (-1, 1)),
]


def _is_huge(x):
    """PyTorch's products overflow, or reach inf times 0, where Clarion gives the limit."""
    return np.abs(x) > 1e100


def _autograd(forward, inverse=lambda x: x):
    return pytorch64(lambda x, dy: gradients(forward, [inverse(x)], dy))


def _forward(dtype):
    x = singles(dtype)
    yield Case("relu", without([x], lambda x: (x == 0) & np.signbit(x)), pytorch(torch.relu))
    for op, attributes, function in _PLAIN:
        yield Case(op, [x], pytorch64(function), formula(dtype), attributes=attributes)

    steep = pytorch64(partial(functional.leaky_relu, negative_slope=-1.5))
    nonzero = without([x], lambda x: x == 0)
    yield Case("leaky_relu", nonzero, steep, formula(dtype), attributes={"slope": -1.5})
    no_underflow = without([x], lambda x: x > 700)
    yield Case("log_sigmoid", no_underflow, pytorch64(functional.logsigmoid), formula(dtype))

    (modest,) = without([x], _is_huge)
    gated = formula(dtype, np.minimum(np.abs(widen(modest)), 1))
    for op, attributes, function in _GATED:
        yield Case(op, [modest], pytorch64(function), gated, attributes=attributes)

    sixth, fifth = {"alpha": 1 / 6}, paddle(_paddle_hard_sigmoid, widens=True)
    hard = pytorch64(functional.hardsigmoid)
    yield Case("hard_sigmoid", [x], hard, formula(dtype, 1.0), attributes=sixth)
    if dtype != "f64":  # Paddle keeps its attributes in f32.
        yield Case("hard_sigmoid", [spread(dtype)], fifth, formula(dtype, 1.0))

    inputs = [random((2, 3, 5, 7), dtype), random((1, 3, 1, 1), dtype, seed=1)]
    per_channel = pytorch64(lambda x, alpha: functional.prelu(x, alpha.flatten()))
    yield Case("prelu", inputs, per_channel, formula(dtype))


def _paddle_hard_sigmoid(paddle, x):
    return paddle.nn.functional.hardsigmoid(x, slope=0.2, offset=0.5)


def _backward(dtype):
    (x,) = without([singles(dtype)], _is_huge)
    dy = random(x.shape, dtype, seed=5)
    tolerance = formula(dtype, dy, signed_zeros=False)
    for op, attributes, forward in _BACKWARD_FROM_X:
        yield Case(op, [x, dy], _autograd(forward), tolerance, attributes=attributes)
    for op, forward, inverse, (low, high) in _BACKWARD_FROM_Y:
        y = uniform(x.shape, low, high, dtype)
        yield Case(op, [y, dy], _autograd(forward, inverse), tolerance)
    if dtype != "f64":
        oracle = _autograd(_gelu_tanh)
        yield Case("gelu_backward", [x, dy], oracle, tolerance, attributes={"approximate": True})
    yield Case("relu_backward", [x, dy], _autograd(torch.relu), EXACT)

    def cross_entropy(logits, target, dy):
        loss = partial(functional.binary_cross_entropy_with_logits, target=target, reduction="none")
        return gradients(loss, [logits], dy)

    inputs = [x, uniform(x.shape, 0, 1, dtype), dy]
    yield Case("sigmoid_cross_entropy_backward", inputs, pytorch64(cross_entropy), tolerance)


def _differences():
    limit = "at an infinity an op gives its limit, not inf times 0"
    minus_inf, nan = array([-inf]), array([np.nan])
    for op, attributes, function in _GATED:
        yield Difference(
            op,
            [minus_inf],
            pytorch(function),
            attributes=attributes,
            reason=limit,
            ours=array([-0.0]),
            theirs=nan,
        )
    for op, forward in ("gelu_backward", functional.gelu), ("silu_backward", functional.silu):
        yield Difference(
            op,
            [array([inf]), array([2])],
            _autograd(forward),
            reason=limit,
            ours=array([2]),
            theirs=array([np.nan], "f64"),
        )
    yield Difference(
        "relu",
        [array([-0.0])],
        pytorch(torch.relu),
        reason="all that is not positive gives the same zero",
        ours=array([0.0]),
        theirs=array([-0.0]),
    )
    yield Difference(
        "leaky_relu",
        [array([0.0])],
        pytorch(partial(functional.leaky_relu, negative_slope=-1)),
        attributes={"slope": -1},
        reason="a zero is not negative, so no slope changes it",
        ours=array([0.0]),
        theirs=array([-0.0]),
    )
    yield Difference(
        "log_sigmoid",
        [array([inf])],
        pytorch(functional.logsigmoid),
        reason="the function is negative everywhere, so it underflows to -0",
        ours=array([-0.0]),
        theirs=array([0.0]),
    )
    for oracle in (
        pytorch(functional.hardsigmoid),
        paddle(lambda paddle, x: paddle.nn.functional.hardsigmoid(x)),
    ):
        yield Difference(
            "hard_sigmoid",
            [array([1.5])],
            oracle,
            reason="alpha defaults to 0.2, as in ONNX and Paddle's raw op, not to 1/6",
            ours=array([0.8]),
            theirs=array([0.75]),
            tolerance=Tolerance(ulps=4),
        )


def cases():
    for dtype in FLOATS:
        yield from _forward(dtype)
        yield from _backward(dtype)
    yield from _differences()
