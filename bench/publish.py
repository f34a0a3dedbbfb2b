#!/usr/bin/env python3
"""Rewrite docs/performance.md from files of compare.py --json: the models, the ops, or both."""

import argparse
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench.chart import ratio_chart
from bench.results import FAMILIES, KI, MI, MODEL_FAMILIES, Result, Run, size_text
from bench.targets import HALVES, MEMORY_BOUND, judge

_PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"

Column = tuple[str, Callable[[Result], bool]]


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for cells in (heading, ["---"] * len(heading), *rows):
        yield f"| {' | '.join(cells)} |"
    yield ""


def _median_cases(runs: Sequence[Run]) -> list[Result]:
    """Each case as it was in the run that gave its middle ratio, with its median share of copy."""
    cases = []
    for repeats in zip(*(run.cases for run in runs), strict=True):
        middle = sorted(repeats, key=_ratio)[(len(repeats) - 1) // 2]
        shares = [case.copy_share for case in repeats if case.copy_share]
        cases.append(replace(middle, copy_share=median(shares) if shares else None))
    return cases


def _ratio(case: Result) -> float:
    return case.ratio() or 0


def _conditions(runs: Sequence[Run]) -> Iterator[str]:
    known = runs[0].conditions
    peers = " and ".join(f"{name} {version}" for name, version in known["versions"].items())
    device = re.sub(r" cache_dir=[^,]*,", "", known["device"])  # A path of one machine.
    yield f"- Device: `{device}`, driver {known['driver']}."
    yield f"- Host: {known['cpu']}, {known['threads']} threads. Peers: {peers}."
    yield f"- Runs: {len(runs)}, of {len(runs[0].cases)} cases each. A case's figure is its median."
    yield ""


def _targets(runs: Sequence[Run]) -> Iterator[str]:
    heading = ["Cases", "Target", *(f"Run {number}" for number in range(1, len(runs) + 1))]
    rows = (
        [
            f"{verdicts[0].subject} ({verdicts[0].cases})",
            verdicts[0].target,
            *(each.measured + ("" if each.is_met else ": **missed**") for each in verdicts),
        ]
        for verdicts in zip(*(judge(run.cases) for run in runs), strict=True)
    )
    yield from _table(heading, rows)


def _families(cases: Sequence[Result]) -> Iterator[str]:
    rows = []
    for group in dict.fromkeys(case.group or case.family for case in cases):
        members = sorted((c for c in cases if (c.group or c.family) == group), key=_ratio)
        ratios = [_ratio(case) for case in members]
        losses = str(sum(ratio < 1 for ratio in ratios))
        ends = (f"{_ratio(case):.2f} (`{case.label}`)" for case in (members[0], members[-1]))
        rows.append(
            [f"`{group}`", str(len(members)), f"{geometric_mean(ratios):.2f}", losses, *ends]
        )
    yield from _table(["Family", "Cases", "Geometric mean", "Below 1", "Lowest", "Highest"], rows)


def _is_at(dtype: str, elements: int) -> Callable[[Result], bool]:
    return lambda case: case.dtype == dtype and case.elements == elements


def _ops(cases: Sequence[Result]) -> Iterator[str]:
    sizes = (4 * KI, 64 * KI, MI, 16 * MI, 64 * MI)
    columns: list[Column] = [(size_text(size), _is_at("f32", size)) for size in sizes]
    columns.append(("Other shapes", lambda case: case.elements not in sizes))
    columns += [(f"{half} 16Mi", _is_at(half, 16 * MI)) for half in HALVES]
    rows = []
    for name in dict.fromkeys(case.name for case in cases if case.family in MEMORY_BOUND):
        own = [case for case in cases if case.name == name]
        cells = [[_ratio(case) for case in filter(test, own)] for _, test in columns]
        shares = [f"{c.copy_share:.0%}" for c in filter(_is_at("f32", 16 * MI), own)] or ["-"]
        means = (f"{geometric_mean(ratios):.2f}" if ratios else "-" for ratios in cells)
        rows.append([f"`{name}`", *means, *shares])
    yield from _table(["Op", *(title for title, _ in columns), "Share of copy, 16Mi"], rows)


def _models(cases: Sequence[Result]) -> Iterator[str]:
    rows = (
        [f"`{c.name}`", " by ".join(map(str, c.shape)), f"{c.clarion_ms:.1f}", f"{_ratio(c):.2f}"]
        for c in cases
        if c.family == "model"
    )
    yield from _table(["Model", "Batch, by length or side", "Clarion, ms", "Ratio"], rows)


def _language_models(cases: Sequence[Result]) -> Iterator[str]:
    rows = (
        [f"`{c.name}`", f"{1e3 * c.elements / c.clarion_ms:.0f}", f"{_ratio(c):.2f}"]
        for c in cases
        if c.family == "language" and c.clarion_ms
    )
    yield from _table(["Model, step and context", "Clarion, tokens a second", "Ratio"], rows)


def _chart_rows(cases: Sequence[Result]) -> dict[str, list[float]]:
    rows: dict[str, list[float]] = {}
    for case in cases:
        title = case.group or case.family
        if case.family in MEMORY_BOUND:
            is_small, is_large = case.elements < MI, case.elements >= 16 * MI
            title += ", " + (
                "below 1Mi" if is_small else "from 16Mi" if is_large else "1Mi to 16Mi"
            )
        rows.setdefault(title, []).append(_ratio(case))
    return rows


def _model_figures(runs: Sequence[Run], page: Path) -> Iterator[str]:
    cases = _median_cases(runs)
    yield from _conditions(runs)
    yield from _models(cases)
    yield from _language_models(cases)
    yield from _targets(runs)


def _op_figures(runs: Sequence[Run], page: Path) -> Iterator[str]:
    """This also writes the chart, beside the page."""
    cases, chart = _median_cases(runs), page.with_suffix(".svg")
    chart.write_text(ratio_chart(_chart_rows(cases)), encoding="utf-8")
    yield from _conditions(runs)
    yield f"![The ratio of every case, by family and size]({chart.name})\n"
    yield "### Targets\n"
    yield from _targets(runs)
    yield "### Families\n"
    yield from _families(cases)
    yield "### Memory-bound ops\n"
    yield from _ops(cases)


# The name in a section's markers, its families, and its lines.
_SECTIONS = (
    ("models", set(MODEL_FAMILIES), _model_figures),
    ("ops", set(FAMILIES) - set(MODEL_FAMILIES), _op_figures),
)


def _load(path: Path) -> Run:
    try:
        run = Run.load(path)
    except (OSError, ValueError) as error:
        sys.exit(f"{path}: {error}")
    if unrated := [case.label for case in run.cases if not case.ratio()]:
        sys.exit(f"{path} has no ratio for {unrated[0]}: a contestant failed, or no peer ran")
    run.cases.sort(key=lambda case: FAMILIES.index(case.family))
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="JSON", help="runs, in order")
    parser.add_argument("--page", type=Path, default=_PAGE, help="the chart goes beside it")
    arguments = parser.parse_args()

    runs = [_load(path) for path in arguments.runs]
    if len({tuple(case.label for case in run.cases) for run in runs}) > 1:
        sys.exit("these runs do not have the same cases")
    sections = [s for s in _SECTIONS if all(run.covers(s[1]) for run in runs)]
    if not sections:
        sys.exit("these runs have neither every model nor every op; models need the provider built")
    try:
        page = arguments.page.read_text(encoding="utf-8")
    except OSError as error:
        sys.exit(f"{arguments.page}: {error.strerror}")

    for name, families, figures in sections:
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        before, _, rest = page.partition(begin)
        if end not in rest:
            sys.exit(f"{arguments.page} lacks the lines {begin} and {end}")
        parts = [replace(r, cases=[c for c in r.cases if c.family in families]) for r in runs]
        lines = [before + begin, "", *figures(parts, arguments.page), rest[rest.index(end) :]]
        page = "\n".join(lines)
    arguments.page.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
