"""Choosing cases from bench/cases, and running them all."""

import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from importlib import metadata

import bench.cases
from bench.command import EXIT_NO_PEER
from bench.results import MODEL_FAMILIES, Result, Run
from bench.targets import summary
from tools.clarion import ClarionError
from tools.clarion.dtypes import HAS_BFLOAT16
from tools.discovery import modules_of

from .case import Case
from .contest import run_case
from .contestants import SUBJECT, Contestant
from .machine import Machine, cpu_name, instruction_set
from .table import Table
from .torch_device import NoTorchDeviceError, load_torch


def main(arguments: Namespace) -> int:
    """Return the exit status: 1 if anyone failed or gave a wrong result."""
    every_case = [case for module in modules_of(bench.cases).values() for case in module.CASES]
    cases = [case for case in every_case if _is_chosen(case, arguments)]
    if not cases:
        sys.exit("no case passes these filters; --list shows the cases")
    if arguments.list:
        for case in cases:
            print(f"{case.family:10}  {case.label}")
        return 0

    start = time.perf_counter()
    try:
        machine = Machine(arguments.device, arguments.threads, arguments.torch_device)
        print(f"{machine.device()}; {len(machine.cpus)} threads")
        if arguments.torch_device:
            print(f"PyTorch is on {load_torch(machine).name}")
    except ClarionError as error:
        sys.exit(str(error))
    except NoTorchDeviceError as error:
        print(error, file=sys.stderr)
        return EXIT_NO_PEER

    results = _run_cases(machine, cases, arguments)
    conditions = _conditions(machine) | {"seconds": round(time.perf_counter() - start)}
    lacks_contestants = arguments.only or arguments.clarion_only or arguments.torch_device
    families = {case.family for case in cases}
    lacks_cases = len(cases) < sum(case.family in families for case in every_case)
    run = Run(results, not lacks_cases and not lacks_contestants, conditions)
    if arguments.json:
        run.save(arguments.json)
    print("", *summary(run), sep="\n")
    return int(any(result.failures for result in results))


def _is_chosen(case: Case, arguments: Namespace) -> bool:
    if arguments.torch_device and case.family in MODEL_FAMILIES:
        return False
    if not HAS_BFLOAT16 and "bf16" in (case.dtype, *case.output_dtypes):
        return False
    return (
        (not arguments.family or case.family in arguments.family)
        and (not arguments.name or any(name.search(case.name) for name in arguments.name))
        and (not arguments.size or any(case.elements in sizes for sizes in arguments.size))
        and (not arguments.dtype or case.dtype in arguments.dtype)
    )


def _takes_part(contestant: Contestant, arguments: Namespace) -> bool:
    if arguments.only:
        return contestant.name in arguments.only
    if contestant.is_peer:
        return not arguments.clarion_only and contestant.runs_on(arguments.torch_device)
    return contestant.name == SUBJECT or arguments.variants


def _run_cases(machine: Machine, cases: Sequence[Case], arguments: Namespace) -> list[Result]:
    known = dict.fromkeys(each.name for case in cases for each in case.contestants)
    for name in arguments.only or ():
        if name not in known:
            sys.exit(f"there is no contestant '{name}'; there are: {', '.join(known)}")
    fields = [[each for each in case.contestants if _takes_part(each, arguments)] for case in cases]
    names = dict.fromkeys(each.name for field in fields for each in field)
    table = Table((case.label for case in cases), list(names))
    print(table.heading())
    results = []
    for case, field in zip(cases, fields, strict=True):
        results.append(run_case(machine, case, field, arguments.seconds))
        machine.end_case()
        print(table.row(results[-1]), flush=True)
    return results


def _conditions(machine: Machine) -> dict[str, object]:
    peers = [name for name in ("torch", "onnxruntime") if name in sys.modules]
    return {
        "device": str(machine.device()),
        "driver": machine.device().info.driver.decode(errors="replace"),
        "cpu": cpu_name(),
        "instruction_set": instruction_set(),
        "threads": len(machine.cpus),
        "versions": {name: metadata.version(name) for name in peers},
        "torch_device": load_torch(machine).name if machine.torch_selector else None,
    }
