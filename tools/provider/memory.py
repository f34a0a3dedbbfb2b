"""This process's memory, as Linux and as Clarion count it."""

import ctypes
import re
from pathlib import Path

from tools.clarion import Device, check, library


class DeviceUsage(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("live_bytes", ctypes.c_uint64),
        ("pooled_bytes", ctypes.c_uint64),
        ("peak_bytes", ctypes.c_uint64),
    )


def device_usage(device: Device) -> DeviceUsage:
    """That of all handles on the device, the provider's included."""
    usage = DeviceUsage(ctypes.sizeof(DeviceUsage))
    check(library().clarion_device_memory_usage(device.handle, ctypes.byref(usage)))
    return usage


def _status_bytes(field: str) -> int:
    status = Path("/proc/self/status").read_text(encoding="utf-8", errors="replace")
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024


def resident_bytes() -> int:
    return _status_bytes("VmRSS")


def peak_bytes() -> int:
    return _status_bytes("VmHWM")
