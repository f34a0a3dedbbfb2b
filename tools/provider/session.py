"""Sessions on the provider that is beside libclarion: the one in build/, or CLARION_LIBRARY."""

import functools
from pathlib import Path
from typing import Any

import onnxruntime

from tools.clarion import ClarionError

from . import provider_path

NAME = "ClarionExecutionProvider"


@functools.cache
def clarion_devices() -> list[Any]:
    """Register the provider, and return its devices as ONNX Runtime lists them: best first."""
    path = provider_path()
    if not path:
        raise ClarionError("IO", "the provider is not built: scripts/onnxruntime builds it")
    onnxruntime.register_execution_provider_library("clarion", str(path))
    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == NAME]


def clarion_session(
    model: Path | bytes, options: Any = None, *, may_split: bool = False, **settings: str
) -> Any:
    """A session with these provider options. Unless `may_split`, Clarion must claim every node."""
    options = options or onnxruntime.SessionOptions()
    if not clarion_devices():
        raise ClarionError("NO_DEVICE", "the provider lists no device: its warning says why")
    options.add_provider_for_devices(clarion_devices()[:1], settings)
    if not may_split:
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    # The Python package would otherwise answer an error by trying again without the provider.
    return onnxruntime.InferenceSession(model, options, enable_fallback=False)


def cpu_session(model: Path | bytes, options: Any = None) -> Any:
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
