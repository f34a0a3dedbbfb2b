"""Devices: making tensors on them, and running ops."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_size_t, c_void_p
from dataclasses import dataclass

import numpy as np

from .dtypes import CODES, Array, dtype_name, dtype_set
from .library import Owner, check, create, entries, int64_array, library
from .ops import Attribute, Call, Expression
from .tensor import Operand, Tensor

_FEATURE_DENORMALS = 2


@dataclass(frozen=True)
class Bound:
    """Work with its arguments fixed, ready to repeat at the cost of one foreign call."""

    queue: Callable[[], int]  # Returns a status, for check().
    outputs: list[Tensor]
    uses: object = None  # Whatever must live for as long as `queue` may be called.


def _handles(tensors: Sequence[Tensor | None]) -> ctypes.Array[c_void_p]:
    return (c_void_p * len(tensors))(*(x.handle if x else c_void_p() for x in tensors))


class Device(Owner):
    """A handle on a device. Keywords are its options, such as schedule="gpu"."""

    def __init__(self, selector: str | None = None, /, **options: str) -> None:
        lib = library()
        texts = [f"{name}={value}".encode() for name, value in options.items()]
        handle = create(
            lib.clarion_device_open,
            None if selector is None else selector.encode(),
            (c_char_p * (len(texts) + 1))(*texts, None),
        )
        super().__init__(handle, lib.clarion_device_release)
        self.info = lib.clarion_device_get_info(self).contents
        self.dtypes = dtype_set(self.info.dtypes)
        self.keeps_denormals = bool(self.info.features & _FEATURE_DENORMALS)
        self.settings: dict[str, str] = {
            entry.contents.name.decode(): entry.contents.value.decode()
            for entry in entries(lib.clarion_device_get_setting, self)
        }

    def __str__(self) -> str:
        settings = "".join(f", {name}={value}" for name, value in self.settings.items())
        return f"{self.info.id.decode()} ({self.info.name.decode(errors='replace')}){settings}"

    def sync(self) -> None:
        """Wait for the queued work, and raise its deferred error."""
        check(library().clarion_device_sync(self))

    def trim(self) -> None:
        check(library().clarion_device_trim(self))

    def empty(self, shape: Sequence[int], dtype: str) -> Tensor:
        make = library().clarion_tensor_create
        return Tensor(create(make, self, CODES[dtype], int64_array(shape), len(shape)))

    def tensor(self, array: Array) -> Tensor:
        """A row-major copy of an array."""
        tensor = self.empty(array.shape, dtype_name(array))
        tensor.write(array)
        return tensor

    def strided(self, array: Array) -> Tensor:
        """A copy of an array that keeps its strides, and its offset in the array that it views."""
        base = array.base
        if not isinstance(base, np.ndarray) or base.dtype != array.dtype or array.size == 0:
            return self.tensor(array)
        strides = [stride // array.itemsize for stride in array.strides]
        offset = (array.ctypes.data - base.ctypes.data) // array.itemsize
        return self.tensor(base.ravel(order="K")).view(array.shape, strides, offset)

    def run(self, op: str, /, *inputs: Operand, **attributes: Attribute) -> list[Tensor]:
        """Queue an op, and return all the outputs that it produces."""
        return self.bind(Call(op, **attributes), *inputs).outputs

    def bind(
        self, work: Call | Expression, *inputs: Operand, out: Sequence[Tensor | None] | None = None
    ) -> Bound:
        """Queue `work` once, and keep it ready to run again into the same outputs.

        `out` has an entry for each wanted output, all of them by default: a tensor to write into,
        or None for a new one. Those that the op does not produce are left out of the result.
        """
        tensors = [x if x is None or isinstance(x, Tensor) else Tensor.scalar(x) for x in inputs]
        given = [None] * work.output_count(len(inputs)) if out is None else out
        sources, results = _handles(tensors), _handles(given)
        counts = c_size_t(len(sources)), c_size_t(len(results))
        queue = functools.partial(
            work.entry, self.handle, work.handle, sources, counts[0], results, counts[1]
        )
        check(queue())
        outputs = [x or Tensor(c_void_p(new)) for x, new in zip(given, results, strict=True) if new]
        return Bound(queue, outputs, uses=(self, work, tensors))
