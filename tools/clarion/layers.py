"""linear and conv2d on packed weights, which only the typed functions take."""

import ctypes
import functools
from collections.abc import Sequence
from ctypes import c_double, c_int, c_int64, c_size_t, c_uint32, c_void_p

from .device import Bound, Device
from .library import Owner, check, create, library
from .tensor import Tensor


class _Activation(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("op", c_uint32),
        ("flag", c_uint32),
        ("attributes", c_double * 3),
    )


class _Conv2dParams(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("stride", c_int64 * 2),
        ("padding", c_int64 * 4),
        ("dilation", c_int64 * 2),
        ("groups", c_int64),
        ("layout", c_int),
        ("reserved", c_uint32),
    )


def _bind(
    op: str,
    device: Device,
    tensors: tuple[Tensor, Tensor, Tensor | None],
    params: Sequence[object],
    activation: str,
) -> Bound:
    lib = library()
    x, weight, bias = tensors
    handle = create(getattr(lib, f"clarion_{op}_pack"), device, weight, *params)
    packed = Owner(handle, lib.clarion_packed_weight_release)
    fused = ctypes.pointer(_Activation())
    size = c_size_t(ctypes.sizeof(_Activation))
    check(lib.clarion_activation_init(fused, size, activation.encode()))

    y = c_void_p()
    operands = (device.handle, x.handle, handle, bias.handle if bias else None)
    run = getattr(lib, f"clarion_{op}_packed")
    queue = functools.partial(run, *operands, *params, fused, ctypes.byref(y))
    check(queue())
    return Bound(queue, [Tensor(y)], uses=(device, x, packed, bias))


def packed_linear(
    device: Device, x: Tensor, weight: Tensor, bias: Tensor | None = None, activation: str = "none"
) -> Bound:
    """Pack the weight, and queue the layer as Device.bind() does."""
    return _bind("linear", device, (x, weight, bias), (), activation)


def packed_conv2d(
    device: Device,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    stride: Sequence[int] = (1, 1),
    padding: Sequence[int] = (0, 0, 0, 0),
    dilation: Sequence[int] = (1, 1),
    groups: int = 1,
    layout: str = "NCHW",
    activation: str = "none",
) -> Bound:
    """Pack the weight, and queue the layer as Device.bind() does."""
    lists = tuple(stride), tuple(padding), tuple(dilation)
    size = ctypes.sizeof(_Conv2dParams)
    params = _Conv2dParams(size, *lists, groups, ("NCHW", "NHWC").index(layout))
    return _bind("conv2d", device, (x, weight, bias), [ctypes.pointer(params)], activation)
