"""Timing functions against each other."""

import gc
import statistics
from collections.abc import Callable, Sequence
from time import perf_counter

from .machine import wait_until_idle

_WARM_UP_SECONDS = 0.002
_BURST_SECONDS = 0.02
_LEAST_ROUNDS = 3


def median_times(functions: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    """Each function's median time in milliseconds, from about `seconds` spent on each.

    They take turns in short bursts, so that a noisy moment is shared among them.
    """
    samples: list[list[float]] = [[] for _ in functions]
    burst_seconds = min(_BURST_SECONDS, seconds / _LEAST_ROUNDS)
    deadline = perf_counter() + seconds * len(functions)
    rounds = 0
    gc.disable()
    try:
        while rounds < _LEAST_ROUNDS or perf_counter() < deadline:
            for turn in range(len(functions)):
                index = (rounds + turn) % len(functions)
                wait_until_idle()
                _burst(functions[index], min(_WARM_UP_SECONDS, burst_seconds))
                samples[index] += _burst(functions[index], burst_seconds)
            rounds += 1
    finally:
        gc.enable()
    return [1e3 * statistics.median(times) for times in samples]


def _burst(function: Callable[[], object], seconds: float) -> list[float]:
    """Call a function at least once, until `seconds` have passed, and time each call."""
    times = []
    deadline = perf_counter() + seconds
    while True:
        start = perf_counter()
        function()
        end = perf_counter()
        times.append(end - start)
        if end >= deadline:
            return times
