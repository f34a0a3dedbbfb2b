"""The command `check`: where a model runs, whether it is right, and how fast it is."""

import argparse

from ..sessions import Provider
from .agreement import Comparison, Verdict
from .findings import Trial, show_progress
from .screen import render
from .timing import pin_device_threads

_AGREES, _WRONG, _UNKNOWN = 0, 1, 3  # Exit statuses. An error has 2.


def _status(comparisons: list[Comparison]) -> int:
    worst = max((x.verdict for x in comparisons), default=None)
    if worst is Verdict.WRONG:
        return _WRONG
    return _AGREES if worst and worst.is_agreement else _UNKNOWN


def main(given: argparse.Namespace) -> int:
    pin_device_threads()
    provider = Provider(given.provider, given.device, dict(given.option))
    try:
        findings = Trial(provider, given.model, dict(given.size), given.inputs).findings()
    finally:
        show_progress("")
    print(render(given.model, provider, findings))
    return _status(findings.comparisons)
