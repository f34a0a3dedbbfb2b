"""The gradients of convolution and pooling, against autograd on the forward ops' cases."""

import numpy as np
import torch

from ..case import Case
from ..oracles import gradients, pytorch64
from ..samples import array, epsilon, random, widen
from ..tolerance import rounded
from .linalg import CONVOLUTIONS, POOLS, conv2d_function, images, pool_function


def _upstream(forward, inputs, dtype):
    """A dy for what `forward` makes of the inputs."""
    (y,) = pytorch64(forward).compute(*inputs)
    return random(y.shape, dtype, seed=3)


def _conv2d(dtype, layout, shape, attributes):
    forward = conv2d_function(layout, attributes)

    def backward(x, weight, dy):
        return gradients(forward, [x, weight, torch.zeros(shape[0], dtype=dy.dtype)], dy)

    x, weight = images(dtype, layout), random(shape, dtype, seed=1)
    dy = _upstream(forward, [x, weight, None], dtype)
    sizes = pytorch64(backward).compute(*(np.abs(widen(t)) for t in (x, weight, dy)))
    terms = [weight[:, 0].size, dy.size // shape[0], dy.size // shape[0]]
    bounds = [rounded(absolute=n * epsilon(dtype) * s) for n, s in zip(terms, sizes, strict=True)]
    given = attributes | {"layout": layout}
    return Case("conv2d_backward", [x, weight, dy], pytorch64(backward), bounds, attributes=given)


def _pool(op, x, dtype, layout, window, **flags):
    forward = pool_function(op, layout, window, **flags)
    oracle = pytorch64(lambda x, dy: gradients(forward, [x], dy))
    dy = _upstream(forward, [x], dtype)
    (sizes,) = oracle.compute(x, np.abs(widen(dy)))
    given = dict(zip(("kernel", "stride", "padding"), window, strict=True), layout=layout, **flags)
    bound = rounded(absolute=16 * epsilon(dtype) * sizes)
    return Case(f"{op}_backward", [x, dy], oracle, bound, attributes=given)


def _pools(dtype, layout):
    x = images(dtype, layout)
    tied = array(np.round(widen(x)), dtype)
    tied.flat[::23] = np.nan
    tied[1, 2:5, 2:8, 1:5] = -np.inf
    for window in POOLS:
        for ceil_mode in False, True:
            yield _pool("max_pool2d", tied, dtype, layout, window, ceil_mode=ceil_mode)
            for counts in False, True:
                flags = {"ceil_mode": ceil_mode, "count_include_pad": counts}
                yield _pool("avg_pool2d", x, dtype, layout, window, **flags)


def cases():
    for dtype in "f32", "f16":
        for layout in "NCHW", "NHWC":
            for shape, attributes in CONVOLUTIONS:
                yield _conv2d(dtype, layout, shape, attributes)
            yield from _pools(dtype, layout)
