"""Matrix products, convolution and pooling."""

import functools

import numpy as np
import torch
from torch.nn import functional

from tools.clarion.layers import packed_conv2d, packed_linear

from ..case import Case
from ..oracles import pytorch, pytorch64
from ..samples import COMPLEX, FLOATS, epsilon, random, widen
from ..tolerance import rounded

_PRODUCTS = [
    ((13, 67), (67, 70)),
    ((67,), (67, 19)),
    ((19, 67), (67,)),
    ((67,), (67,)),
    ((2, 1, 7, 5), (3, 5, 9)),
    ((5,), (2, 5, 9)),
    ((2, 0), (0, 3)),
    ((0, 4), (4, 3)),
]
_ACTIVATIONS = {
    "none": lambda y: y,
    "relu": torch.relu,
    "gelu(approximate=true)": lambda y: functional.gelu(y, approximate="tanh"),
    "clamp(min=0, max=6)": functional.relu6,
}
# The weight's shape, and the attributes.
CONVOLUTIONS = [
    ((10, 6, 3, 3), {"padding": (1, 1, 1, 1)}),
    ((10, 6, 1, 1), {}),
    ((10, 3, 2, 3), {"stride": (2, 3), "padding": (0, 2, 1, 3), "dilation": (3, 2), "groups": 2}),
    ((6, 1, 3, 3), {"stride": (2, 2), "padding": (1, 1, 1, 1), "groups": 6}),
    ((12, 1, 5, 5), {"padding": (2, 2, 2, 2), "groups": 6}),
]
# The kernel, the stride and the padding.
POOLS = [
    ((2, 2), (2, 2), (0, 0)),
    ((3, 3), (2, 2), (1, 1)),
    ((2, 4), (3, 3), (1, 2)),
    ((12, 3), (2, 1), (1, 0)),
]


def _sums(function, inputs, terms, dtype):
    """n epsilon of the terms' magnitudes, and a little more for an activation."""
    (sizes,) = pytorch64(function).compute(*(np.abs(widen(x)) for x in inputs))
    return rounded(absolute=epsilon(dtype) * (1.2 * (terms + 1) * sizes + 4 * (1 + sizes)))


def _matmul(a, b, dtype):
    if dtype in ("i32", "i64"):
        return Case("matmul", [a, b], pytorch(torch.matmul))
    tolerance = _sums(torch.matmul, [a, b], a.shape[-1], dtype)
    return Case("matmul", [a, b], pytorch64(torch.matmul), tolerance)


def _layer(op, function, packed, inputs, dtype, attributes):
    """By name, and then with a packed weight."""
    activation = _ACTIVATIONS[attributes["activation"]]
    oracle = pytorch64(lambda *xs: activation(function(*xs)))
    tolerance = _sums(function, inputs, inputs[1][0].size, dtype)
    yield Case(op, inputs, oracle, tolerance, attributes=attributes)

    def call(device, *tensors):
        return packed(device, *tensors, **attributes).outputs

    yield Case(op, inputs, oracle, tolerance, attributes=attributes, call=call, note="packed")


def _linear(dtype, weight_dtype, activation):
    weight, bias = random((70, 33), weight_dtype, seed=1), random(70, weight_dtype, seed=2)
    for shape in (2, 9, 33), (33,):
        inputs = [random(shape, dtype), weight, bias]
        attributes = {"activation": activation}
        yield from _layer("linear", functional.linear, packed_linear, inputs, dtype, attributes)


def images(dtype, layout):
    return random((2, 6, 11, 19) if layout == "NCHW" else (2, 11, 19, 6), dtype)


def _volumes(dtype, layout):
    return random((2, 6, 5, 7, 9) if layout == "NCHW" else (2, 5, 7, 9, 6), dtype)


def _in_layout(function, layout):
    if layout == "NCHW":
        return function
    return lambda x, *rest: function(x.movedim(-1, 1), *rest).movedim(1, -1)


def conv2d_function(layout, attributes):
    top, left, bottom, right = attributes.get("padding", (0, 0, 0, 0))
    others = {name: value for name, value in attributes.items() if name != "padding"}

    def function(x, weight, bias):
        padded = functional.pad(x, (left, right, top, bottom))
        return functional.conv2d(padded, weight, bias, **others)

    return _in_layout(function, layout)


def pool_function(op, layout, window, **flags):
    return _in_layout(lambda x: getattr(functional, op)(x, *window, **flags), layout)


def _conv2d(dtype, layout, shape, attributes):
    function = conv2d_function(layout, attributes)
    inputs = [images(dtype, layout), random(shape, dtype, seed=1), random(shape[0], dtype, seed=2)]
    given = attributes | {"layout": layout, "activation": "clamp(min=0, max=6)"}
    return _layer("conv2d", function, packed_conv2d, inputs, dtype, given)


def _pool(op, x, dtype, layout, window, **flags):
    kernel, stride, padding = window
    function = pool_function(op, layout, window, **flags)
    attributes = {"kernel": kernel, "stride": stride, "padding": padding, "layout": layout} | flags
    if op.startswith("max"):
        return Case(op, [x], pytorch64(function), attributes=attributes)
    (sizes,) = pytorch64(function).compute(np.abs(widen(x)))
    tolerance = rounded(absolute=(np.log2(np.prod(kernel)) + 16) * epsilon(dtype) * sizes)
    return Case(op, [x], pytorch64(function), tolerance, attributes=attributes)


def _pools(dtype, layout):
    x = images(dtype, layout)
    holed = x.copy()
    holed[0, 3, 4, 5] = np.nan
    for window in POOLS:
        for ceil_mode in False, True:
            yield _pool("max_pool2d", holed, dtype, layout, window, ceil_mode=ceil_mode)
            for counts in False, True:
                flags = {"ceil_mode": ceil_mode, "count_include_pad": counts}
                yield _pool("avg_pool2d", x, dtype, layout, window, **flags)


def _volume_cases(dtype, layout):
    """Transposed convolutions, and the ops with three spatial axes."""
    given = {"stride": 2, "padding": 1, "dilation": 2, "groups": 2}
    for op, axes, shape, extra in (
        ("conv_transpose2d", 2, (6, 5, 3, 4), {"output_padding": 1}),
        ("conv_transpose3d", 3, (6, 5, 2, 3, 3), {"output_padding": 1}),
        ("conv3d", 3, (10, 3, 2, 3, 3), {}),
    ):
        x = images(dtype, layout) if axes == 2 else _volumes(dtype, layout)
        inputs = [x, random(shape, dtype, seed=1), random(10, dtype, seed=2)]
        function = _in_layout(functools.partial(getattr(functional, op), **given, **extra), layout)
        tolerance = _sums(function, inputs, inputs[1].size // 10, dtype)
        attributes = given | extra | {"layout": layout}
        yield Case(op, inputs, pytorch64(function), tolerance, attributes=attributes)
    x, window = _volumes(dtype, layout), ((2, 3, 4), (2, 1, 3), (1, 1, 2))
    for ceil_mode in False, True:
        yield _pool("max_pool3d", x, dtype, layout, window, ceil_mode=ceil_mode, dilation=2)
        flags = {"ceil_mode": ceil_mode, "count_include_pad": not ceil_mode}
        yield _pool("avg_pool3d", x, dtype, layout, window, **flags)


def cases():
    for dtype in (*FLOATS, *COMPLEX, "i32", "i64"):
        for a, b in _PRODUCTS:
            yield _matmul(random(a, dtype), random(b, dtype, seed=1), dtype)
        yield _matmul(random((40, 21), dtype).T, random((35, 40), dtype, seed=1).T, dtype)
    for activation in _ACTIVATIONS:
        yield from _linear("f32", "f32", activation)
    for dtypes in ("f32", "f16"), ("f32", "bf16"), ("f16", "f16"), ("f64", "f64"):
        yield from _linear(*dtypes, "relu")
    for dtype in "f32", "f16":
        for layout in "NCHW", "NHWC":
            for shape, attributes in CONVOLUTIONS:
                yield from _conv2d(dtype, layout, shape, attributes)
            yield from _pools(dtype, layout)
        yield from _volume_cases(dtype, "NCHW" if dtype == "f32" else "NHWC")
