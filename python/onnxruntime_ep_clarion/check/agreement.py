"""Whether Clarion's outputs are the CPU provider's, as far as the model lets anyone tell."""

import enum
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..sessions import run
from ..signature import Array
from .controls import nudged_answers, unoptimised_answers

_TOLERANCE, _HALF_TOLERANCE = 1e-3, 1e-2
_CONTROL_MARGIN = 4  # A control is one sample of the model's noise, and Clarion's error another.
_MOST_EXCUSED = 0.15  # Further off than this, a right answer cannot be told from a wrong one.
_TYPICAL_RANGE = 30  # Of an output's largest value over its median. Beyond it, values are outliers.
_REPEATS = 20  # A fair coin gives the same answer this often once in a million checks.

_RANDOM = {"Bernoulli", "Dropout", "Multinomial", "RandomNormal", "RandomNormalLike"}
_RANDOM |= {"RandomUniform", "RandomUniformLike"}


class Verdict(enum.IntEnum):
    """From the best to the worst."""

    AGREES = enum.auto()
    AGREES_UNOPTIMISED = enum.auto()  # The CPU provider's optimisations change its answer.
    SENSITIVE = enum.auto()  # It is about as far off as the CPU provider is from itself.
    BLANK = enum.auto()  # It is the same, but no output of the model has anything to compare.
    CHAOTIC = enum.auto()  # As SENSITIVE, but too far off to call it agreement.
    RANDOM = enum.auto()  # The CPU provider's own runs differ.
    WRONG = enum.auto()

    @property
    def is_agreement(self) -> bool:
        return self <= Verdict.SENSITIVE


@dataclass
class Difference:
    """For floats, the greatest relative error. Otherwise the share that differs."""

    error: float
    tolerance: float = 0
    detail: str = ""  # What differs, if that is not the size of floats.

    @property
    def is_tolerable(self) -> bool:
        return self.error <= self.tolerance


@dataclass
class Comparison:
    output: str
    difference: Difference
    verdict: Verdict
    control: float | None = None
    is_blank: bool = False  # The CPU provider's has no finite element but 0.


def _scale(answer: Array, differs: Array) -> float:
    """The largest value, unless it dwarfs the others, as a mask does, or a box beside its score."""
    sizes = np.abs(answer)
    usual = max(_TYPICAL_RANGE * float(np.median(sizes[differs])), 1)
    return min(float(sizes.max()), usual) or 1


def _float_difference(result: Array, answer: Array) -> Difference:
    tolerance = _HALF_TOLERANCE if answer.dtype == np.float16 else _TOLERANCE
    is_finite = np.isfinite(result) & np.isfinite(answer)
    is_same = (result == answer) | (np.isnan(result) & np.isnan(answer))
    if count := np.count_nonzero(~is_finite & ~is_same):
        detail = f"NaN or infinity differs in {count:,} of {answer.size:,} elements"
        return Difference(math.inf, tolerance, detail)
    wide = np.promote_types(answer.dtype, np.float32)
    got, wanted = (x[is_finite].astype(wide, copy=False) for x in (result, answer))
    differs = got != wanted
    if not differs.any():
        return Difference(0, tolerance)
    with np.errstate(over="ignore"):
        errors = np.abs(got - wanted) / np.maximum(np.abs(wanted), _scale(wanted, differs))
    return Difference(float(errors.max()), tolerance)


def difference(result: Any, answer: Any) -> Difference:
    """Of two tensors, or of two sequences, maps or absent values."""
    if isinstance(answer, dict) and result.keys() == answer.keys():
        result, answer = [result[key] for key in answer], list(answer.values())
    if isinstance(answer, list) and isinstance(result, list):
        if len(result) != len(answer):
            return Difference(math.inf, detail=f"its length is {len(result)}, not {len(answer)}")
        parts = map(difference, result, answer)
        return max(parts, key=lambda x: (not x.is_tolerable, x.error), default=Difference(0))
    result, answer = np.asarray(result), np.asarray(answer)
    if result.shape != answer.shape:
        detail = f"its shape is {list(result.shape)}, not {list(answer.shape)}"
        return Difference(math.inf, detail=detail)
    if answer.dtype.kind == "f":
        return _float_difference(result, answer)
    count = np.count_nonzero(result != answer)
    return Difference(
        count / max(answer.size, 1), 0, f"{count:,} of {answer.size:,} elements differ"
    )


def _is_blank(answer: Any) -> bool:
    if not isinstance(answer, np.ndarray):
        return False
    return not (answer[np.isfinite(answer)].any() if answer.dtype.kind == "f" else answer.size)


@dataclass
class Reference:
    """The CPU provider's session of a model, and its answers to these inputs."""

    model: Path
    session: Any
    feeds: Mapping[str, Array]
    answers: list[Any]

    def errors(self, results: Sequence[Any]) -> list[float]:
        return [difference(*pair).error for pair in zip(results, self.answers, strict=True)]


def _excuse_random(suspects: dict[int, Comparison], reference: Reference) -> None:
    for _ in range(_REPEATS):
        errors = reference.errors(run(reference.session, reference.feeds))
        for k, suspect in list(suspects.items()):
            # Other draws explain another shape, or a NaN, only if they can give one.
            if errors[k] > 0 and (math.isinf(errors[k]) or math.isfinite(suspect.difference.error)):
                suspects.pop(k).verdict = Verdict.RANDOM
        if not suspects:
            return


def _excuse_sensitive(
    suspects: dict[int, Comparison], results: Sequence[Any], reference: Reference
) -> None:
    plain = unoptimised_answers(reference.model, reference.feeds)
    nudged = nudged_answers(reference.model, reference.feeds)
    controls = [reference.errors(answers) for answers in (plain, nudged) if answers]
    for k, suspect in suspects.items():
        suspect.control = max((errors[k] for errors in controls), default=0)
        if plain and (found := difference(results[k], plain[k])).is_tolerable:
            suspect.difference, suspect.verdict = found, Verdict.AGREES_UNOPTIMISED
        elif suspect.difference.error <= _CONTROL_MARGIN * suspect.control:
            is_near = suspect.difference.error <= _MOST_EXCUSED
            suspect.verdict = Verdict.SENSITIVE if is_near else Verdict.CHAOTIC


def furthest(runs: Sequence[Sequence[Any]], answers: Sequence[Any]) -> list[Any]:
    """Each output from the run in which it is worst."""
    errors = [[difference(*pair).error for pair in zip(x, answers, strict=True)] for x in runs]
    return [runs[run][k] for k, run in enumerate(np.argmax(errors, axis=0))]


def compare(results: Sequence[Any], reference: Reference, operators: set[str]) -> list[Comparison]:
    """A comparison for each output, the worst first. `operators` are the model's."""
    comparisons = []
    outputs = reference.session.get_outputs()
    for output, result, answer in zip(outputs, results, reference.answers, strict=True):
        found = difference(result, answer)
        verdict = Verdict.AGREES if found.is_tolerable else Verdict.WRONG
        comparisons.append(Comparison(output.name, found, verdict, is_blank=_is_blank(answer)))

    if all(x.is_blank and x.verdict is Verdict.AGREES for x in comparisons):
        return [replace(x, verdict=Verdict.BLANK) for x in comparisons]
    suspects = {k: x for k, x in enumerate(comparisons) if x.verdict is Verdict.WRONG}
    if suspects and operators & _RANDOM:
        _excuse_random(suspects, reference)
    if suspects:
        _excuse_sensitive(suspects, results, reference)
    return sorted(comparisons, key=lambda x: (x.verdict, x.difference.error), reverse=True)
