"""The random ops. No framework exposes this stream, so their distributions are compared."""

import numpy as np
import torch

from ..case import Case
from ..oracles import Oracle, paddle, pytorch, pytorch64
from ..samples import FLOATS, array, random
from ..tolerance import Tolerance

_COUNT = 1 << 16
# Two samples' distribution functions differ by more than this once in a million times.
_DISTANCE = Tolerance(absolute=2.7 * (2 / _COUNT) ** 0.5)
_POINTS = np.linspace(-5, 5, 41)


def _shares_below(sample):
    return np.mean(sample[:, None] <= _POINTS, axis=0).astype(np.float32)


def _distribution(op, attributes, fill):
    def ours(device):
        (sample,) = device.run(op, shape=[_COUNT], seed=3, **attributes)
        return [device.strided(_shares_below(sample.numpy()))]

    def theirs():
        torch.manual_seed(0)
        return [_shares_below(fill(torch.empty(_COUNT)).numpy())]

    return Case(op, [], Oracle("PyTorch", theirs), _DISTANCE, attributes=attributes, call=ours)


def _dropout_without_draws(dtype):
    x = random((7, 33), dtype)
    mask = random(x.shape, "bool")
    backward = pytorch64(lambda m, dy: torch.ops.aten.native_dropout_backward(dy, m, 1 / 0.7))
    tolerance = Tolerance(ulps=2.5, signed_zeros=False)
    yield Case("dropout_backward", [mask, x], backward, tolerance, attributes={"p": 0.3})
    inference = pytorch(lambda x: torch.dropout(x, 0.3, False))
    yield Case("dropout", [x], inference, attributes={"p": 0.3, "is_test": True})


def _dropout_distribution():
    def ours(device, x):
        y, _ = device.run("dropout", x, p=0.3, seed=3)
        return [device.strided(_shares_below(y.numpy()))]

    def theirs(x):
        torch.manual_seed(0)
        return [_shares_below(torch.dropout(torch.tensor(x), 0.3, True).numpy())]

    return Case("dropout", [random(_COUNT)], Oracle("PyTorch", theirs), _DISTANCE, call=ours)


def cases():
    yield _distribution("bernoulli_mask", {"p": 0.3}, lambda x: x.bernoulli_(0.7))
    yield _distribution("uniform", {"low": -1, "high": 3}, lambda x: x.uniform_(-1, 3))
    yield _distribution("normal", {"mean": 1, "std": 1.5}, lambda x: x.normal_(1, 1.5))
    yield _dropout_distribution()
    for dtype in FLOATS:
        yield from _dropout_without_draws(dtype)

    mode = "downscale_in_infer"
    yield Case(
        "dropout",
        [array([[1, -2, 0.3]])],
        paddle(lambda paddle, x: paddle.nn.functional.dropout(x, 0.25, training=False, mode=mode)),
        attributes={"p": 0.25, "is_test": True, "mode": mode},
    )
