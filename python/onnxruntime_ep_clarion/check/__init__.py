"""The command `check`: where a model runs, whether it is right, and how fast it is."""

import argparse

from ..sessions import Provider
from .agreement import Verdict
from .findings import Trial, show_progress
from .screen import render
from .timing import pin_device_threads


def main(given: argparse.Namespace) -> int:
    pin_device_threads()
    provider = Provider(given.provider, given.device, dict(given.option))
    try:
        findings = Trial(provider, given.model, dict(given.size), given.inputs).findings()
    finally:
        show_progress("")
    print(render(given.model, provider, findings))
    return any(x.verdict is Verdict.WRONG for x in findings.comparisons)
