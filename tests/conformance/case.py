"""The two things that a module of cases/ yields."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field

import ml_dtypes
import numpy as np

from tools.clarion import DTYPES, ClarionError, dtype_name

from .oracles import Oracle
from .samples import COMPLEX, FLOATS, widen
from .tolerance import EXACT, Tolerance


class MismatchError(Exception):
    """A result is not what the case expects."""


@dataclass
class _Comparison:
    op: str
    # Arrays, whose strides Clarion's tensors keep; numbers, as host scalars; None, if absent.
    inputs: Sequence
    oracle: Oracle
    _: KW_ONLY
    attributes: dict = field(default_factory=dict)
    # call(device, *inputs) returns a list of tensors, where one call of `op` is not all there is.
    call: Callable | None = None
    note: str = ""

    def __str__(self):
        return f"{self.op}({self._arguments(_describe)}) {self.note}".rstrip()

    def _arguments(self, show):
        attributes = (f"{name}={value}" for name, value in self.attributes.items())
        return ", ".join([*map(show, self.inputs), *attributes])

    def input_dtypes(self):
        return [dtype_name(x) for x in self.inputs if isinstance(x, np.ndarray)]

    def _run(self, device):
        operands = [device.strided(x) if isinstance(x, np.ndarray) else x for x in self.inputs]
        if self.call:
            outputs = self.call(device, *operands)
        else:
            outputs = device.run(self.op, *operands, **self.attributes)
        return [output.numpy() for output in outputs]


@dataclass
class Case(_Comparison):
    """Clarion agrees with the oracle on each output's dtype, shape and values.

    The oracle gives None for an output that it has no counterpart of. If it widens, a float output
    must have the precision of the first float input, unless `dtypes` names those of the outputs.
    """

    tolerance: Tolerance | Sequence[Tolerance] = EXACT  # For all outputs, or for each.
    _: KW_ONLY
    dtypes: Sequence[str] = ()

    def verify(self, device):
        results, answers = self._run(device), self.oracle.compute(*self.inputs)
        if len(results) != len(answers):
            raise MismatchError(f"{len(results)} outputs; {self.oracle.name} has {len(answers)}")
        for index, (got, want) in enumerate(zip(results, answers, strict=True)):
            if want is not None:
                self._compare(device, index, got, want)

    def _compare(self, device, index, got, want):
        dtype = self.dtypes[index] if self.dtypes else self._expected_dtype(want)
        if (dtype_name(got), got.shape) != (dtype, want.shape):
            raise MismatchError(f"output {index} is {_describe(got)}, not {dtype}{[*want.shape]}")
        tolerance = self.tolerance
        good = (tolerance[index] if isinstance(tolerance, Sequence) else tolerance).accepts(
            got, want
        )
        aligned = [x for x in self.inputs if isinstance(x, np.ndarray) and x.shape == got.shape]
        if not device.keeps_denormals:
            for x in (*aligned, want.astype(got.dtype)):
                good = good | _is_f32_denormal(x)
        wrong = np.argwhere(~np.asarray(good))
        if len(wrong):
            lines = [f"output {index} differs in {len(wrong)} of {got.size} elements"]
            for at in map(tuple, wrong[:4].tolist()):
                given = ", ".join(repr(widen(x)[at].item()) for x in aligned)
                ours, theirs = widen(got)[at].item(), widen(want)[at].item()
                lines.append(f"{[*at]} ({given}): {ours!r}; {self.oracle.name} has {theirs!r}")
            raise MismatchError("\n    ".join(lines))

    def _expected_dtype(self, want):
        dtype = dtype_name(want)
        floats = [name for name in self.input_dtypes() if name in FLOATS + COMPLEX]
        if not self.oracle.widens or not floats or dtype not in ("f64", "c128"):
            return dtype
        if dtype == "c128":
            return "c128" if floats[0] in ("f64", "c128") else "c64"
        return {"c64": "f32", "c128": "f64"}.get(floats[0], floats[0])


@dataclass(frozen=True)
class Refusal:
    """An error as an outcome: Clarion's status, such as "VALUE", or words of an oracle's."""

    text: str


@dataclass(kw_only=True)
class Difference(_Comparison):
    """Clarion departs from the oracle on purpose. Both outcomes are stated, and both are checked.

    An outcome is a Refusal, or an array that the output at position `output` must match.
    """

    reason: str
    ours: np.ndarray | Refusal
    theirs: np.ndarray | Refusal
    output: int = 0
    tolerance: Tolerance = EXACT

    def verify(self, device):
        if self._matches(self.ours, self.theirs):
            raise MismatchError("the two stated outcomes do not differ")
        try:
            ours = self._run(device)[self.output]
        except ClarionError as error:
            if not isinstance(self.ours, Refusal) or error.status == "UNSUPPORTED":
                raise
            ours = Refusal(f"{error.status}: {error}")
        try:
            theirs = self.oracle.compute(*self.inputs)[self.output]
        except Exception as error:  # Frameworks raise many kinds; the message is what is checked.
            theirs = Refusal(str(error))
        for who, got, stated in (
            ("Clarion", ours, self.ours),
            (self.oracle.name, theirs, self.theirs),
        ):
            if not self._matches(got, stated):
                raise MismatchError(f"{who} gives {_outcome(got)}, not {_outcome(stated)}")

    def _matches(self, got, stated):
        if isinstance(got, Refusal) or isinstance(stated, Refusal):
            return type(got) is type(stated) and stated.text in got.text
        alike = (got.dtype, got.shape) == (stated.dtype, stated.shape)
        return alike and bool(np.all(self.tolerance.accepts(got, stated)))

    def explain(self):
        outcomes = f"{_outcome(self.ours)}; {self.oracle.name}: {_outcome(self.theirs)}"
        return f"{self.op}: {self.reason}\n    ({self._arguments(_outcome)}) gives {outcomes}"


def _describe(x):
    return f"{dtype_name(x)}{[*x.shape]}" if isinstance(x, np.ndarray) else repr(x)


def _outcome(x):
    if isinstance(x, Refusal):
        return f"the error '{x.text}'"
    is_short = isinstance(x, np.ndarray) and x.size <= 8
    return f"{dtype_name(x)} {widen(x).tolist()}" if is_short else _describe(x)


def _is_f32_denormal(x):
    if x.dtype not in (DTYPES["f32"], DTYPES["bf16"]):
        return False
    size = np.abs(widen(x))
    return (size > 0) & (size < float(ml_dtypes.finfo(np.float32).smallest_normal))
