"""Timing providers against each other in one process."""

import os
from collections.abc import Callable, Sequence
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

from ..sessions import session_options

_ROUNDS = 3
_BURST_SECONDS = 0.1
_LONG_RUN_SECONDS = 0.1  # Beside such a run, cold caches and sleeping workers do not show.


class Timing(NamedTuple):
    seconds: float
    runs: int


def pin_device_threads() -> None:
    """Have PoCL pin its workers, as ONNX Runtime does its own. Call it before the drivers load."""
    cpus = os.sched_getaffinity(0)
    # PoCL pins worker i to CPU i, whichever CPUs the process was given.
    if len(cpus) == os.cpu_count():
        os.environ.setdefault("POCL_AFFINITY", "1")


def timed_options() -> Any:
    options = session_options()
    # Workers that spin on after a run would take the CPUs from the next contestant.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    cpus = len(os.sched_getaffinity(0))
    if cpus != os.cpu_count():
        options.intra_op_num_threads = cpus  # By default it would use the others too.
    return options


def _time(function: Callable[[], object]) -> float:
    start = perf_counter()
    function()
    return perf_counter() - start


def _burst(function: Callable[[], object]) -> list[float]:
    first = _time(function)
    if first > _LONG_RUN_SECONDS:
        return [first]
    times, deadline = [], perf_counter() + _BURST_SECONDS
    while perf_counter() < deadline:
        times.append(_time(function))
    return times or [first]


def median_times(functions: Sequence[Callable[[], object]]) -> list[Timing]:
    """Each has run before. They take turns, so that a noisy moment is shared among them."""
    samples: list[list[float]] = [[] for _ in functions]
    for _ in range(_ROUNDS):
        for times, function in zip(samples, functions, strict=True):
            times += _burst(function)
    return [Timing(median(times), len(times)) for times in samples]
