"""Results as a table, as verdicts on the groups' targets, and as JSON."""

import json
import statistics
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from .case import Group, Target
from .contest import Result
from .contestants import SUBJECT


class Table:
    """A row for each case, with a column of milliseconds for each contestant."""

    def __init__(self, labels: Iterable[str], names: Sequence[str]) -> None:
        self._label_width = max(map(len, labels))
        self._names = names

    def _line(self, label: str, times: Iterable[str], ratio: str, speed: str) -> str:
        cells = (time.rjust(max(len(n), 8)) for n, time in zip(self._names, times, strict=True))
        return f"{label:{self._label_width}}  {'  '.join(cells)}  {ratio:>6}  {speed}".rstrip()

    def heading(self) -> str:
        return self._line("median ms", self._names, "ratio", "")

    def row(self, result: Result) -> str:
        times = (f"{result.times[n]:.3f}" if n in result.times else "-" for n in self._names)
        ratio = result.ratio()
        line = self._line(
            result.case.label, times, f"{ratio:.2f}" if ratio else "-", _speed(result)
        )
        return "\n".join([line, *(f"  FAILED {failure}" for failure in result.failures)])


def _speed(result: Result) -> str:
    if result.case.flops and SUBJECT in result.times:
        return f"{result.case.flops / result.times[SUBJECT] / 1e6:4.0f} GFLOP/s"
    return f"{result.copy_share:4.0%} of copy" if result.copy_share else ""


def judge(group: Group, target: Target, results: Mapping[str, Result]) -> str | None:
    """A line on how a group stands against a target, or None if no case gave a ratio.

    Only a whole group meets or misses its target.
    """
    ran = (results[case.label] for case in group.cases if case.label in results)
    ratios = {each.case.label: ratio for each in ran if (ratio := each.ratio(target.against))}
    if not ratios:
        return None
    mean = statistics.geometric_mean(ratios.values())
    lowest, highest = min(ratios.values()), max(ratios.values())
    line = (
        f"{group.name} against {target.against or 'the fastest peer'}: geometric mean {mean:.2f}, "
        f"from {lowest:.2f} ({min(ratios, key=ratios.__getitem__)}) to {highest:.2f}"
    )
    bounds = {}
    if target.mean is not None:
        bounds[f"mean >= {target.mean}"] = mean >= target.mean
    if target.floor is not None:
        bounds[f"each >= {target.floor}"] = lowest >= target.floor
    if target.ceiling is not None:
        bounds[f"each <= {target.ceiling}"] = highest <= target.ceiling
    if len(ratios) < len(group.cases):
        verdict = f"only {len(ratios)} of {len(group.cases)} cases"
    else:
        verdict = "met" if all(bounds.values()) else "MISSED"
    return f"{line}; target {', '.join(bounds)}: {verdict}" if bounds else line


def write_json(path: Path, results: Iterable[Result], conditions: Mapping[str, object]) -> None:
    cases = [_case_json(result) for result in results]
    path.write_text(json.dumps({**conditions, "cases": cases}, indent=1) + "\n", encoding="utf-8")


def _case_json(result: Result) -> dict[str, object]:
    case, peers = result.case, result.peer_times()
    extras = {
        "variants_ms": {n: t for n, t in result.times.items() if n != SUBJECT and n not in peers},
        "copy_share": result.copy_share,
        "failures": result.failures,
    }
    return {
        "name": case.name,
        "family": case.family,
        "dtype": case.dtype,
        "elements": case.elements,
        "clarion_ms": result.times.get(SUBJECT),
        "peers_ms": peers,
    } | {key: value for key, value in extras.items() if value}
