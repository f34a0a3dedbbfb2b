"""Quantisation, and the integer layers against PyTorch's float64 ones, whose sums are exact."""

from functools import partial

import numpy as np
import torch
from torch.nn import functional

from ..case import Case
from ..oracles import pytorch
from ..samples import array, random, uniform
from ..tolerance import rounded

_TYPES = {"u8": np.uint8, "i8": np.int8}


def _codes(shape, dtype, seed=0):
    limits = np.iinfo(_TYPES[dtype])
    generator = np.random.default_rng(seed)
    return np.asarray(generator.integers(limits.min, limits.max + 1, shape), _TYPES[dtype])


def _saturate(units, zero):
    limits = torch.iinfo(zero.dtype)
    return (torch.round(units) + zero).clamp(limits.min, limits.max).to(zero.dtype)


def _quantize(x, scale, zero):
    return _saturate(x / scale, zero)


def _dequantize(x, scale, zero):
    return (x.float() - zero) * scale


def _dynamic(x):
    least, greatest = x.min().clamp(max=0), x.max().clamp(min=0)
    scale = (greatest - least) / 255
    zero = torch.round(-least / scale).to(torch.uint8)
    return _quantize(x, scale, zero), scale, zero


def _quantisation():
    scale = uniform((9, 1), 0.01, 3)
    ties = (np.arange(-300, 300, dtype=np.float32) + 0.5) * scale
    x = np.stack([np.nextafter(ties, -np.inf), ties, np.nextafter(ties, np.inf)])
    yield Case("round_divide", [x, scale], pytorch(lambda a, b: torch.round(a / b)))
    for dtype in _TYPES:
        zero = _codes((9, 1), dtype)
        yield Case("quantize", [x, scale, zero], pytorch(_quantize))
        yield Case("dequantize", [_codes((9, 50), dtype), scale, zero], pytorch(_dequantize))
    for mean in (0, 9, -9):
        yield Case("dynamic_quantize", [random((70, 301), mean=mean)], pytorch(_dynamic))


def _layer(op, function, shapes, attributes, dtypes):
    """`function` has the channels of its result last."""
    x, weight = _codes(shapes[0], dtypes[0]), _codes(shapes[1], dtypes[1], 1)
    channels = len(weight)
    x_zero, weight_zero = _codes((), dtypes[0], 2), _codes(channels, dtypes[1], 3)
    bias = np.arange(channels, dtype=np.int32) * 999 - 5000
    x_scale, weight_scale = array(0.02), uniform(channels, 1e-4, 1e-3)

    def sums(x, weight, _x_scale, x_zero, _weight_scale, weight_zero, bias):
        centered = weight.double() - weight_zero.reshape(-1, *[1] * (weight.dim() - 1))
        return function(x.double() - x_zero, centered).int() + bias

    def floats(*inputs):
        return functional.relu(sums(*inputs) * (inputs[2] * inputs[4]))

    def codes(*inputs):
        scale, zero = inputs[-2:]
        return _saturate(sums(*inputs[:7]) * (inputs[2] * inputs[4] / scale), zero)

    def with_residual(*inputs):
        own = _dequantize(codes(*inputs[:12]), *inputs[10:12])
        return _quantize(functional.relu(own + _dequantize(*inputs[7:10])), *inputs[12:])

    bare = [x, weight, None, x_zero, None, weight_zero, bias]
    scaled = [x, weight, x_scale, x_zero, weight_scale, weight_zero, bias]
    coding = [array(0.031), _codes((), dtypes[0], 4)]
    relu = attributes | {"activation": "relu"}
    yield Case(op, bare, pytorch(sums), attributes=attributes)
    yield Case(op, scaled, pytorch(floats), rounded(), attributes=relu)
    yield Case(op, [*scaled, *[None] * 5, *coding], pytorch(codes), attributes=attributes)

    # These scales have few bits, so that their products are exact, fused or not.
    shape = pytorch(sums).compute(*bare)[0].shape
    residual = [_codes(shape, "i8", 5), array(3 / 256), array(-7, "i8")]
    inputs = [*scaled, *residual, array(5 / 128), array(120, "u8"), *coding]
    yield Case(op, inputs, pytorch(with_residual), attributes=relu)


def _conv_channels_last(x, weight, **window):
    return functional.conv2d(x.permute(0, 3, 1, 2), weight, **window).permute(0, 2, 3, 1)


def cases():
    yield from _quantisation()
    for dtypes in (("u8", "i8"), ("i8", "u8")):
        yield from _layer("int8_linear", functional.linear, [(2, 5, 70), (21, 70)], {}, dtypes)
        for weight, window in (
            ((20, 6, 3, 3), {"padding": 1, "stride": 2}),
            ((10, 3, 2, 3), {"padding": 2, "dilation": 2, "groups": 2}),
            ((12, 1, 3, 3), {"padding": 1, "groups": 6}),
        ):
            function = partial(_conv_channels_last, **window)
            attributes = window | {"layout": "NHWC"}
            yield from _layer("int8_conv2d", function, [(2, 7, 9, 6), weight], attributes, dtypes)
