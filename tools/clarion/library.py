"""libclarion as ctypes sees it: structs, prototypes and statuses."""

import ctypes
import functools
import os
import weakref
from collections.abc import Callable, Iterator, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint32, c_uint64
from ctypes import c_void_p as c_pointer
from itertools import count
from pathlib import Path
from typing import Any

Number = bool | int | float | complex

_BUILT_LIBRARY = Path(__file__).resolve().parents[2] / "build" / ".libs" / "libclarion.so"


class ClarionError(Exception):
    """A failed call. `status` is the name of its constant without the prefix, such as "SHAPE"."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


class Scalar(ctypes.Structure):
    _fields_ = (
        ("kind", c_int),
        ("reserved", c_uint32),
        ("integer", c_int64),
        ("real", c_double),
        ("imag", c_double),
    )


class DeviceInfo(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("id", c_char_p),
        ("name", c_char_p),
        ("vendor", c_char_p),
        ("platform", c_char_p),
        ("driver", c_char_p),
        ("unusable", c_char_p),
        ("memory_bytes", c_uint64),
        ("max_buffer_bytes", c_uint64),
        ("dtypes", c_uint64),
        ("kind", c_int),
        ("compute_units", c_uint32),
        ("features", c_uint64),
    )


class Setting(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("name", c_char_p), ("value", c_char_p), ("reason", c_char_p))


class ParameterInfo(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("default_text", c_char_p),
        ("choices", POINTER(c_char_p)),
        ("type", c_int),
        ("flags", c_uint32),
    )


class OpInfo(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("name", c_char_p),
        ("family", c_char_p),
        ("formula", c_char_p),
        ("dtypes", c_uint64),
        ("id", c_uint32),
        ("flags", c_uint32),
    )


_STATUS = c_int
_RUN = (_STATUS, c_pointer, c_pointer, c_pointer, c_size_t, c_pointer, c_size_t)

# The result's type and then the arguments', for each clarion_NAME that the binding calls.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "last_error": (c_char_p,),
    "status_name": (c_char_p, c_int),
    "device_open": (_STATUS, c_char_p, c_pointer, c_pointer),
    "device_release": (None, c_pointer),
    "device_get_info": (POINTER(DeviceInfo), c_pointer),
    "device_get_setting": (POINTER(Setting), c_pointer, c_size_t),
    "device_sync": (_STATUS, c_pointer),
    "device_trim": (_STATUS, c_pointer),
    "tensor_create": (_STATUS, c_pointer, c_int, c_pointer, c_size_t, c_pointer),
    "tensor_from_scalar": (_STATUS, Scalar, c_pointer),
    "tensor_view": (_STATUS, c_pointer, c_pointer, c_pointer, c_size_t, c_int64, c_pointer),
    "tensor_release": (None, c_pointer),
    "tensor_device": (c_pointer, c_pointer),
    "tensor_dtype": (c_int, c_pointer),
    "tensor_ndim": (c_size_t, c_pointer),
    "tensor_shape": (POINTER(c_int64), c_pointer),
    "tensor_strides": (POINTER(c_int64), c_pointer),
    "tensor_offset": (c_int64, c_pointer),
    "tensor_write": (_STATUS, c_pointer, c_pointer, c_pointer, c_size_t),
    "tensor_read": (_STATUS, c_pointer, c_pointer, c_pointer, c_size_t),
    "op_at": (POINTER(OpInfo), c_size_t),
    "op_input": (POINTER(ParameterInfo), c_uint32, c_size_t),
    "op_attribute": (POINTER(ParameterInfo), c_uint32, c_size_t),
    "op_output": (POINTER(ParameterInfo), c_uint32, c_size_t),
    "call_create": (_STATUS, c_char_p, c_pointer),
    "call_release": (None, c_pointer),
    "call_set_scalar": (_STATUS, c_pointer, c_char_p, Scalar),
    "call_set_list": (_STATUS, c_pointer, c_char_p, c_pointer, c_size_t),
    "call_set_text": (_STATUS, c_pointer, c_char_p, c_char_p),
    "call_run": _RUN,
    "expression_parse": (_STATUS, c_char_p, c_pointer),
    "expression_release": (None, c_pointer),
    "expression_input_name": (c_char_p, c_pointer, c_size_t),
    "expression_output_count": (c_size_t, c_pointer),
    "expression_run": _RUN,
}


@functools.cache
def library() -> ctypes.CDLL:
    """The raw library. Functions that the binding does not call have no prototype."""
    path = os.environ.get("CLARION_LIBRARY") or str(_BUILT_LIBRARY)
    try:
        loaded = ctypes.CDLL(path)
    except OSError as error:
        advice = "build it in build/, or name it in CLARION_LIBRARY"
        raise ClarionError("IO", f"cannot load libclarion ({error}): {advice}") from None
    for name, (result, *arguments) in _PROTOTYPES.items():
        function = getattr(loaded, f"clarion_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def check(status: int) -> None:
    """Raise the error that a status stands for, if any."""
    if status:
        message = library().clarion_last_error().decode(errors="replace")
        name = library().clarion_status_name(status).decode()
        raise ClarionError(name.removeprefix("CLARION_ERR_"), message)


def create(function: Callable[..., int], *arguments: object) -> c_pointer:
    """Call a function that hands back an object through its last argument."""
    handle = c_pointer()
    check(function(*arguments, ctypes.byref(handle)))
    return handle


def entries(function: Callable[..., Any], *arguments: object) -> Iterator[Any]:
    """Walk a function that takes a position as its last argument, and gives NULL past the end."""
    for index in count():
        entry = function(*arguments, index)
        if not entry:
            return
        yield entry


def _int64(value: int) -> int:
    """Refuse what ctypes would silently wrap."""
    if not -(2**63) <= value < 2**63:
        raise OverflowError(f"{value} does not fit in 64 bits")
    return value


def int64_array(values: Sequence[int]) -> ctypes.Array[c_int64]:
    return (c_int64 * len(values))(*map(_int64, values))


def to_scalar(value: Number) -> Scalar:
    if isinstance(value, bool):
        return Scalar(kind=1, integer=value)
    if isinstance(value, int):
        return Scalar(kind=2, integer=_int64(value))
    if isinstance(value, float):
        return Scalar(kind=3, real=value)
    if isinstance(value, complex):
        return Scalar(kind=4, real=value.real, imag=value.imag)
    raise TypeError(f"a host scalar must be one of Python's numbers, not {type(value)}")


class Owner:
    """Holds one reference to an object of the library. ctypes passes it as that pointer."""

    def __init__(self, handle: c_pointer, release: Callable[[c_pointer], None]) -> None:
        self.handle = self._as_parameter_ = handle
        weakref.finalize(self, release, handle)
