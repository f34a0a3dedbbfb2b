"""Rotary position embedding, as transformers' Llama and GPT-J spell it."""

import numpy as np
import torch

from ..case import Case
from ..oracles import pytorch64
from ..samples import FLOATS, array, epsilon, random
from ..tolerance import rounded


def _rope(rotated, interleaved):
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

    return pytorch64(turn)


def cases():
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
                oracle = _rope(rotated, interleaved)
                for inputs in ([x, *tables], [x, *tables, positions]):
                    yield Case("rope", inputs, oracle, tolerance, attributes=attributes)
