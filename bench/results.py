"""A run's results, and their JSON file. This module needs only the standard library."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

Family = Literal[
    "activation", "math", "tensor", "norm", "fused", "matmul", "conv", "model", "language"
]
FAMILIES: tuple[Family, ...] = get_args(Family)
MEMORY_BOUND = FAMILIES[:4]
MODEL_FAMILIES: tuple[Family, ...] = ("model", "language")
HALVES = ("f16", "bf16")

KI, MI = 1 << 10, 1 << 20

_FORMAT = 1


def size_text(elements: int) -> str:
    for unit, suffix in ((MI, "Mi"), (KI, "Ki")):
        if elements % unit == 0:
            return f"{elements // unit}{suffix}"
    return str(elements)


def label(name: str, dtype: str, shape: Sequence[int]) -> str:
    """What tells a case from all others."""
    elements = math.prod(shape)
    is_round = elements.bit_count() == 1
    return f"{name} {dtype} {size_text(elements) if is_round else 'x'.join(map(str, shape))}"


@dataclass
class Result:
    """A case's medians. docs/benchmarks.md describes the fields."""

    name: str
    family: str
    dtype: str
    elements: int
    shape: list[int]
    group: str | None = None
    clarion_ms: float | None = None
    peers_ms: dict[str, float] = field(default_factory=dict)
    variants_ms: dict[str, float] = field(default_factory=dict)
    gflops: float | None = None
    gb_per_s: float | None = None
    copy_share: float | None = None
    failures: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return label(self.name, self.dtype, self.shape)

    def ratio(self, against: str | None = None) -> float | None:
        """That peer's time, or the fastest one's, over Clarion's. A failure leaves no ratio."""
        other = self.peers_ms.get(against) if against else min(self.peers_ms.values(), default=0)
        return other / self.clarion_ms if other and self.clarion_ms and not self.failures else None


@dataclass
class Run:
    cases: list[Result]
    is_complete: bool  # No filter left a contestant out, or a part of a family.
    conditions: dict[str, Any]

    def covers(self, families: Iterable[Family]) -> bool:
        return self.is_complete and set(families) <= {case.family for case in self.cases}

    def save(self, path: Path) -> None:
        cases = [asdict(case) for case in self.cases]
        text = {"format": _FORMAT, **self.conditions, "complete": self.is_complete, "cases": cases}
        path.write_text(json.dumps(text, indent=1) + "\n", encoding="utf-8")

    @staticmethod
    def load(path: Path) -> "Run":
        """Raises OSError, or ValueError for a file that is no run."""
        text = json.loads(path.read_bytes())
        if not isinstance(text, dict) or text.get("format") != _FORMAT:
            raise ValueError(f"it is not a file of format {_FORMAT} from compare.py --json")
        names = [each.name for each in fields(Result)]
        try:
            cases = [Result(*(case[name] for name in names)) for case in text.pop("cases")]
            return Run(cases, text.pop("complete"), text)
        except (KeyError, TypeError) as error:
            raise ValueError(f"a key is missing or misplaced: {error}") from None
