"""The sizes to try. Few of them tell kernels apart: 1, odd or aligned, and small or large."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..errors import CommandError, some_of
from ..signature import Input
from ..sizes import Role, axis_roles


class Span(NamedTuple):
    low: int
    high: int

    def __str__(self) -> str:
        return f"{self.low}:{self.high}" if self.low < self.high else str(self.low)


_USUAL_SPANS = {
    Role.BATCH: Span(1, 64),
    Role.LENGTH: Span(1, 4096),
    Role.NEW_TOKENS: Span(1, 4096),
    Role.PAST_TOKENS: Span(0, 8192),
    Role.IMAGE_SIDE: Span(1, 2048),
    Role.SAMPLES: Span(1, 1 << 20),
}
_EVERY_SIZE_UP_TO = 16
_MOST_VARYING_AXES = 8  # The number of points goes with the cube of theirs.

# An input such as a speed decides the sizes inside a model. It is multiplied by each of these.
_PACES = (1 / 16, 16)
_MOST_PACED = 1024  # The product of the sizes. Larger ones are slow, and tell nothing new.


def usual_spans(inputs: Sequence[Input]) -> dict[str, Span]:
    return {
        name: _USUAL_SPANS.get(role, Span(role.usual, role.usual))
        for name, role in axis_roles(inputs).items()
    }


def _within(span: Span, sizes: Iterable[int]) -> list[int]:
    return sorted({min(max(size, span.low), span.high) for size in sizes})


def _ladder(span: Span) -> list[int]:
    """Both ends, every small size, and in each octave an aligned size and an odd one."""
    powers = [1 << k for k in range(span.high.bit_length() + 1)]
    sizes = [*range(_EVERY_SIZE_UP_TO), *powers, *(3 * x // 2 + 1 for x in powers)]
    return _within(span, [*sizes, span.low + 1, span.high - 1])


def _anchors(span: Span, role: Role | None) -> list[int]:
    """The sizes that an axis has while another climbs its ladder: its least, odd, and aligned.

    A batch also has its greatest, since only the product of the sizes may make a tensor large.
    """
    aligned = 4 if role is Role.BATCH else max(role.usual if role else 0, 32)
    sizes = [span.low, span.low + 2 | 1, -(-max(aligned, span.low) // 4) * 4]
    return _within(span, [*sizes, span.high] if role is Role.BATCH else sizes)


@dataclass(frozen=True)
class Point:
    sizes: tuple[int, ...]
    pace: float

    def is_at_least(self, other: "Point") -> bool:
        pairs = zip(self.sizes, other.sizes, strict=True)
        return self.pace == other.pace and all(mine >= theirs for mine, theirs in pairs)


def sweep(spans: Mapping[str, Span], roles: Mapping[str, Role], has_pace: bool) -> list[Point]:
    """Each axis alone, and all together, climb their ladders. No point precedes a smaller one."""
    varying = [name for name, span in spans.items() if span.low < span.high]
    if len(varying) > _MOST_VARYING_AXES:
        raise CommandError(
            f"{len(varying)} open axes are past the limit of {_MOST_VARYING_AXES}: "
            f"{some_of(varying, 12)}",
            "Fix some with --size NAME=N or --inputs FILE.npz, or give equal axes one name.",
        )
    ladders = [_ladder(span) for span in spans.values()]
    anchors = [_anchors(span, roles.get(name)) for name, span in spans.items()]
    found = {tuple(x[0] for x in ladders)}
    for k, ladder in enumerate(ladders):
        others = _combinations([*anchors[:k], *anchors[k + 1 :]])
        found.update((*rest[:k], size, *rest[k:]) for rest in others for size in ladder)
    # Inputs may have names of their own for axes that must be equal. Only these points suit them.
    batches = _anchors(_USUAL_SPANS[Role.BATCH], Role.BATCH)
    for batch, size in itertools.product(batches, set().union(*ladders)):
        found.add(
            tuple(
                _within(span, [batch if roles.get(name) is Role.BATCH else size])[0]
                for name, span in spans.items()
            )
        )
    ordered = sorted(found, key=lambda sizes: (sum(sizes), sizes))
    paced = [x for x in ordered if has_pace and (x == ordered[0] or math.prod(x) <= _MOST_PACED)]
    return [Point(x, 1) for x in ordered] + [Point(x, pace) for pace in _PACES for x in paced]


def _combinations(anchors: list[list[int]]) -> set[tuple[int, ...]]:
    """All of them for up to two axes. With more, any two axes still take all of theirs."""
    found = {tuple(x[0] for x in anchors)}
    varying = [k for k, x in enumerate(anchors) if len(x) > 1]
    for free in itertools.combinations(varying, min(len(varying), 2)):
        choices = [x if k in free else x[:1] for k, x in enumerate(anchors)]
        found.update(itertools.product(*choices))
    return found
