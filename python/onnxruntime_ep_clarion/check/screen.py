"""The findings as text that fits one screen, whatever the model."""

import math
import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import printable, some_of
from ..sessions import Provider
from .agreement import Comparison, Verdict
from .findings import Findings, Question, TracedSession
from .placement import Placement
from .trace import Traffic, count_traffic, slowest_steps

_LABEL_WIDTH = 12
_WIDTH = 100 - _LABEL_WIDTH
_MOST_OPERATORS, _MOST_STEPS = 4, 5
_LONG_COMPILE_SECONDS = 1
_EXCUSED = Verdict.SENSITIVE, Verdict.CHAOTIC

_COULD_RUN = {
    "border": "to quantise or dequantise for those",
    "payoff": "in partitions that would not pay off (--option partitions=all keeps them)",
}


def _clip(text: str, width: int) -> str:
    """Both ends stay, since names often differ only at one."""
    text = printable(text)
    tail = (width - 3) // 2
    return text if len(text) <= width else f"{text[: width - 3 - tail]}...{text[-tail:]}"


def _wrap(text: str, lines: int) -> list[str]:
    return textwrap.wrap(printable(text), _WIDTH, max_lines=lines, placeholder=" ...")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _figure(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"


def _duration(seconds: float) -> str:
    return f"{_figure(seconds)} s" if seconds >= 1 else f"{_figure(round(1e3 * seconds, 3))} ms"


def _size(size: int) -> str:
    for power, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size >> power:
            return f"{_figure(size / 2**power)} {unit}"
    return _count(size, "byte")


def _inputs(question: Question) -> Iterator[str]:
    made_up = [name for name in question.feeds if name not in question.given]
    for origin, names in (("given", list(question.given)), ("made up", made_up)):
        if names:
            yield f"{origin}: {some_of([_clip(name, 20) for name in names], 3)}"
    sizes = ", ".join(f"{_clip(name, 30)}={size}" for name, size in question.sizes.items())
    if sizes:
        yield from _wrap(f"sizes: {sizes}" + "  (--size NAME=N sets one)" * bool(made_up), 2)
    if not question.feeds:
        yield "none"


def _kind(device: Any) -> str:
    kinds = {"1": "discrete GPU", "0": "integrated GPU"}
    kind = "CPU" if device.type.name == "CPU" else "accelerator"
    return kinds.get(device.metadata.get("Discrete"), kind)


def _device(provider: Provider, device: dict[str, str]) -> Iterator[str]:
    kinds = {x.ep_metadata["device"]: _kind(x.device) for x in provider.devices}
    kinds.pop("reference", None)
    kind = kinds.pop(device["device"], None)
    facts = [kind, f"driver {device['driver']}"] if kind else ["for tests, and slow"]
    yield f"{device['device']}, {device['name']} ({', '.join(facts)})"
    if provider.selector != "auto":
        yield f"chosen by {provider.selected_by} {provider.selector}"
    elif not kinds:
        yield "chosen as the only usable OpenCL device"
    elif kind in kinds.values():
        yield f"chosen as the {kind} with the most memory"
    else:
        yield "chosen by its kind: a discrete GPU, else an integrated one, an accelerator, or a CPU"
    if kinds:
        others = [f"{name} ({other})" for name, other in kinds.items()]
        yield f"--device could choose {some_of(others, 2)}"


def _partitions(placement: Placement) -> Iterator[str]:
    sizes = placement.partitions
    nodes = _count(sum(sizes) + placement.left.total(), "node")
    if not sizes:
        yield f"none: Clarion runs none of the {nodes}"
    elif not placement.left:
        yield f"{len(sizes):,} on Clarion, with all of the model: {nodes}"
    else:
        largest = f"; the largest has {max(sizes):,}" * (len(sizes) > 1)
        yield f"{len(sizes):,} on Clarion, with {sum(sizes):,} of {nodes}{largest}"


def _tally(operators: Counter[str]) -> str:
    return some_of([f"{count:,} {_clip(name, 24)}" for name, count in operators.most_common()], 4)


def _left(placement: Placement) -> Iterator[str]:
    if not placement.left:
        yield "nothing"
    by_cause: dict[str, Counter[str]] = {cause: Counter() for cause in ("unsupported", *_COULD_RUN)}
    reasons: dict[str, list[str]] = {}
    for kind, count in placement.left.most_common():
        by_cause[kind.cause][kind.operator] += count
        if kind.cause == "unsupported":
            reasons.setdefault(kind.operator, []).append(kind.reason)

    ranked = by_cause["unsupported"].most_common()
    for operator, count in ranked[:_MOST_OPERATORS]:
        first, *others = reasons[operator]
        more = f" (and {_count(len(others), 'other reason')})" if others else ""
        yield f"{count:,} {_clip(operator, 32)}: {first}{more}"
    if rest := Counter(dict(ranked[_MOST_OPERATORS:])):
        yield f"also {_tally(rest)}"
    for cause, reason in _COULD_RUN.items():
        if operators := by_cause[cause]:
            yield f"{operators.total():,} more {reason}:"
            yield f"  {_tally(operators)}"


def _extent(worst: Comparison) -> str:
    found = worst.difference
    name = f"'{_clip(worst.output, 24)}'"
    if found.detail:
        return f"in {name}, {found.detail}"
    limit = f" (limit {found.tolerance:g})" * (worst.verdict not in _EXCUSED)
    return f"{name} has a relative error of {found.error:.2g}{limit}"


def _verdict(comparisons: list[Comparison]) -> str:
    worst, count = comparisons[0], len(comparisons)
    alike = sum(x.verdict is worst.verdict for x in comparisons)
    some = f" in {alike:,} of {count:,} outputs" * (count > 1)
    every = f" in all {count:,} outputs" * (count > 1)
    if worst.verdict is Verdict.WRONG:
        return f"WRONG: differs from the CPU provider{some}"
    if worst.verdict is Verdict.RANDOM:
        return f"unknown{some}: the model draws random numbers, so no two runs agree"
    if worst.verdict is Verdict.BLANK:
        return "unknown: the outputs are the CPU provider's"
    if worst.verdict is Verdict.AGREES:
        return f"agrees with the CPU provider{every}" + ", exactly" * (not worst.difference.error)
    if worst.verdict is Verdict.AGREES_UNOPTIMISED:
        return f"agrees with the CPU provider{every}, once its optimisations are off"
    if worst.verdict is Verdict.CHAOTIC:
        return f"unknown{some}: on these inputs, any rounding changes the answer"
    return f"agrees with the CPU provider{every}, as far as this sensitive model can"


def _agreement(findings: Findings) -> Iterator[str]:
    comparisons = findings.comparisons
    if not findings.traced.placement.partitions:
        yield "unknown: with no node on Clarion, there is nothing to compare"
        return
    if not comparisons:
        yield from _wrap(f"unknown: the CPU provider cannot run it. {findings.cpu_refusal}", 2)
        return
    yield _verdict(comparisons)
    worst = comparisons[0]
    if worst.verdict is Verdict.RANDOM:
        yield "if an input scales the noise, give it as 0 with --inputs"
    elif worst.difference.error:
        yield "at worst, " * (len(comparisons) > 1) + _extent(worst)
    if worst.control is not None:
        change = f"by {worst.control:.2g}" if math.isfinite(worst.control) else "as much"
        yield f"a control: with other rounding, the CPU provider differs from itself {change}"
    elif blank := [_clip(x.output, 20) for x in comparisons if x.is_blank]:
        yield f"but these are empty, zero or not finite, so try --inputs: {some_of(blank, 1)}"


def _times(findings: Findings) -> Iterator[str]:
    ours, theirs = findings.clarion_time, findings.cpu_time
    if not theirs or not findings.traced.placement.partitions:
        runner = "CPU provider" if theirs else "Clarion"
        yield f"{runner} {_duration(ours.seconds)}, the median of {ours.runs:,} warm runs"
        return
    ratio = ours.seconds / theirs.seconds
    verdict = f"{ratio:.2f} times as long" if ratio > 1 else f"{1 / ratio:.2f} times as fast"
    yield f"Clarion {_duration(ours.seconds)}, CPU provider {_duration(theirs.seconds)}: {verdict}"
    yield f"medians of {ours.runs:,} and {theirs.runs:,} warm runs"


def _first_run(traced: TracedSession) -> Iterator[str]:
    load, run = traced.load_seconds, traced.first_run_seconds
    yield f"{_duration(load + run)}: {_duration(load)} to load the model, {_duration(run)} to run"
    compiled, loaded, seconds = traced.programs
    if compiled:
        # A driver may put off part of the work until a kernel's first launch, as PoCL does.
        share = f"at least {_duration(seconds)} of that went to compiling"
        cached = f"; {loaded:,} more came from the cache" * bool(loaded)
        yield f"{share} {_count(compiled, 'program')}{cached}"
        if seconds >= _LONG_COMPILE_SECONDS:
            yield "`python -m onnxruntime_ep_clarion prepare` compiles ahead, for other sizes too"
    elif loaded:
        yield f"nothing was compiled: {_count(loaded, 'program')} came from the cache"


def _column(cells: list[str], most: int) -> list[str]:
    width = min(max(map(len, cells)), most)
    return [_clip(cell, width).ljust(width) for cell in cells]


def _op(name: str) -> str:
    """An expression goes by the ops in it."""
    return name.removeprefix("expression(").removesuffix(")")


def _shapes(tensors: str) -> str:
    """Those of the first input and the first output."""
    sides = (re.search(r"\[.*?\]", side) for side in tensors.split("->"))
    return " -> ".join(shape[0].replace(" ", "") for shape in sides if shape)


def _steps(traced: TracedSession) -> Iterator[str]:
    steps = slowest_steps(traced.warm_run)
    total = sum(x.seconds for x in steps)
    if not total:
        yield "unknown: the driver gives no times" if steps else "no OpenCL kernel ran"
        return
    kernels = _count(sum(x["cat"] == "kernel" for x in traced.warm_run), "kernel")
    yield f"of {_duration(total)} in {kernels}, added up by op and shapes, with the first node:"
    slowest = steps[:_MOST_STEPS]
    ops = _column([f"{x.count} x {_op(x.op)}" for x in slowest], 24)
    shapes = _column([_shapes(x.tensors) for x in slowest], 34)
    for step, op, shape in zip(slowest, ops, shapes, strict=True):
        row = f"{step.seconds / total:3.0%} {_duration(step.seconds):>8}  {op}  {shape}  "
        node, room = printable(step.node), _WIDTH - len(row)
        yield row + (node if len(node) <= room else f"...{node[3 - room :]}")


def _moved(provider: Provider, traced: TracedSession) -> Iterator[str]:
    def amount(traffic: Traffic) -> str:
        transfers = _count(traffic.transfers, "transfer")
        return f"{_size(traffic.size)} in {transfers}" if traffic.transfers else "nothing"

    directions = "write", "read", "read in place"
    up, down, shared = (count_traffic(traced.warm_run, x) for x in directions)
    yield f"in each run, up to the device: {amount(up)}; down: {amount(down)}"
    if provider.options.get("tensors", os.environ.get("CLARION_TENSORS")) == "device":
        yield "besides ONNX Runtime's own copies of inputs and outputs, which are not traced"
    elif shared.size:
        yield f"{_size(shared.size)} of outputs do not move: they lie in memory that both share"


def render(model: Path, provider: Provider, findings: Findings) -> str:
    traced = findings.traced
    sections = {
        "Model": iter([str(model)]),
        "Inputs": _inputs(findings.question),
        "Device": _device(provider, traced.placement.device),
        "Partitions": _partitions(traced.placement),
        "Left to CPU": _left(traced.placement),
        "Result": _agreement(findings),
        "Each run": _times(findings),
        "First run": _first_run(traced),
        "Slowest": _steps(traced),
        "Moved": _moved(provider, traced),
    }
    return "\n".join(
        f"{label * (k == 0):{_LABEL_WIDTH}}{_clip(line, _WIDTH)}"
        for label, lines in sections.items()
        for k, line in enumerate(lines)
    )
