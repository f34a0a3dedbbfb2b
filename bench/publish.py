#!/usr/bin/env python3
"""Rewrite the figures of docs/performance.md and the README from files of compare.py --json.

Each group of figures is taken from the files that have all of its cases. A group that no file has
stays as it is.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import figures
from bench.results import MEMORY_BOUND, MODEL_FAMILIES, Family, Result, Run

_PAGE, _README = "docs/performance.md", "README.md"
_MACHINE = ("cpu", "instruction_set", "threads", "device", "driver")

Tables = Callable[[figures.Cases], Iterator[str]]


@dataclass(frozen=True)
class Group:
    """Figures that are published together, between markers that have the group's name."""

    name: str
    families: Sequence[Family]
    tables: Mapping[str, Tables]  # By page.


_GROUPS = (
    Group("models", MODEL_FAMILIES, {_PAGE: figures.models, _README: figures.models_headline}),
    Group("ops", MEMORY_BOUND, {_PAGE: figures.ops, _README: figures.ops_headline}),
    Group(
        "products",
        ("matmul", "conv"),
        {_PAGE: figures.products, _README: figures.products_headline},
    ),
    Group("fused", ("fused",), {_PAGE: figures.fused}),
)


def _load(path: Path) -> Run:
    try:
        run = Run.load(path)
    except (OSError, ValueError) as error:
        sys.exit(f"{path}: {error}")
    if missing := [key for key in (*_MACHINE, "versions") if key not in run.conditions]:
        sys.exit(f"{path} lacks the key '{missing[0]}'")
    if not any(run.covers(group.families) for group in _GROUPS):
        groups = "; ".join(", ".join(group.families) for group in _GROUPS)
        sys.exit(f"{path} needs every case and peer of one of these sets of families: {groups}")
    if unrated := [case.label for case in run.cases if not case.ratio()]:
        sys.exit(f"{path} has no ratio for {unrated[0]}: a contestant failed, or no peer ran")
    return run


def _median_cases(group: Group, runs: Sequence[Run]) -> list[Result]:
    """Each case as it was in the run that gave its middle ratio, with its median share of copy."""
    parts = [[c for family in group.families for c in r.cases if c.family == family] for r in runs]
    if len({tuple(case.label for case in part) for part in parts}) > 1:
        sys.exit(f"the runs of the {group.name} do not have the same cases")
    cases = []
    for repeats in zip(*parts, strict=True):
        middle = sorted(repeats, key=figures.ratio)[(len(repeats) - 1) // 2]
        shares = [case.copy_share for case in repeats if case.copy_share]
        cases.append(replace(middle, copy_share=median(shares) if shares else None))
    return cases


def _conditions(runs: Sequence[Run], cases: figures.Cases, is_brief: bool) -> str:
    known = runs[0].conditions
    machine = f"{known['cpu']} with {known['instruction_set']}, {known['threads']} threads"
    count = f"the median of {len(runs)} runs" if len(runs) > 1 else "one run"
    if is_brief:
        return f"{machine}; {count}."
    used = {peer for case in cases for peer in case.peers_ms}
    peers = " and ".join(f"{n} {version}" for n, version in known["versions"].items() if n in used)
    device = known["device"].partition(", schedule=")[0]
    return f"{machine}; {count}. Device `{device}`, driver {known['driver']}; {peers}."


def _replace_block(page: str, text: str, name: str, lines: Sequence[str]) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    block = re.search(f"{begin}(.*){end}", text, re.DOTALL)
    if not block:
        sys.exit(f"{page} lacks the lines {begin} and {end}")
    return "\n".join([text[: block.start(1)], "", *lines, "", text[block.end(1) :]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, metavar="JSON")
    root = Path(__file__).resolve().parents[1]
    parser.add_argument("--root", type=Path, default=root, help="the folder of the README")
    arguments = parser.parse_args()

    every_run = [_load(path) for path in arguments.runs]
    for key in _MACHINE:
        if len({run.conditions[key] for run in every_run}) > 1:
            sys.exit(f"these runs differ in their '{key}'")
    try:
        pages = {page: (arguments.root / page).read_text("utf-8") for page in (_PAGE, _README)}
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}")

    published = []
    for group in _GROUPS:
        if runs := [run for run in every_run if run.covers(group.families)]:
            cases = _median_cases(group, runs)
            for page, tables in group.tables.items():
                lines = [*tables(cases), _conditions(runs, cases, is_brief=page == _README)]
                pages[page] = _replace_block(page, pages[page], group.name, lines)
            published.append(group.name)
    for page, text in pages.items():
        (arguments.root / page).write_text(text, "utf-8")
    print(f"Published: {', '.join(published)}")


if __name__ == "__main__":
    main()
