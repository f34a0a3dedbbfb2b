#!/usr/bin/env python3
"""Clarion between PyOpenCL and NumPy, through ctypes and without a copy.

    python3 interop.py

The library is the file that CLARION_LIBRARY names, or else the installed one. The parts that use
DLPack alone work without PyOpenCL.
"""

from __future__ import annotations

import ctypes
import os
import weakref
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p, py_object
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pyopencl as cl
    import pyopencl.array

lib = ctypes.CDLL(os.environ.get("CLARION_LIBRARY", "libclarion.so.0"))
lib.clarion_last_error.restype = c_char_p

# NumPy's names, in the order of enum clarion_dtype.
DTYPES = [
    *(None, "bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
]
ACCESS_READ_WRITE = 3
DLPACK_CPU = 1
DLPACK_COPY = 2
DLPACK_VERSION = (1, 0)

# A capsule borrows its name, so these must outlive every capsule.
VERSIONED, UNVERSIONED = b"dltensor_versioned", b"dltensor"
USED = {name: b"used_" + name for name in (VERSIONED, UNVERSIONED)}
capsule_name = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
open_capsule = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
rename_capsule = ctypes.PYFUNCTYPE(c_int, py_object, c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)


class ClarionError(Exception):
    pass


def check(status: int) -> None:
    if status:
        raise ClarionError(lib.clarion_last_error().decode(errors="replace"))


def create(function: Any, *arguments: object) -> c_void_p:
    """Call a function that hands back an object through its last argument."""
    made = c_void_p()
    check(function(*arguments, ctypes.byref(made)))
    return made


def int64s(values: tuple[int, ...]) -> ctypes.Array[c_int64]:
    return (c_int64 * len(values))(*values)


class Tensor:
    def __init__(self, device: Device, handle: c_void_p) -> None:
        self.device = device
        self._as_parameter_ = handle
        weakref.finalize(self, lib.clarion_tensor_release, handle)

    def buffer(self) -> cl.Buffer:
        """The cl_mem behind it, for commands on the handle's queue."""
        import pyopencl as cl

        memory = create(lib.clarion_opencl_tensor_get_buffer, self.device, self, ACCESS_READ_WRITE)
        return cl.Buffer.from_int_ptr(memory.value, retain=True)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU, 0

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A full binding also gives the capsule a destructor, in case no consumer takes it."""
        if dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("this binding exports to host memory alone")
        try:
            if max_version and max_version >= DLPACK_VERSION:
                export, flags = lib.clarion_dlpack_export_versioned, DLPACK_COPY if copy else 0
                managed = create(export, self.device, self, DLPACK_CPU, c_uint64(flags))
                return new_capsule(managed, VERSIONED, None)
            source = self.device.run("clone", self) if copy else self
            managed = create(lib.clarion_dlpack_export, self.device, source, DLPACK_CPU)
            return new_capsule(managed, UNVERSIONED, None)
        except ClarionError as error:
            raise BufferError(error) from None


class Device:
    """A handle whose work goes into a PyOpenCL queue, or else one on the default device."""

    def __init__(self, queue: cl.CommandQueue | None = None) -> None:
        if queue is None:
            handle = create(lib.clarion_device_open, None, None)
        else:
            handle = create(lib.clarion_opencl_device_open, c_void_p(queue.int_ptr), None)
        self._as_parameter_ = handle
        weakref.finalize(self, lib.clarion_device_release, handle)

    def wrap(self, array: cl.array.Array) -> Tensor:
        """PyOpenCL counts strides and offsets in bytes, and Clarion in elements."""
        item = array.dtype.itemsize
        handle = create(
            lib.clarion_opencl_tensor_wrap,
            self,
            DTYPES.index(array.dtype.name),
            int64s(array.shape),
            int64s(tuple(stride // item for stride in array.strides)),
            c_size_t(array.ndim),
            c_int64(array.offset // item),
            c_void_p(array.base_data and array.base_data.int_ptr),
        )
        return Tensor(self, handle)

    def from_dlpack(self, producer: Any) -> Tensor:
        try:
            capsule = producer.__dlpack__(max_version=DLPACK_VERSION)
        except TypeError:  # The producer predates DLPack 1.0, as NumPy 1 does.
            capsule = producer.__dlpack__()
        name = capsule_name(capsule)
        take = (
            lib.clarion_dlpack_import_versioned if name == VERSIONED else lib.clarion_dlpack_import
        )
        tensor = Tensor(self, create(take, self, c_void_p(open_capsule(capsule, name))))
        rename_capsule(capsule, USED[name])  # The deleter is now Clarion's to call.
        return tensor

    def run(self, op: str, *inputs: Tensor, out: Tensor | None = None) -> Tensor:
        """Queue an op whose function takes tensors alone."""
        handle = out._as_parameter_ if out else c_void_p()
        check(getattr(lib, f"clarion_{op}")(self, *inputs, ctypes.byref(handle)))
        return out or Tensor(self, handle)


def main() -> None:
    import pyopencl as cl
    import pyopencl.array

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    device = Device(queue)

    # PyOpenCL's kernels and Clarion's take turns on one buffer, with no wait between them.
    x = cl.array.arange(queue, 6, dtype=np.float32)
    x -= 2
    wrapped = device.wrap(x)
    device.run("relu", wrapped, out=wrapped)
    x *= 10

    # An array comes in and the result goes out, both through DLPack.
    bias = device.from_dlpack(np.array([0.5, 0.25] * 3, np.float32))
    print(np.from_dlpack(device.run("add", wrapped, bias)))


if __name__ == "__main__":
    main()
