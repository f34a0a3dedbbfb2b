"""Comparisons, predicates, selection and bit ops."""

import torch

from ..case import Case
from ..oracles import paddle, pytorch
from ..samples import ALL, COMPLEX, INTS, pairs, random, singles

_EQUALITIES = {"equal": torch.eq, "not_equal": torch.ne}
_ORDERINGS = {
    "less_than": torch.lt,
    "less_equal": torch.le,
    "greater_than": torch.gt,
    "greater_equal": torch.ge,
}


def _any_dtype(dtype):
    both = pairs(dtype)
    for op, function in (_EQUALITIES | ({} if dtype in COMPLEX else _ORDERINGS)).items():
        yield Case(op, both, pytorch(function))
    for op in "isnan", "isinf", "isfinite":
        yield Case(op, [singles(dtype)], pytorch(getattr(torch, op)))
    yield Case("where", [random(both[0].shape, "bool"), *both], pytorch(torch.where))


def _bits(dtype):
    for op in "bitwise_and", "bitwise_or", "bitwise_xor":
        yield Case(op, pairs(dtype), pytorch(getattr(torch, op)))
    yield Case("bitwise_not", [singles(dtype)], pytorch(torch.bitwise_not))


def _shifts(dtype):
    both = pairs(dtype)
    yield Case("shift_left", both, pytorch(torch.bitwise_left_shift))
    yield Case("shift_right", both, pytorch(torch.bitwise_right_shift))
    # Only Paddle has a logical shift.
    logical = paddle(lambda paddle, a, b: paddle.bitwise_right_shift(a, b, is_arithmetic=False))
    yield Case("shift_right", both, logical, attributes={"arithmetic": False})


def cases():
    for dtype in ALL:
        yield from _any_dtype(dtype)
    for dtype in ("bool", *INTS):
        yield from _bits(dtype)
    for dtype in INTS:
        yield from _shifts(dtype)
