"""Compile the gpu schedule's programs for NVIDIA and AMD, and fail on code that would be slow.

Run it through `make offline-compile`. Sources and assembly stay in the folder that it is given.
"""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import compilers
from .recording import Launch, OfflineCall, launches_of, offline_calls

_KERNELS = Path(__file__).resolve().parents[2] / "cl"
_TARGETS = {"NVIDIA": compilers.compile_for_nvidia, "AMD": compilers.compile_for_amd}


@dataclass(frozen=True)
class Program:
    call: str
    launch: Launch
    loads: int  # The fewest 16-byte accesses that its code may have.
    stores: int


def programs_of(case: OfflineCall, call: str, launches: list[Launch]) -> Iterator[Program]:
    """Where a call has several launches, each must be wide in the parts that it has."""
    for launch in launches:
        if launch.is_over_scratch(launches) or launch.kernel == "transpose":
            yield Program(call, launch, 0, 0)
        else:
            slots = launch.macro("REGISTER_VECTORS") or 1
            stores = 0 if launch.macro("DOES_NORMALIZE") == 0 else case.stores
            yield Program(call, launch, case.loads * slots, stores * slots)


def record(pattern: str) -> list[Program]:
    cases = {case.line: case for case in [OfflineCall("probe", 0, 0), *offline_calls()]}
    calls = [call for call in cases if re.search(pattern, call)]
    programs: dict[str, Program] = {}
    for call, launches in launches_of(calls).items():
        for program in programs_of(cases[call], call, launches):
            known = programs.get(program.launch.source)
            if not known or program.loads > known.loads:
                programs[program.launch.source] = program
    return list(programs.values())


def missing_kernels(programs: list[Program]) -> list[str]:
    """A kernel that only the cpu schedule has belongs in a file whose name ends in cpu.cl."""
    paths = [path for path in _KERNELS.rglob("*.cl") if not path.name.endswith("cpu.cl")]
    text = "".join(path.read_text() for path in paths)
    kernels = set(re.findall(r"^__kernel void (\w+)", text, re.MULTILINE))
    return sorted(kernels - {program.launch.kernel for program in programs})


def faults_of(code: compilers.Code, loads: int, stores: int) -> Iterator[str]:
    if code.spills:
        yield "registers spill"
    if code.private_bytes:
        yield f"{code.private_bytes} bytes of private data are in memory"
    if code.wide_loads < loads:
        yield f"{code.wide_loads} loads are 16 bytes wide, and {loads} should be"
    if code.wide_stores < stores:
        yield f"{code.wide_stores} stores are 16 bytes wide, and {stores} should be"


def judge(program: Program, path: Path) -> tuple[str, list[str]]:
    """Its line of the table, and its faults."""
    path.write_text(program.launch.source)
    columns, faults = "", []
    for target, compile_for in _TARGETS.items():
        try:
            code = compile_for(path)
        except compilers.CompileError as error:
            faults.append(f"{target}: {error}")
            columns += f"{'?':>7}"
        else:
            faults += [f"{target}: {f}" for f in faults_of(code, program.loads, program.stores)]
            columns += f"{code.registers or '-':>7}"
    return f"{columns}  {path.stem:<19}{program.call}", faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pattern", nargs="?", default="", help="take only the calls that match")
    arguments = parser.parse_args()
    if missing := compilers.missing_tools():
        sys.exit(f"not found: {', '.join(missing)}; install clang-15 and libclc-15")
    if not compilers.PTXAS:
        print("ptxas is not installed: NVIDIA's registers and spills are NOT checked.")

    programs = record(arguments.pattern)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    paths = [arguments.folder / f"{i}-{p.launch.kernel}.cl" for i, p in enumerate(programs)]
    failures = 0
    print(f"{compilers.NVIDIA_CHIP:>7}{compilers.AMD_CHIP:>7}  (registers for each work-item)")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for line, faults in pool.map(judge, programs, paths):
            print(line, *(f"FAIL: {fault}" for fault in faults), sep="\n", flush=True)
            failures += bool(faults)

    uncovered = [] if arguments.pattern else missing_kernels(programs)
    for kernel in uncovered:
        print(f"FAIL: no USE_OFFLINE call in src/verify/calls/table.c launches the kernel {kernel}")
    print(f"{len(programs)} programs, of which {failures} failed")
    return int(bool(failures or uncovered))


if __name__ == "__main__":
    sys.exit(main())
