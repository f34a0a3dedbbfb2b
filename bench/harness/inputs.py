"""Sizes, and seeded inputs. The arrays are shared between cases, and so cannot be written."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from tools.clarion import DTYPES, Array

SIZES = (1 << 20, 1 << 24)


def size_text(elements: int) -> str:
    for unit, suffix in ((1 << 20, "Mi"), (1 << 10, "Ki")):
        if elements % unit == 0:
            return f"{elements // unit}{suffix}"
    return str(elements)


def rows(elements: int, length: int = 1024) -> tuple[int, int]:
    """The shape that holds `elements` in rows of `length`."""
    return elements // length, length


@functools.lru_cache(maxsize=6)
def _draw(distribution: str, count: int, seed: int) -> Array:
    values: Array = getattr(np.random.default_rng(seed), distribution)(count, dtype=np.float32)
    values.flags.writeable = False
    return values


def normal(shape: Sequence[int], dtype: str = "f32", *, seed: int = 0, std: float = 1) -> Array:
    """Normal values. Two inputs of one case need different seeds."""
    values = _draw("standard_normal", math.prod(shape), seed).reshape(shape)
    return (values if std == 1 else values * std).astype(DTYPES[dtype], copy=False)


def uniform(
    shape: Sequence[int], low: float, high: float, dtype: str = "f32", *, seed: int = 0
) -> Array:
    values = _draw("random", math.prod(shape), seed).reshape(shape)
    return (values * (high - low) + low).astype(DTYPES[dtype], copy=False)


def integers(shape: Sequence[int], limit: int, dtype: str = "i64", *, seed: int = 0) -> Array:
    """Integers in [0, limit)."""
    return np.random.default_rng(seed).integers(limit, size=shape).astype(DTYPES[dtype])
