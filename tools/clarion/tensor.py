"""Tensors, and their way to and from NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from ctypes import c_void_p

import numpy as np

from .dtypes import DTYPES, NAMES, Array, dtype_name
from .library import Number, Owner, check, create, int64_array, library, to_scalar


class Tensor(Owner):
    """A clarion_tensor. The constructor takes over one reference."""

    def __init__(self, handle: c_void_p) -> None:
        super().__init__(handle, library().clarion_tensor_release)

    @staticmethod
    def scalar(value: Number) -> Tensor:
        """A host scalar."""
        return Tensor(create(library().clarion_tensor_from_scalar, to_scalar(value)))

    @property
    def dtype(self) -> str:
        return NAMES[library().clarion_tensor_dtype(self)]

    @property
    def ndim(self) -> int:
        return int(library().clarion_tensor_ndim(self))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(library().clarion_tensor_shape(self)[: self.ndim])

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements, as the offset is."""
        return tuple(library().clarion_tensor_strides(self)[: self.ndim])

    @property
    def offset(self) -> int:
        return int(library().clarion_tensor_offset(self))

    def view(
        self, shape: Sequence[int], strides: Sequence[int] | None = None, offset: int = 0
    ) -> Tensor:
        """Another view of the buffer, row-major by default. `offset` counts from its start."""
        if strides is not None and len(strides) != len(shape):
            raise ValueError(f"{len(strides)} strides do not fit a shape of rank {len(shape)}")
        steps = None if strides is None else int64_array(strides)
        view = library().clarion_tensor_view
        return Tensor(create(view, self, int64_array(shape), steps, len(shape), offset))

    def permute(self, *axes: int) -> Tensor:
        """The view whose axis i is this tensor's axes[i]."""
        shape, strides = self.shape, self.strides
        return self.view([shape[a] for a in axes], [strides[a] for a in axes], self.offset)

    def write(self, array: Array) -> None:
        """Set the elements from an array of the same dtype, which broadcasts."""
        if dtype_name(array) != self.dtype:
            raise TypeError(f"cannot write {dtype_name(array)} into a tensor of {self.dtype}")
        dense = np.ascontiguousarray(np.broadcast_to(array, self.shape))
        device = library().clarion_tensor_device(self)
        check(library().clarion_tensor_write(device, self, dense.ctypes.data, dense.nbytes))

    def numpy(self) -> Array:
        """Wait, and copy the elements to a row-major array."""
        array = np.empty(self.shape, DTYPES[self.dtype])
        device = library().clarion_tensor_device(self)
        check(library().clarion_tensor_read(device, self, array.ctypes.data, array.nbytes))
        return array


# An op's input: a number stands for a host scalar, and None for an absent optional input.
Operand = Tensor | Number | None
