"""The ONNX Runtime provider from Python: sessions on it, and real models to run."""

from pathlib import Path

from tools.clarion import ClarionError, library


def provider_path() -> Path | None:
    """The provider beside libclarion, if both were built."""
    try:
        path = Path(library()._name).with_name("libclarion-onnxruntime.so")
    except ClarionError:
        return None
    return path if path.exists() else None
