"""Choosing cases from bench/cases, and running them all."""

import sys
from argparse import Namespace
from collections.abc import Collection, Sequence
from importlib import metadata

import bench.cases
from tools.clarion import ClarionError
from tools.discovery import modules_of

from .case import Case, Group
from .contest import Result, run_case
from .contestants import Contestant
from .machine import Machine
from .report import Table, judge, write_json


def main(arguments: Namespace) -> int:
    """Return the exit status: 1 if anyone failed or gave a wrong result, else 0."""
    groups = [group for module in modules_of(bench.cases).values() for group in module.GROUPS]
    _refuse_unknown("group", arguments.group, [group.name for group in groups])
    groups = [group for group in groups if not arguments.group or group.name in arguments.group]
    cases = _choose_cases(groups, arguments)
    if arguments.list:
        for group in groups:
            if labels := [case.label for case in group.cases if case.label in cases]:
                print(group.name, *labels, sep="\n  ")
        return 0

    try:
        machine = Machine(arguments.device, arguments.threads)
    except ClarionError as error:
        sys.exit(str(error))
    print(f"{machine.device()}; {len(machine.cpus)} threads")
    results = _run_cases(machine, list(cases.values()), arguments)
    for group in groups:
        for line in filter(None, (judge(group, target, results) for target in group.targets)):
            print(line)
    if arguments.json:
        write_json(arguments.json, results.values(), _conditions(machine))
    return int(any(result.failures for result in results.values()))


def _refuse_unknown(kind: str, asked: Sequence[str] | None, known: Collection[str]) -> None:
    for name in asked or ():
        if name not in known:
            sys.exit(f"there is no {kind} '{name}'; there are: {', '.join(known)}")


def _choose_cases(groups: Sequence[Group], arguments: Namespace) -> dict[str, Case]:
    cases: dict[str, Case] = {}
    for case in (case for group in groups for case in group.cases):
        if (
            (not arguments.name or any(name.search(case.name) for name in arguments.name))
            and (not arguments.size or case.elements in arguments.size)
            and (not arguments.dtype or case.dtype in arguments.dtype)
        ) and cases.setdefault(case.label, case) is not case:
            sys.exit(f"two cases are both called '{case.label}'")
    if not cases:
        sys.exit("no case passes these filters; --list shows the cases")
    return cases


def _run_cases(machine: Machine, cases: Sequence[Case], arguments: Namespace) -> dict[str, Result]:
    def takes_part(contestant: Contestant) -> bool:
        if arguments.clarion_only and contestant.is_peer:
            return False
        return not arguments.only or contestant.name in arguments.only

    everyone = [contestant for case in cases for contestant in case.contestants]
    _refuse_unknown("contestant", arguments.only, dict.fromkeys(each.name for each in everyone))
    names = dict.fromkeys(each.name for each in everyone if takes_part(each))
    table = Table((case.label for case in cases), list(names))
    print(table.heading())
    results = {}
    for case in cases:
        results[case.label] = run_case(machine, case, takes_part, arguments.seconds)
        machine.end_case()
        print(table.row(results[case.label]), flush=True)
    return results


def _conditions(machine: Machine) -> dict[str, object]:
    peers = [name for name in ("torch", "onnxruntime") if name in sys.modules]
    return {
        "device": str(machine.device()),
        "driver": machine.device().info.driver.decode(errors="replace"),
        "threads": len(machine.cpus),
        "versions": {name: metadata.version(name) for name in peers},
    }
