"""Layers on quantised weights, against PyTorch's on the weight that the codes were made from."""

import numpy as np
import torch
from torch.nn import functional

from ..case import Case
from ..oracles import pytorch64
from ..samples import array, epsilon, random, uniform, widen
from ..tolerance import rounded

_N, _K = 64, 150
# The bits, the block and the kind of zero points.
_FORMATS = [(4, 32, "none"), (2, 16, "packed"), (4, 128, "packed"), (8, 64, "float")]


def _pack(fields, bits):
    """Along the last axis, lowest bits first, and filled up to a byte."""
    digits = np.unpackbits(fields.astype(np.uint8)[..., None], -1, bits, "little")
    return np.packbits(digits.reshape(*fields.shape[:-1], -1), -1, "little")


def _weight(bits, block, kind, dtype):
    """The op's inputs, the weight that they stand for, and the magnitudes of its terms."""
    generator = np.random.default_rng(bits)
    shape = (_N, -(-_K // block))
    codes = generator.integers(2**bits, size=(*shape, block))
    scales = random(shape, dtype, scale=2.0**-bits)
    zeros, stored = np.full(shape, 2 ** (bits - 1)), None
    if kind == "packed":
        zeros = generator.integers(2**bits, size=shape)
        stored = _pack(zeros, bits)
    elif kind == "float":
        stored = uniform(shape, 0, 2**bits, dtype)
        zeros = widen(stored)

    def rows(values):
        return (values * widen(scales)[..., None]).reshape(_N, -1)[:, :_K]

    weight = torch.from_numpy(rows(codes - zeros[..., None]))
    return [_pack(codes, bits), scales, stored], weight, np.abs(rows(codes + zeros[..., None]))


def _linear(parts, weight, terms, attributes, dtype):
    x, bias = random((2, 3, _K), dtype), random(_N, dtype, seed=1)
    residual = random((2, 3, _N), dtype, seed=2)
    sizes = np.abs(widen(x)) @ terms.T + np.abs(widen(bias)) + np.abs(widen(residual))
    error = epsilon(dtype) * (_K + 8) * sizes

    def plain(x, _codes, _scales, _zeros, bias, residual):
        return functional.linear(x, weight, bias) + residual

    inputs = [x, *parts, bias, residual]
    tolerance = rounded(absolute=error)
    yield Case("quantized_linear", inputs, pytorch64(plain), tolerance, attributes=attributes)

    def gated(x, _codes, _scales, _zeros, bias):
        gate, up = functional.linear(x, weight, bias).chunk(2, -1)
        return functional.relu(gate) * up

    sums = np.abs(widen(x) @ weight.numpy().T + widen(bias))
    (gate, up), (gate_error, up_error) = np.split(sums, 2, -1), np.split(error, 2, -1)
    tolerance = rounded(absolute=gate_error * (up + up_error) + gate * up_error)
    attributes = attributes | {"gated": True, "activation": "relu"}
    yield Case("quantized_linear", inputs[:-1], pytorch64(gated), tolerance, attributes=attributes)


def _embedding(parts, weight, attributes, dtype):
    oracle = pytorch64(lambda indices, *_: functional.embedding(indices, weight))
    inputs = [array([[63, 0, 17], [5, 5, 32]], "i64"), *parts]
    tolerance = rounded(relative=epsilon(dtype))
    return Case("quantized_embedding", inputs, oracle, tolerance, attributes=attributes)


def cases():
    for dtype in ("f32", "f16", "bf16"):
        for bits, block, kind in _FORMATS:
            parts, weight, terms = _weight(bits, block, kind, dtype)
            attributes = {"bits": bits, "block": block, "in_features": _K}
            yield from _linear(parts, weight, terms, attributes, dtype)
            yield _embedding(parts, weight, attributes, dtype)
