"""Running one case: build it, check every contestant, time them, and let it all go."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tools import clarion
from tools.clarion import DTYPES, Array

from .case import Case
from .contestants import SUBJECT, Clarion, Contestant, Problem, Runner
from .machine import Machine
from .timing import median_times

_TRIAL_SECONDS = 0.015
_COPY_SECONDS = 0.06


@dataclass
class Result:
    """A case's medians, in milliseconds. One that has failures counts toward no target."""

    case: Case
    times: dict[str, float] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    copy_share: float | None = None

    def peer_times(self) -> dict[str, float]:
        peers = {each.name for each in self.case.contestants if each.is_peer}
        return {name: time for name, time in self.times.items() if name in peers}

    def ratio(self, against: str | None = None) -> float | None:
        """That contestant's time, or the fastest peer's, over Clarion's."""
        other = self.times.get(against) if against else min(self.peer_times().values(), default=0)
        if self.failures or not other or SUBJECT not in self.times:
            return None
        return other / self.times[SUBJECT]


def run_case(
    machine: Machine, case: Case, takes_part: Callable[[Contestant], bool], seconds: float
) -> Result:
    """Time the contestants that take part, for about `seconds` each."""
    result = Result(case)
    problem, answers = _build(machine, case)
    forms: dict[str, list[Runner]] = {}
    for contestant in filter(takes_part, case.contestants):
        try:
            runner = contestant.prepare(machine, problem)
            case.check(runner.results(), answers)
        except Exception as error:  # Each library has its own kinds, and the other cases can run.
            result.failures.append(f"{contestant.name}: {type(error).__name__}: {error}")
        else:
            forms.setdefault(contestant.name, []).append(runner)
    del answers

    runners = {name: _fastest(candidates) for name, candidates in forms.items()}
    medians = median_times([runner.run for runner in runners.values()], seconds)
    result.times = dict(zip(runners, medians, strict=True))
    if case.memory_bound and not case.flops and SUBJECT in runners:
        result.copy_share = _copy_time(machine, _bytes_moved(problem)) / result.times[SUBJECT]
    return result


def _build(machine: Machine, case: Case) -> tuple[Problem, list[Array]]:
    inputs = case.inputs()
    answer = case.answer(*map(_widen, inputs.values()))
    answers = [np.asarray(y) for y in (answer if isinstance(answer, Sequence) else [answer])]
    dtypes = case.output_dtypes or [case.dtype] * len(answers)
    outputs = [(y.shape, dtype) for y, dtype in zip(answers, dtypes, strict=True)]
    return Problem(machine.arena, inputs, outputs), answers


def _widen(array: Array) -> Array:
    if array.dtype.kind in "biu":
        return array
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def _fastest(forms: Sequence[Runner]) -> Runner:
    if len(forms) == 1:
        return forms[0]
    times = median_times([form.run for form in forms], _TRIAL_SECONDS)
    return forms[times.index(min(times))]


def _bytes_moved(problem: Problem) -> int:
    written = sum(math.prod(shape) * DTYPES[dtype].itemsize for shape, dtype in problem.outputs)
    return written + sum(x.nbytes for x in problem.inputs.values())


def _copy_time(machine: Machine, bytes_moved: int) -> float:
    """What moving these bytes takes at the speed of a copy of about that size."""
    copied = 1 << round(math.log2(max(bytes_moved, 8)))
    return _time_copy(machine, copied) * bytes_moved / copied


@functools.cache
def _time_copy(machine: Machine, bytes_moved: int) -> float:
    def bind(device: clarion.Device, x: clarion.Tensor) -> clarion.Bound:
        return device.bind(clarion.Call("cast", dtype="f32"), x, out=[device.empty(x.shape, "f32")])

    problem = Problem(machine.arena, {"x": np.ones(bytes_moved // 8, np.float32)}, [])
    copy = Clarion(bind).prepare(machine, problem)
    return median_times([copy.run], _COPY_SECONDS)[0]
