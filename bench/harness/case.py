"""Cases, and the groups that give them targets. They are descriptions: nothing is built here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from tools.clarion import Array

from .contestants import Contestant
from .inputs import size_text
from .verdict import check_close

Family = Literal["activation", "math", "tensor", "norm", "fused", "matmul", "conv", "model"]


@dataclass(frozen=True, kw_only=True)
class Case:
    """One computation at one size.

    Contestants of one name are forms of one implementation: a short trial picks the fastest.
    """

    name: str
    family: Family
    elements: int
    dtype: str = "f32"
    # Makes the inputs. Functions take them in this order; expressions and graphs, by these names.
    inputs: Callable[[], Mapping[str, Array]]
    # Takes the inputs, with floats widened to float64, and returns the output or outputs.
    answer: Callable[..., Array | Sequence[Array]]
    contestants: Sequence[Contestant]
    output_dtypes: Sequence[str] = ()  # One for each output, where they are not all `dtype`.
    check: Callable[[Sequence[Array], Sequence[Array]], None] = check_close
    memory_bound: bool = True  # Report its speed as a share of a copy's.
    flops: int = 0  # If given, report GFLOP/s instead.

    @property
    def label(self) -> str:
        return f"{self.name} {self.dtype} {size_text(self.elements)}"


@dataclass(frozen=True, kw_only=True)
class Target:
    """Bounds on the ratio of another's time to Clarion's, over the cases of a group."""

    against: str | None = None  # A contestant's name; by default, the fastest peer of each case.
    mean: float | None = None  # The least geometric mean.
    floor: float | None = None  # The least ratio of any case.
    ceiling: float | None = None  # The greatest, for a variant of Clarion that must keep up.


@dataclass(frozen=True)
class Group:
    """Cases that are judged together. A case may be in several groups, and then runs once."""

    name: str
    cases: Sequence[Case]
    targets: Sequence[Target] = (Target(),)
