"""What the provider's trace says of compiles, steps and transfers. See docs/tracing.md."""

import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import CommandError

Event = dict[str, Any]

_MICROSECOND = 1e-6
_OUTSIDE_NODES = "(an input or an output)"


class TraceFile:
    """A trace that is still being written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._taken = 0

    def take(self) -> list[Event]:
        """The events since the last call. The reference device writes no trace."""
        events = json.loads(self.path.read_bytes())["traceEvents"] if self.path.exists() else []
        new, self._taken = events[self._taken :], len(events)
        return [x for x in new if "cat" in x]

    def copy_to(self, path: str) -> None:
        try:
            if self.path.exists():
                shutil.copyfile(self.path, path)
        except OSError as error:
            raise CommandError(f"cannot write the trace to {path}: {error.strerror}") from error


class Programs(NamedTuple):
    compiled: int
    loaded: int  # From the program cache.
    compile_seconds: float


def count_programs(events: Sequence[Event]) -> Programs:
    programs = [x for x in events if x["cat"] == "compile"]
    compiled = [x for x in programs if x["name"].rpartition(": ")[2].startswith("compile")]
    seconds = sum(x["dur"] for x in compiled) * _MICROSECOND
    return Programs(len(compiled), len(programs) - len(compiled), seconds)


class Traffic(NamedTuple):
    size: int
    transfers: int


def count_traffic(events: Sequence[Event], direction: str) -> Traffic:
    """`direction` is "write", "read" or "read in place"."""
    transfers = [x for x in events if x["cat"] == "transfer" and x["name"] == direction]
    return Traffic(sum(x["args"].get("bytes", 0) for x in transfers), len(transfers))


@dataclass
class Step:
    """The nodes of a run that have the same op and shapes, as a model's layers do."""

    op: str  # Clarion's own, which may stand for several nodes that were fused.
    tensors: str
    node: str  # The first.
    count: int = 0
    seconds: float = 0


def _nodes(events: Sequence[Event]) -> Iterator[tuple[str, list[Event]]]:
    """Each node's name and its ops and kernels. An event comes after those that it contains."""
    pending: list[Event] = []
    for event in events:
        if event["cat"] in ("op", "kernel"):
            pending.append(event)
        elif event["cat"] == "region":
            yield _OUTSIDE_NODES, [x for x in pending if x["ts"] < event["ts"]]
            yield event["name"], [x for x in pending if x["ts"] >= event["ts"]]
            pending = []
    yield _OUTSIDE_NODES, pending


def slowest_steps(events: Sequence[Event]) -> list[Step]:
    """All steps of a run, by the time in their kernels."""
    steps: dict[tuple[str, str], Step] = {}
    for name, inside in _nodes(events):
        kernels = [x["dur"] for x in inside if x["cat"] == "kernel"]
        if not kernels:
            continue
        ops = (x for x in inside if x["cat"] == "op")
        largest = max(ops, key=lambda x: x["args"].get("bytes", 0), default=inside[0])
        key = largest["name"], largest["args"].get("tensors", "")
        step = steps.setdefault(key, Step(*key, name))
        step.count += 1
        step.seconds += sum(kernels) * _MICROSECOND
    return sorted(steps.values(), key=lambda x: -x.seconds)


def median_run(runs: Sequence[list[Event]]) -> list[Event]:
    """By the time in its kernels."""
    ranked = sorted(runs, key=lambda events: sum(x["dur"] for x in events if x["cat"] == "kernel"))
    return ranked[len(ranked) // 2]
