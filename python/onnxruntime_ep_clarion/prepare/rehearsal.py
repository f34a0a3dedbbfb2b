"""Running one session at many sizes."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from ..errors import CommandError
from ..feeds import bytes_to_make, is_pace, make_feeds
from ..sessions import run
from ..signature import Array, Input
from .cache import Cache
from .sweep import Point, Span

# Past either of these, larger sizes are tried only if the user has asked for them.
_PATIENCE_SECONDS = 2
_MOST_INPUT_BYTES = 512 << 20

_END_OF_DRY_RUN = "the dry run is complete"


@dataclass
class Rehearsal:
    """Runs of one session with many sizes, and what became of them."""

    session: Any
    inputs: list[Input]
    given: dict[str, Array]
    spans: dict[str, Span]
    is_patient: bool
    cache: Cache
    done: list[Point] = field(default_factory=list)
    refused: dict[Point, str] = field(default_factory=dict)
    limits: list[Point] = field(default_factory=list)  # Nothing larger than one of these is tried.

    def sizes(self, point: Point) -> dict[str, int]:
        return dict(zip(self.spans, point.sizes, strict=True))

    def describe(self, point: Point) -> str:
        return " ".join(f"{name}={size}" for name, size in self.sizes(point).items())

    def _run(self, point: Point) -> None:
        feeds = make_feeds(self.inputs, self.sizes(point), self.given, is_rough=True)
        for x in self.inputs:
            if is_pace(x) and x.name in feeds:
                feeds[x.name] = (feeds[x.name] * point.pace).astype(x.dtype)
        try:
            run(self.session, feeds)
        except CommandError as error:
            if _END_OF_DRY_RUN not in str(error):
                raise

    def attempt(self, point: Point) -> None:
        if any(map(point.is_at_least, self.limits)):
            return
        start = perf_counter()
        try:
            needed = bytes_to_make(self.inputs, self.sizes(point), self.given)
            if needed > _MOST_INPUT_BYTES and self.done and not self.is_patient:
                self.limits.append(point)
                return
            self._run(point)
            self.done.append(point)
        except CommandError as error:
            self.refused[point] = error.args[0]
        seconds = perf_counter() - start
        # A run that compiles or loads programs says nothing of the model's own time.
        if self.cache.has_grown() or self.is_patient or seconds < _PATIENCE_SECONDS:
            return
        start = perf_counter()
        if point not in self.refused:
            self._run(point)
        if point in self.refused or perf_counter() - start >= _PATIENCE_SECONDS:
            self.limits.append(point)
