"""Mathematical functions, and their backward ops against autograd."""

import torch

from ..case import Case
from ..oracles import gradients, pytorch64
from ..samples import FLOATS, pairs, random, singles, uniform
from ._bounds import formula, ulps

# The bounds in f32 and in f64, in ULP. PyTorch's functions have the same names.
_UNARY = {
    "exp": (2, 3),
    "expm1": (4, 3),
    "log": (2, 3),
    "log1p": (4, 2),
    "sqrt": (2, 1),
    "rsqrt": (2, 2),
    "reciprocal": (2, 1),
    "sin": (4, 4),
    "cos": (4, 4),
    "asin": (4, 4),
    "acos": (4, 4),
    "atan": (4, 5),
    "sinh": (4, 4),
    "cosh": (4, 4),
    "tanh": (4, 5),
    "asinh": (4, 4),
    "acosh": (4, 4),
    "atanh": (4, 5),
    "erf": (4, 16),
    "erfc": (16, 16),
}

# The forward op, what takes the first input back to the forward op's, and that input's range.
# The ranges stop short of the poles, where autograd's own formulas lose digits.
_BACKWARD = {
    "asin_backward": (torch.asin, lambda x: x, (-0.99, 0.99)),
    "asinh_backward": (torch.asinh, torch.sinh, (-20, 20)),
    "acosh_backward": (torch.acosh, torch.cosh, (0.1, 20)),
}


def _backward(op, dtype):
    forward, to_input, (low, high) = _BACKWARD[op]
    x, dy = uniform(201, low, high, dtype), random(201, dtype, seed=1)
    oracle = pytorch64(lambda x, dy: gradients(forward, [to_input(x)], dy))
    return Case(op, [x, dy], oracle, formula(dtype, dy))


def cases():
    for dtype in FLOATS:
        for op, bounds in _UNARY.items():
            yield Case(op, [singles(dtype)], pytorch64(getattr(torch, op)), ulps(dtype, *bounds))
        yield Case("atan2", pairs(dtype), pytorch64(torch.atan2), ulps(dtype, 4, 6))
        for op in _BACKWARD:
            yield _backward(op, dtype)
