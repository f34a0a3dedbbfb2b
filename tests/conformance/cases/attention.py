"""Rotary position embedding, as transformers' Llama and GPT-J spell it, and attention."""

from functools import partial
from itertools import product

import numpy as np
import torch

from ..case import Case
from ..oracles import pytorch64
from ..samples import FLOATS, array, epsilon, random
from ..tolerance import rounded


def _turn(rotated, interleaved):
    def turn(x, cos, sin, positions=None):
        if positions is not None:
            cos, sin = cos[positions], sin[positions]
        head, rest = x[..., :rotated], x[..., rotated:]
        if interleaved:
            cos, sin = cos.repeat_interleave(2, -1), sin.repeat_interleave(2, -1)
            quarter = torch.stack((-head[..., 1::2], head[..., ::2]), -1).flatten(-2)
        else:
            cos, sin = torch.cat((cos, cos), -1), torch.cat((sin, sin), -1)
            first, second = head.chunk(2, -1)
            quarter = torch.cat((-second, first), -1)
        return torch.cat((head * cos + quarter * sin, rest), -1)

    return turn


def _attend(q, k, v, mask=None, **options):
    return torch.nn.functional.scaled_dot_product_attention(
        q, k, v, mask, enable_gqa=True, **options
    )


def _decode(length, window):
    """A step of a Llama with a sliding window, on a cache that then has `length` keys."""

    def step(q, k, v, keys, values, _mask, _lengths, cos, sin):
        first, turn = length - q.shape[2], _turn(q.shape[3], False)
        positions = torch.arange(first, length)
        keys[:, :, first:length] = turn(k, cos, sin, positions)
        values[:, :, first:length] = v
        age = positions[:, None] - torch.arange(keys.shape[2])
        seen = (age >= 0) & (age < window)
        return _attend(turn(q, cos, sin, positions), keys, values, seen), keys, values

    return pytorch64(step)


def _uniform(seed, dtype, *shapes):
    generator = np.random.default_rng(seed)
    return [array(generator.uniform(-1, 1, shape), dtype) for shape in shapes]


def _attention_cases():
    for dtype in FLOATS:
        q, k, v, bias = _uniform(0, dtype, (2, 6, 21, 16), (2, 2, 70, 16), (2, 2, 70, 24), (21, 70))
        # Sums of at most 70 terms, whose magnitudes add up to at most 1.
        tolerance = rounded(absolute=32 * epsilon(dtype))
        yield Case("attention", [q, k, v, bias], pytorch64(_attend), tolerance)
        # PyTorch's causal mask starts at the first key.
        attributes = {"causal": True, "query_offset": 0, "scale": 0.3}
        oracle = pytorch64(partial(_attend, is_causal=True, scale=0.3))
        yield Case("attention", [q, k, v], oracle, tolerance, attributes=attributes)

    # Not halves, whose rounding of the new keys PyTorch in float64 does not have.
    for dtype, queries in product(("f32", "f64"), (1, 11)):
        new, cache = (1, 2, queries, 16), (1, 2, 90, 16)
        tensors = _uniform(1, dtype, (1, 6, queries, 16), new, new, cache, cache)
        angles = np.outer(np.arange(90), 1e4 ** -np.linspace(0, 1, 8))
        tables = [array(np.cos(angles), dtype), array(np.sin(angles), dtype)]
        yield Case(
            "cached_attention",
            [*tensors, None, array([70], "i32"), *tables],
            _decode(70, 40),
            rounded(absolute=32 * epsilon(dtype)),
            attributes={"causal": True, "window": 40},
        )


def _rope_cases():
    positions = array([[[3, 0, 4, 1, 1]], [[0, 1, 2, 3, 4]]], "i64")
    for dtype in FLOATS:
        x = random((2, 3, 5, 40), dtype)
        # Each of the two products is at most the largest element.
        tolerance = rounded(absolute=4 * epsilon(dtype) * float(np.abs(x).max()))
        for rotated in (40, 12):
            angles = np.outer(np.arange(5), 1e4 ** -np.linspace(0, 1, rotated // 2))
            tables = [array(np.cos(angles), dtype), array(np.sin(angles), dtype)]
            for interleaved in (False, True):
                attributes = {"rotary_dim": rotated, "interleaved": interleaved}
                oracle = pytorch64(_turn(rotated, interleaved))
                for inputs in ([x, *tables], [x, *tables, positions]):
                    yield Case("rope", inputs, oracle, tolerance, attributes=attributes)


def cases():
    yield from _rope_cases()
    yield from _attention_cases()
