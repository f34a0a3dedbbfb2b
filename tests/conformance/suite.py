"""Choosing cases, running them, and seeing that no op goes without one."""

import sys
import warnings
from collections import Counter

from tools import clarion
from tools.discovery import modules_of

from . import cases
from .case import Case, Difference


def main(arguments):
    """Return the exit status."""
    modules = modules_of(cases)
    _refuse_unknown("module", arguments.module, modules)
    _refuse_unknown("dtype", arguments.dtype, clarion.DTYPES)
    options = {"schedule": arguments.schedule} if arguments.schedule else {}
    try:
        device = clarion.Device(arguments.device, **options)
    except clarion.ClarionError as error:
        sys.exit(str(error))
    print(device)
    warnings.filterwarnings("ignore", "ComplexHalf support is experimental")

    everything = {name: list(module.cases()) for name, module in modules.items()}
    flat = [case for listed in everything.values() for case in listed]
    _refuse_unknown("op with a case", arguments.op, sorted({case.op for case in flat}))
    total = Counter()
    for name in arguments.module or modules:
        chosen = [case for case in everything[name] if _is_chosen(case, arguments)]
        tally = Counter(_run(case, device, arguments.verbose) for case in chosen)
        if tally:
            print(f"{name}: {_summary(tally)}", flush=True)
        total += tally
    if not total:
        sys.exit("no case passes these filters")

    covered = {case.op for case in flat if isinstance(case, Case)}
    if uncovered := [name for name in clarion.op_table() if name not in covered]:
        print(f"FAILED ops with no case: {', '.join(uncovered)}")
    print(f"all: {_summary(total)}")
    return int(bool(total["failed"] or uncovered))


def _refuse_unknown(kind, asked, known):
    for name in asked or ():
        if name not in known:
            sys.exit(f"there is no {kind} called '{name}'; there are: {', '.join(known)}")


def _is_chosen(case, arguments):
    return (
        (not arguments.op or case.op in arguments.op)
        and (not arguments.dtype or set(case.input_dtypes()) <= set(arguments.dtype))
        and (not arguments.differences or isinstance(case, Difference))
    )


def _run(case, device, verbose):
    """Run one case, print what there is to say, and return how it ended."""
    if verbose:
        print(case, flush=True)
    try:
        case.verify(device)
    except Exception as error:  # An oracle's own errors too: the other cases can still run.
        if "f64" not in device.dtypes and _is_refusal_of_f64(error):
            return "need f64, which the device lacks"
        print(f"FAILED {case}\n    {type(error).__name__}: {error}", flush=True)
        return "failed"
    if isinstance(case, Difference):
        print(f"DIFFERS {case.explain()}")
        return "differ on purpose"
    return "agree"


def _is_refusal_of_f64(error):
    refused = isinstance(error, clarion.ClarionError) and error.status == "UNSUPPORTED"
    return refused and any(dtype in str(error) for dtype in ("f64", "c128"))


def _summary(tally):
    return ", ".join(f"{count} {outcome}" for outcome, count in sorted(tally.items()))
