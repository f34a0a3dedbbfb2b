"""Compile the gpu schedule's programs with GPUs' own compilers, and fail on what would slow them.

Run it through `make offline-compile`: see docs/testing.md.
"""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from .chips import CHIPS, DEFAULT_CHIPS, Chip
from .compilers import Report, ToolError, parse_answers
from .main_loop import Loop, main_loop
from .recording import Launch, OfflineCall, launches_of, offline_calls
from .report_cache import CachedCompiler
from .reports import Code, ReportError

_KERNELS = Path(__file__).resolve().parents[2] / "cl"
_CANARIES = Path(__file__).resolve().parent / "canaries"
_DTYPES = ["f32", "f16", "bf16"]

# On Mali and Adreno, scratch and spills are only listed for these calls. That leaves products,
# convolutions, softmax, norms and elementwise ops.
_LISTED_ON_MOBILE = re.compile(
    r"probe|reduce_|argmax|cumsum|clone|index_|gather|rope|arange|normal|dropout|\w+_pool2d"
)

_TAKES_NO_HALVES = re.compile("int8_|dynamic_quantize")

# The least share of multiply-adds in the main loop of a call's GEMM, at so many waves.
_LOOP_GOALS = {
    r"matmul \w+\[2048,2048\] \w+\[2048,2048\]$": 0.7,
    r"conv2d (?!.*groups).*,3,3\]": 0.6,
}
_GOAL_WAVES = 8


@dataclass
class Program:
    name: str
    launch: Launch
    calls: list[str] = field(default_factory=list)
    loads: int = 0  # The fewest 16-byte accesses that its code may have.
    stores: int = 0
    loop_goal: float = 0


def wide_accesses(case: OfflineCall, launch: Launch, launches: Sequence[Launch]) -> tuple[int, int]:
    """Where a call has several launches, each must be wide in the parts that it has."""
    is_minor = launch.is_over_scratch(launches) or launch.only_prepares(launches)
    if is_minor or launch.kernel == "transpose":
        return 0, 0
    if launches[-1].kernel == "split_k_sum":  # The parts go through scratch, in f32.
        return (1, 0) if launch is launches[-1] else (min(case.loads, 2), case.stores)
    slots = launch.macro("REGISTER_VECTORS") or 1
    stores = 0 if launch.macro("DOES_NORMALIZE") == 0 else case.stores
    return case.loads * slots, stores * slots


def loop_goal(call: str) -> float:
    return max(
        (goal for pattern, goal in _LOOP_GOALS.items() if re.match(pattern, call)), default=0
    )


def record(cases: Sequence[OfflineCall], chip: Chip, answers: Mapping[int, bytes]) -> list[Program]:
    """The distinct programs of these calls."""
    launches_by_call = launches_of([case.line for case in cases], chip.imitation, answers)
    programs: dict[str, Program] = {}
    for case in cases:
        launches = launches_by_call[case.line]
        for launch in launches:
            new = Program(f"{len(programs)}-{launch.kernel}", launch)
            program = programs.setdefault(launch.source, new)
            loads, stores = wide_accesses(case, launch, launches)
            program.calls.append(case.line)
            program.loads, program.stores = max(program.loads, loads), max(program.stores, stores)
        if chip.has_loop_goals and (goal := loop_goal(case.line)):
            gemm = next((x for x in launches if x.kernel.startswith("gemm")), launches[0])
            programs[gemm.source].loop_goal = max(programs[gemm.source].loop_goal, goal)
    return list(programs.values())


def read(chip: Chip, report: Report) -> Code:
    if report.has_failed:
        raise ReportError(f"it does not compile: {report.text[-2000:]}")
    if not report.text:
        raise ReportError(f"the compiler was stopped after {report.seconds:.0f} s")
    return chip.read(report.text)


def memory_faults(code: Code) -> Iterator[str]:
    if code.spills:
        yield "registers spill"
    elif code.scratch_bytes:
        yield "private data is in scratch memory"


def width_faults(program: Program, code: Code) -> Iterator[str]:
    if code.wide_loads is not None and code.wide_loads < program.loads:
        yield f"{code.wide_loads} loads are 16 bytes wide, and {program.loads} should be"
    if code.wide_stores is not None and code.wide_stores < program.stores:
        yield f"{code.wide_stores} stores are 16 bytes wide, and {program.stores} should be"


def loop_faults(goal: float, loop: Loop | None, waves: int) -> Iterator[str]:
    if goal and (not loop or loop.share < goal):
        yield f"less than {goal:.0%} of the main loop is multiply-adds"
    if goal and waves < _GOAL_WAVES:
        yield f"fewer than {_GOAL_WAVES} waves fit"


def row(*cells: object) -> str:
    return "{:>5}{:>8}{:>7}{:>8}{:>6}  {:<26}{}".format(*cells)


def judge(chip: Chip, program: Program, report: Report, seconds: float) -> Iterator[str]:
    """Its line of the table, and one for each fault."""
    try:
        code = read(chip, report)
    except ReportError as error:
        yield row(*"?????", program.name, program.calls[0])
        yield f"FAIL: {error}"
        return
    spills = "-" if code.spills is None else code.spills
    counts = code.registers, code.scratch_bytes, spills, code.occupancy, f"{report.seconds:.1f}"
    yield row(*counts, program.name, program.calls[0])

    is_gemm = program.loop_goal or program.launch.kernel.startswith("gemm")
    loop = main_loop(code.assembly) if chip.has_loop_goals and is_gemm else None
    if loop and loop.multiply_adds:
        share = f"{loop.share:.1%}: {loop.multiply_adds} of {loop.instructions} instructions"
        yield row(*[""] * 5, "  main loop", f"{share} do {loop.operations} multiply-adds")

    faults = [*width_faults(program, code), *loop_faults(program.loop_goal, loop, code.occupancy)]
    if not (chip.is_mobile and all(map(_LISTED_ON_MOBILE.match, program.calls))):
        faults += memory_faults(code)
    if seconds and report.seconds > seconds and not chip.compiler.is_emulated:
        faults.append(f"compiling takes more than {seconds:g} s")
    yield from (f"FAIL: {fault}" for fault in faults)


def check_canaries(chip: Chip, compiler: CachedCompiler, folder: Path) -> None:
    """A compiler that has changed its report must not pass for one that finds nothing."""
    sources = [folder / "scratch.cl", folder / "spills.cl"]
    for source in sources:
        text = (_CANARIES / source.name).read_text()
        source.write_text(f"#define FLOATS {chip.too_many_floats}\n{text}")
    scratch, spills = (read(chip, report) for report in compiler.compile(sources))
    if not (any(memory_faults(scratch)) and any(memory_faults(spills))) or spills.spills == 0:
        raise ReportError(f"the kernels in {_CANARIES} seem to need no scratch, or not to spill")


@dataclass
class Outcome:
    lines: list[str]
    programs: int
    failures: int


def check(name: str, cases: Sequence[OfflineCall], folder: Path, seconds: float) -> Outcome:
    chip = CHIPS[name]
    cache = Path(os.environ.get("TEST_OFFLINE_CACHE") or folder / "reports")
    compiler = CachedCompiler(chip.compiler, cache)
    shutil.rmtree(folder / name, ignore_errors=True)
    (folder / name).mkdir(parents=True)
    check_canaries(chip, compiler, folder / name)

    programs = record(cases, chip, {**chip.answers, **parse_answers(compiler.describe())})
    sources = [folder / name / f"{program.name}.cl" for program in programs]
    for program, source in zip(programs, sources, strict=True):
        source.write_text(program.launch.source)

    lines = [row("regs", "scratch", "spills", chip.occupancy_unit, "s", "program", "first call")]
    failures = 0
    for program, source, report in zip(programs, sources, compiler.compile(sources), strict=True):
        source.with_suffix(".s").write_text(report.text)
        verdict = list(judge(chip, program, report, seconds))
        lines += verdict
        failures += verdict[-1].startswith("FAIL")
    return Outcome(lines, len(programs), failures)


def coverage_faults(cases: Sequence[OfflineCall]) -> Iterator[str]:
    """A kernel that only the cpu schedule has belongs in a file whose name ends in cpu.cl."""
    paths = [path for path in _KERNELS.rglob("*.cl") if not path.name.endswith("cpu.cl")]
    text = "".join(path.read_text() for path in paths)
    kernels = re.findall(r"^__kernel\b[^{;]*?\bvoid\s+(\w+)", text, re.MULTILINE)
    missing = {(kernel, dtype) for kernel in kernels for dtype in _DTYPES}
    missing -= {(k, dtype) for k, dtype in missing if dtype != "f32" and _TAKES_NO_HALVES.match(k)}
    # Some kernels are for one family of GPUs.
    for imitation in ("rdna3", "dg2", "adreno-740", "mali-g610"):
        for call, launches in launches_of([case.line for case in cases], imitation).items():
            # A call's dtype is the first float that it names. The probe serves them all.
            dtypes = _DTYPES if call == "probe" else re.findall(r"\bb?f\d+\b", call)[:1]
            missing -= {(launch.kernel, dtype) for launch in launches for dtype in dtypes}
    for kernel, dtype in sorted(missing):
        yield f"no USE_OFFLINE call in src/verify/calls/table.c launches {kernel} in {dtype}"
    for pattern in _LOOP_GOALS:
        if not any(re.match(pattern, case.line) for case in cases):
            yield f"no USE_OFFLINE call matches {pattern}, whose main loop is to be checked"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the sources and the compilers' reports")
    parser.add_argument("chips", nargs="*", help=f"by default: {' '.join(DEFAULT_CHIPS)}")
    parser.add_argument("--calls", default="", help="take only the calls that match")
    parser.add_argument("--call", default="", help="take this call, and not the table's")
    parser.add_argument("--ops", default="", help="take every op, in these dtypes")
    parser.add_argument("--seconds", type=float, default=0, help="the most for a native compile")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.chips) - set(CHIPS):
        parser.error(f"there is no chip {min(unknown)}; there are: {' '.join(CHIPS)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    cases = [OfflineCall("probe", 0, 0), *offline_calls()]
    if arguments.ops:
        cases = [case for dtype in arguments.ops.split() for case in offline_calls(dtype)]
    cases = [case for case in cases if re.search(arguments.calls, case.line)]
    if arguments.call:
        cases = [OfflineCall(arguments.call, 0, 0)]
    if not cases:
        sys.exit(f"no USE_OFFLINE call matches {arguments.calls}")

    summary, has_failed = [], False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {
            name: pool.submit(check, name, cases, arguments.folder, arguments.seconds)
            for name in dict.fromkeys(arguments.chips or DEFAULT_CHIPS)
        }
        for name, job in jobs.items():
            try:
                outcome = job.result()
            except (ToolError, ReportError, RuntimeError) as error:
                summary.append(f"FAIL: {name} cannot be checked: {error}")
                continue
            print(f"== {name}", *outcome.lines, "", sep="\n", flush=True)
            summary.append(f"{name}: {outcome.programs} programs, {outcome.failures} failed")
            has_failed |= outcome.failures > 0

    if not (arguments.calls or arguments.call or arguments.ops):
        summary += [f"FAIL: {fault}" for fault in coverage_faults(cases)]
    print(*summary, sep="\n")
    return int(has_failed or any(line.startswith("FAIL") for line in summary))


if __name__ == "__main__":
    sys.exit(main())
