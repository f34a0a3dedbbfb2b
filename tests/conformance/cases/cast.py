"""All 144 casts, and to_byte."""

from itertools import product

import numpy as np
import torch

from tools.clarion import DTYPES
from tools.pytorch import to_torch

from ..case import Case, Difference
from ..oracles import pytorch
from ..samples import ALL, COMPLEX, FLOATS, INTS, array, singles, without


def _to(dtype):
    target = to_torch(array([], dtype)).dtype
    # Dropping the imaginary part first spares PyTorch's warning that it does so.
    keeps_both = dtype in ("bool", *COMPLEX)
    return pytorch(lambda x: (x if keeps_both else x.real).to(target))


def _defined(source, target):
    """Samples on which PyTorch's conversion is defined."""
    x = singles(source)
    if source not in FLOATS + COMPLEX or target not in INTS:
        return x
    limits = np.iinfo(DTYPES[target])
    return without([x], lambda x: ~((x.real > limits.min - 1) & (x.real < limits.max + 1)))[0]


def _differences():
    yield Difference(
        "cast",
        [array([300, -1])],
        _to("u8"),
        attributes={"dtype": "u8"},
        reason="a float saturates, where C leaves the result undefined; to_byte wraps",
        ours=array([255, 0], "u8"),
        theirs=array([44, 255], "u8"),
    )


def cases():
    for source, target in product(ALL, ALL):
        yield Case("cast", [_defined(source, target)], _to(target), attributes={"dtype": target})
    for dtype in ALL:
        through_i64 = pytorch(lambda x: x.real.to(torch.int64).to(torch.uint8))
        yield Case("to_byte", [_defined(dtype, "i64")], through_i64)
    above_a_tie = array([1 + 2**-8 + 2**-40], "f64")
    yield Case("cast", [above_a_tie], _to("bf16"), attributes={"dtype": "bf16"}, note="rounds once")
    yield from _differences()
