"""The speed targets, and how a run stands against them. It needs only the standard library."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from .results import FAMILIES, HALVES, MEMORY_BOUND, MI, Result, Run, size_text

_GREATEST_SLOWDOWN = 1.25  # Of the time per element, from 16 Mi to 64 Mi.


@dataclass(frozen=True)
class Verdict:
    subject: str
    target: str
    measured: str
    cases: int
    is_met: bool
    misses: Sequence[str] = ()  # The cases that are out of bounds, worst first.


@dataclass(frozen=True)
class Target:
    """Bounds on the ratio of a peer's time to Clarion's."""

    subject: str
    families: Sequence[str]
    mean: float  # The least geometric mean.
    floor: float = 0  # The least ratio of any case.
    dtype: str = "f32"
    least_elements: int = 0
    against: str | None = None  # A peer's name; by default, the fastest of each case.
    names: str = ""  # A regular expression for the start of the cases' names.

    def covers(self, case: Result) -> bool:
        if not re.match(self.names, case.name):
            return False
        is_large = case.elements >= self.least_elements
        return case.family in self.families and case.dtype == self.dtype and is_large


TARGETS = (
    *(
        Target(f"{dtype} from {size_text(least)}", MEMORY_BOUND, mean, floor, dtype, least)
        for dtype in ("f32", *HALVES)
        for least, mean, floor in ((MI, 1.3, 0.65), (16 * MI, 1.5, 0.9 if dtype == "f32" else 0.85))
    ),
    Target("fused, against eager PyTorch", ["fused"], 3, against="torch"),
    Target("fused, against torch.compile", ["fused"], 1, against="torch.compile"),
    Target("matmul", ["matmul"], 1.0),
    Target("conv", ["conv"], 1.0),
    Target("MiniLM, ResNet-18 and ViT", ["model"], 0.85, names="minilm$|resnet18-[dt]|vit"),
    Target("vision and speech", ["model"], 1.1, 0.9, names="(?!minilm|resnet18|vit)"),
    Target("int8", ["model"], 0.8, 0.8, names="minilm-int8|resnet18-qdq"),
    *(
        Target(name, ["language"], least, least, names=name)
        for name, least in {
            "smollm2-genai decode": 0.8,
            "smollm2-genai prompt": 1.2,
            "smollm2-genai-level0 decode": 1.5,
            "smollm2-genai-level0 prompt": 1.0,
            "smollm2-f32 decode": 1.0,
            "smollm2-f32 prompt": 1.0,
        }.items()
    ),
)


def _judge_target(target: Target, cases: Sequence[Result]) -> Iterator[Verdict]:
    covered = [case for case in cases if target.covers(case)]
    ratios = sorted((r, case.label) for case in covered if (r := case.ratio(target.against)))
    if not ratios:
        return
    mean = geometric_mean(ratio for ratio, _ in ratios)
    misses = [f"{case.label}: failed" for case in covered if case.failures]
    misses += [f"{label}: {ratio:.2f}" for ratio, label in ratios if ratio < target.floor]
    yield Verdict(
        target.subject,
        f"mean {target.mean}" + (f", each {target.floor}" if target.floor else ""),
        f"mean {mean:.2f}, lowest {ratios[0][0]:.2f}",
        len(ratios),
        mean >= target.mean and not misses,
        misses,
    )


def _judge_lead(dtype: str, cases: Sequence[Result]) -> Iterator[Verdict]:
    """Whether a half type is as far ahead as f32 is, on the same ops and shapes."""
    ratios = {(c.name, c.elements, c.dtype): c.ratio() for c in cases if c.family in MEMORY_BOUND}
    pairs = [
        (half, single)
        for (name, elements, kind), half in ratios.items()
        if kind == dtype and half and (single := ratios.get((name, elements, "f32")))
    ]
    if pairs:
        mean, wanted = map(geometric_mean, zip(*pairs, strict=True))
        measured = f"mean {mean:.2f}, f32 {wanted:.2f}"
        yield Verdict(f"{dtype} against f32", "as far ahead", measured, len(pairs), mean >= wanted)


def _judge_scaling(cases: Sequence[Result]) -> Iterator[Verdict]:
    times = {(case.name, case.dtype, case.elements): case.clarion_ms for case in cases}
    slowdowns = sorted(
        (
            (large / (4 * small), f"{name} {dtype}")
            for (name, dtype, elements), large in times.items()
            if elements == 64 * MI and large and (small := times.get((name, dtype, 16 * MI)))
        ),
        reverse=True,
    )
    if slowdowns:
        misses = [f"{op}: {factor:.2f}" for factor, op in slowdowns if factor > _GREATEST_SLOWDOWN]
        yield Verdict(
            "time per element, 64Mi over 16Mi",
            f"each at most {_GREATEST_SLOWDOWN}",
            f"highest {slowdowns[0][0]:.2f}",
            len(slowdowns),
            not misses,
            misses,
        )


def _judge(cases: Sequence[Result]) -> Iterator[Verdict]:
    """A verdict on each target that some of these cases bear on."""
    for target in TARGETS:
        yield from _judge_target(target, cases)
    for dtype in HALVES:
        yield from _judge_lead(dtype, cases)
    yield from _judge_scaling(cases)


def summary(run: Run) -> Iterator[str]:
    if run.conditions.get("torch_device"):
        yield "These targets are set for a CPU device."
    if not run.covers(FAMILIES):
        yield "This is part of a run. A target is met only by all of its cases."
    for verdict in _judge(run.cases):
        yield (
            f"{'met' if verdict.is_met else 'MISSED':6}  {verdict.subject}: {verdict.measured} "
            f"over {verdict.cases} cases; target {verdict.target}"
        )
        yield from (f"{'':10}{miss}" for miss in verdict.misses)
    if failed := [case.label for case in run.cases if case.failures]:
        yield f"FAILED  {', '.join(failed)}"
