"""Clarion, an OpenCL execution provider for ONNX Runtime 1.24 or later.

import onnxruntime as ort
import onnxruntime_ep_clarion as clarion

ort.register_execution_provider_library("clarion", clarion.get_library_path())
devices = [d for d in ort.get_ep_devices() if d.ep_name == clarion.get_ep_name()]
options = ort.SessionOptions()
options.add_provider_for_devices(devices[:1], {})
session = ort.InferenceSession("model.onnx", options)
"""

from pathlib import Path

__all__ = ["get_ep_name", "get_ep_names", "get_library_path"]

# The package's folder is a prefix of `make install`, with bin/ and lib/.
_PREFIX = Path(__file__).resolve().parent


def get_library_path() -> str:
    """The provider's absolute path, for `register_execution_provider_library`.

    Raises FileNotFoundError if this is the source of the package, and not an installed copy.
    """
    path = _PREFIX / "lib" / "libclarion-onnxruntime.so"
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing: install Clarion with pip to build it")
    return str(path)


def get_ep_name() -> str:
    """The `ep_name` of Clarion's devices among those of `get_ep_devices`."""
    return "ClarionExecutionProvider"


def get_ep_names() -> list[str]:
    """The names of all the providers in the library. There is one."""
    return [get_ep_name()]
