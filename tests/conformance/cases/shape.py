"""Shape and creation ops, which are exact."""

import itertools

import torch
from torch.nn import functional

from tools.pytorch import to_torch

from ..case import Case, Difference, Refusal
from ..oracles import paddle, pytorch
from ..samples import ALL, FLOATS, INTS, array, epsilon, random, singles
from ..tolerance import rounded

# For an x of shape (2, 1, 3, 4).
_UNARY = [
    ("reshape", {"shape": [4, -1, 2]}, lambda x: x.reshape(4, -1, 2)),
    ("flatten", {"start": 1, "stop": -2}, lambda x: x.flatten(1, -2)),
    ("flatten", {}, torch.flatten),
    ("squeeze", {}, torch.squeeze),
    ("squeeze", {"axes": [0, -3]}, lambda x: x.squeeze((0, -3))),
    ("unsqueeze", {"axes": [-2]}, lambda x: x.unsqueeze(-2)),
    ("expand", {"shape": [2, -1, 5, 3, -1]}, lambda x: x.expand(2, -1, 5, 3, -1)),
    ("transpose", {"perm": [2, -1, 0, 1]}, lambda x: x.permute(2, -1, 0, 1)),
    ("reverse_axes", {}, lambda x: x.permute(3, 2, 1, 0)),
    ("matrix_transpose", {}, lambda x: x.mT),
    ("item", {"indices": [1, 0, -1, 2]}, lambda x: x[1, 0, -1, 2]),
    ("item", {"indices": [-7]}, lambda x: x.flatten()[-7]),
    ("tile", {"repeats": [3, 1, 2]}, lambda x: x.tile(3, 1, 2)),
    ("tile", {"repeats": [2, 2, 1, 1, 2]}, lambda x: x.tile(2, 2, 1, 1, 2)),
    (
        "pad",
        {"before": [1, 0, -1, 2], "after": [0, 2, 1, -1], "value": 1},
        lambda x: functional.pad(x, (2, -1, -1, 1, 0, 2, 1, 0), value=1),
    ),
    ("clone", {}, torch.clone),
    ("full_like", {"value": 2.75}, lambda x: torch.full_like(x, 2.75)),
    ("to", {"dtype": "bool"}, lambda x: x.to(torch.bool)),
]


def _torch_dtype(dtype):
    return to_torch(array([], dtype)).dtype


def _moves(dtype):
    x = random((2, 1, 3, 4), dtype)
    for view in (x, random((4, 3, 1, 2), dtype).T[::-1]):
        for op, attributes, function in _UNARY:
            yield Case(op, [view], pytorch(function), attributes=attributes)

    rows = [singles(dtype), random((), dtype), random(3, dtype)]
    yield Case("meshgrid", rows, pytorch(lambda *xs: torch.meshgrid(*xs, indexing="ij")))
    parts = [x, random((2, 1, 0, 4), dtype), random((2, 1, 5, 4), dtype, seed=1)]
    yield Case("concat", parts, pytorch(lambda *xs: torch.cat(xs, -2)), attributes={"axis": -2})
    yield Case(
        "stack", [x, x[::-1]], pytorch(lambda *xs: torch.stack(xs, 4)), attributes={"axis": 4}
    )
    yield Case("copy", [x.copy(), random((3, 1), "i8")], pytorch(lambda dst, src: dst.copy_(src)))
    yield Case(
        "as_strided",
        [x],
        pytorch(lambda x: x.as_strided((3, 4), (2, 5), 1)),
        attributes={"shape": [3, 4], "strides": [2, 5], "offset": 1},
    )
    yield Case(
        "full",
        [],
        pytorch(lambda: torch.full((2, 3), 3.5, dtype=_torch_dtype(dtype))),
        attributes={"shape": [2, 3], "value": 3.5, "dtype": dtype},
    )


def _slice(start, end, step):
    """PyTorch has no negative steps, so Python's own slices pick the positions."""
    return Case(
        "slice",
        [random((2, 5), "i32")],
        pytorch(lambda x: x[:, list(range(5)[start:end:step])]),
        attributes={"axes": [-1], "starts": [start], "ends": [end], "steps": [step]},
    )


def _arange(dtype, start, stop, step):
    """PyTorch's narrow floats gather error, so its f64 is the oracle."""
    exact = torch.float64 if dtype in FLOATS else _torch_dtype(dtype)
    return Case(
        "arange",
        [],
        pytorch(lambda: torch.arange(start, stop, step, dtype=exact)),
        rounded(absolute=2 * epsilon(dtype) * (abs(start) + abs(stop))),
        attributes={"start": start, "stop": stop, "step": step, "dtype": dtype},
        dtypes=[dtype],
    )


def cases():
    for dtype in ALL:
        yield from _moves(dtype)
    bounds = (-7, -5, -1, 0, 2, 5, 7)
    yield from itertools.starmap(_slice, itertools.product(bounds, bounds, (-3, -1, 1, 2)))
    yield from (_arange(dtype, 100, 2, -7) for dtype in INTS + FLOATS)
    yield from (_arange(dtype, -1.3, 7.7, 0.1) for dtype in FLOATS)

    yield Case(
        "unsqueeze",
        [random((5, 2))],
        paddle(lambda paddle, x: paddle.unsqueeze(x, [0, 0, 3])),
        attributes={"axes": [0, 0, 3]},
    )
    yield Difference(
        "full",
        [],
        pytorch(lambda: torch.full((1,), 300.0, dtype=torch.int8)),
        attributes={"shape": [1], "value": 300.0, "dtype": "i8"},
        reason="the value is converted as a cast converts it",
        ours=array([127], "i8"),
        theirs=Refusal("overflow"),
    )
