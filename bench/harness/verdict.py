"""Checking a result against its float64 answer.

This catches a contestant that computes something else, or not all of it. The tests judge accuracy.
"""

import math
from collections.abc import Sequence

import numpy as np

from tools.clarion import Array, dtype_name

# Integers and bool must be exact.
_TOLERANCES = {"f16": 2e-3, "bf16": 1.6e-2, "f32": 2e-5, "c64": 2e-5, "f64": 1e-12, "c128": 1e-12}
_CHUNK = 1 << 15  # Elements whose temporaries stay in the cache.


class WrongResultError(Exception):
    """A contestant's result is not the answer."""


def check_close(results: Sequence[Array], answers: Sequence[Array], slack: float = 1) -> None:
    """Require |result - answer| <= slack * tolerance * (|answer| + the answer's RMS) everywhere."""
    if len(results) < len(answers):
        raise WrongResultError(f"{len(results)} outputs, not {len(answers)}")
    for index, (result, answer) in enumerate(zip(results, answers, strict=False)):
        if result.shape != answer.shape:
            raise WrongResultError(f"output {index} has shape {result.shape}, not {answer.shape}")
        tolerance = slack * _TOLERANCES.get(dtype_name(result), 0)
        got, want = result.reshape(-1), answer.reshape(-1)
        wrong = _first_wrong(got, want, tolerance)
        if wrong is not None:
            raise WrongResultError(f"output {index}[{wrong}] is {got[wrong]}, not {want[wrong]}")


def _first_wrong(got: Array, want: Array, tolerance: float) -> int | None:
    for start in range(0, want.size, _CHUNK):
        exact = want[start : start + _CHUNK]
        part = got[start : start + _CHUNK].astype(exact.dtype)
        if tolerance:
            size = np.abs(exact)
            rms = math.sqrt(np.einsum("i,i", size, size) / size.size)
            good = np.abs(part - exact) <= tolerance * (size + rms)
        else:
            good = part == exact
        if not good.all():
            return start + int(good.argmin())
    return None
