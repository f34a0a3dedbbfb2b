"""A model's inputs: their names, dtypes and axes, and the arrays that a user gives for them."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from .errors import CommandError, some_of
from .files import other_format, read_start

Array = npt.NDArray[Any]

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_DTYPES = {name: name for name in ("bool", "float16", *_INTEGERS)}
_DTYPES |= {"float": "float32", "double": "float64", "string": "object"}


@dataclass(frozen=True)
class Input:
    name: str
    dtype: np.dtype[Any]
    # A size, or the name of an open one. An axis without a name is called INPUT:AXIS.
    # ONNX Runtime gives no axes for a scalar, and also where the model states no rank.
    axes: tuple[int | str, ...]
    has_default: bool = False

    def __str__(self) -> str:
        return f"{self.dtype} [{', '.join(map(str, self.axes))}]"


def _axis(name: str, position: int, size: int | str | None) -> int | str:
    is_unnamed = size in (None, "", "?", "None", "-1") or (isinstance(size, int) and size < 0)
    return f"{name}:{position}" if size is None or is_unnamed else size


def model_inputs(session: Any) -> list[Input]:
    inputs = []
    required = session.get_inputs()
    for position, x in enumerate([*required, *session.get_overridable_initializers()]):
        has_default = position >= len(required) or x.type.startswith("optional(")
        element = x.type.removeprefix("optional(").removeprefix("tensor(").rstrip(")")
        if element in _DTYPES:
            axes = tuple(_axis(x.name, k, size) for k, size in enumerate(x.shape))
            inputs.append(Input(x.name, np.dtype(_DTYPES[element]), axes, has_default))
        elif not has_default:
            raise CommandError(f"the input '{x.name}' is a {x.type}, which no NumPy array can hold")
    return inputs


def _read_archive(path: Path) -> dict[str, Any]:
    start = read_start(path)
    if not start.startswith(b"PK") or b"data.pkl" in start:
        what = other_format(start)
        raise CommandError(f"{path} is not an .npz file" + (f". It is {what}" if what else ""))
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            return dict(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        if "allow_pickle" in str(error):
            raise CommandError(
                f"{path} holds pickled objects, which are not loaded since they can run code",
                "Save plain arrays: numpy.savez(FILE, **inputs), not numpy.savez(FILE, inputs).",
            ) from error
        raise CommandError(f"{path} is truncated or damaged: {error}") from error


def _conform(array: Any, wanted: Input, path: Path) -> Array:
    if not isinstance(array, np.ndarray):
        raise CommandError(f"'{wanted.name}' in {path} is not an array")
    found = f"'{wanted.name}' in {path} is {array.dtype.name} {list(array.shape)}"
    mismatch = f"{found}, but the model takes {wanted}"
    is_text = array.dtype.kind == "U" and wanted.dtype.kind == "O"
    if array.dtype.name != wanted.dtype.name and not is_text:
        raise CommandError(f"{mismatch}: the dtypes differ")
    if wanted.axes and array.ndim != len(wanted.axes):
        raise CommandError(f"{mismatch}: the ranks differ")
    for k, (axis, size) in enumerate(zip(wanted.axes, array.shape, strict=False)):
        if isinstance(axis, int) and axis != size:
            raise CommandError(f"{mismatch}: axis {k} differs")
    return np.asarray(array, wanted.dtype, order="C")


def read_arrays(path: Path, inputs: Sequence[Input]) -> dict[str, Array]:
    """The arrays of an .npz file, each of which must fit the input of its name."""
    arrays = _read_archive(path)
    by_name = {x.name: x for x in inputs}
    unknown = [name for name in arrays if name not in by_name]
    if unknown or not arrays:
        fault = f"has arrays that are no inputs: {some_of(unknown)}" if arrays else "has no arrays"
        raise CommandError(
            f"{path} {fault}",
            f"The model's inputs: {some_of([x.name for x in inputs if not x.has_default])}",
            "Name each array as its input: numpy.savez(FILE, **inputs).",
        )
    return {name: _conform(array, by_name[name], path) for name, array in arrays.items()}
