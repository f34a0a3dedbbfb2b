"""The command `prepare`: compile all that a model's open sizes can need."""

import argparse
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..check.placement import RECORD_ASSIGNMENT, Placement, read_placement
from ..errors import CommandError, printable
from ..feeds import ADVICE, is_pace
from ..sessions import Provider, session_options
from ..signature import Array, Input, model_inputs, read_arrays
from ..sizes import axis_roles, check_size_names, configured_sizes, sizes_of_arrays
from .cache import Cache, create_folder
from .progress import Progress
from .rehearsal import Rehearsal
from .sweep import Point, Span, sweep, usual_spans

_CONTROL_FLOW = {"If", "Loop", "Scan"}


def _open(provider: Provider, model: Path, report: Path, is_dry: bool) -> tuple[Any, Placement]:
    options = session_options()
    options.add_session_config_entry(*RECORD_ASSIGNMENT)
    # Both would keep memory for each of the many shapes.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    session = provider.session(model, options, dry_run=json.dumps(is_dry), report=str(report))
    return session, read_placement(session, report)


def _open_fastest(provider: Provider, model: Path, report: Path) -> tuple[Any, Placement]:
    """A dry run ends in its first partition, so a model that enters Clarion again runs in full."""
    session, placement = _open(provider, model, report, is_dry=True)
    if len(placement.partitions) <= 1 and not placement.operators & _CONTROL_FLOW:
        return session, placement
    del session
    return _open(provider, model, report, is_dry=False)


def _choose_spans(
    model: Path, inputs: list[Input], chosen: Mapping[str, Span], given: Mapping[str, Array]
) -> dict[str, Span]:
    check_size_names(inputs, chosen)
    lows = {name: span.low for name, span in chosen.items()}
    fixed = configured_sizes(model, inputs) | sizes_of_arrays(inputs, lows, given)
    return usual_spans(inputs) | {name: Span(n, n) for name, n in fixed.items()} | dict(chosen)


def _summary(rehearsal: Rehearsal, placement: Placement, points: list[Point]) -> list[str]:
    done, refused, cache = rehearsal.done, rehearsal.refused, rehearsal.cache
    reached = [Span(min(x), max(x)) for x in zip(*(x.sizes for x in done), strict=True)]
    spans = " ".join(f"{name}={span}" for name, span in zip(rehearsal.spans, reached, strict=True))
    lines = [
        f"Device    {placement.device['name']}, with the driver {placement.device['driver']}",
        f"Sizes     {spans or 'none is open'}, in {len(done)} of {len(points)} combinations",
    ]
    if refused:
        point, reason = next(iter(refused.items()))
        lines += [
            f"Refused   {len(refused)}, the first at {rehearsal.describe(point)}:",
            f"          {reason:.200}",
        ]
    if skipped := len(points) - len(done) - len(refused):
        lines += [
            f"Too large {skipped}, the first past {rehearsal.describe(rehearsal.limits[0])}",
            "          To try them all, give each axis its --size NAME=LOW:HIGH.",
        ]
    return [*lines, f"Cache     {cache.folder}, with {cache}"]


def main(given: argparse.Namespace) -> int:
    options = dict(given.option)
    if given.cache_dir:
        create_folder(given.cache_dir)
        options["cache_dir"] = str(given.cache_dir.absolute())
    provider = Provider(given.provider, given.device, options)

    with Progress() as progress, tempfile.NamedTemporaryFile() as file:
        report = Path(file.name)
        session, placement = _open_fastest(provider, given.model, report)
        cache = Cache(placement.device["cache"], placement.device["cache_reason"], report)
        if not placement.partitions:
            raise CommandError(f"no part of {given.model} runs on Clarion: `check` says why")
        inputs = model_inputs(session)
        arrays = read_arrays(given.inputs, inputs) if given.inputs else {}
        chosen = {name: Span(*ends) for name, ends in given.size}
        spans = _choose_spans(given.model, inputs, chosen, arrays)
        is_patient = all(name in chosen or x.low == x.high for name, x in spans.items())
        rehearsal = Rehearsal(session, inputs, arrays, spans, is_patient, cache)

        points = sweep(spans, axis_roles(inputs), any(map(is_pace, inputs)))
        for point in progress.through(points):
            rehearsal.attempt(point)

    if not rehearsal.done:
        point = next(iter(rehearsal.refused))
        raise CommandError(
            f"the model fails at every size, as at {rehearsal.describe(point) or 'its own'}: "
            f"{rehearsal.refused[point]}",
            *ADVICE,
        )
    if given.cache_dir:
        cache.share()
    print(*map(printable, _summary(rehearsal, placement, points)), sep="\n")
    return 0
