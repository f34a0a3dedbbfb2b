"""Sessions on Clarion and on the CPU provider, whose failures name their causes."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

from . import get_ep_name, get_library_path
from .errors import CommandError, runtime_message
from .files import check_model_file, read_start

_OLDEST_RUNTIME = (1, 24)
_FATAL = 4  # A level of ONNX Runtime's log. Errors come as exceptions too.


class UnsupportedError(CommandError):
    """The model is valid, but no provider of the session has a kernel for one of its nodes."""

    def __init__(self, failure: str, reason: str) -> None:
        super().__init__(f"{failure}: {reason}")
        self.reason = reason


def session_options() -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _FATAL
    return options


def _load(
    model: Path, options: Any, providers: list[str] | None, contents: bytes | None = None
) -> Any:
    read_start(model)
    try:
        # With its fallback, the package would answer an error by trying again without Clarion.
        return onnxruntime.InferenceSession(
            contents or model, options, providers, enable_fallback=False
        )
    except Exception as error:  # ONNX Runtime's exceptions have no base class of their own.
        versions = check_model_file(model)
        message = runtime_message(error).removeprefix("Clarion: ")
        if re.search("Unsupported model IR version|official(ly)? (released|support)", message):
            raise CommandError(
                f"{model} ({versions}) is too new for ONNX Runtime {onnxruntime.__version__}",
                "Upgrade onnxruntime, or export the model for an older opset.",
            ) from error
        failure = f"cannot load {model} with {'the CPU provider' if providers else 'Clarion'}"
        if isinstance(error, runtime_errors.NotImplemented):
            raise UnsupportedError(failure, message) from error
        raise CommandError(f"{failure}: {message}") from error


def cpu_session(model: Path, options: Any = None, contents: bytes | None = None) -> Any:
    """Any `contents` take the place of the file's."""
    return _load(model, options or session_options(), ["CPUExecutionProvider"], contents)


def _register(library: Path | None) -> list[Any]:
    version = onnxruntime.__version__
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_RUNTIME:
        raise CommandError(f"Clarion needs ONNX Runtime 1.24 or later, and this is {version}")
    try:
        path = library or Path(get_library_path())
    except FileNotFoundError as error:
        raise CommandError(f"{error}, or name a built provider with --provider") from error
    read_start(path)
    onnxruntime.set_default_logger_severity(_FATAL)
    try:
        onnxruntime.register_execution_provider_library("clarion", str(path.absolute()))
    except Exception as error:
        raise CommandError(f"cannot load the provider {path}: {runtime_message(error)}") from error
    devices = [x for x in onnxruntime.get_ep_devices() if x.ep_name == get_ep_name()]
    if not devices:
        raise CommandError(f"{path} lists none of Clarion's devices: `clarion devices` says why")
    return devices


class Provider:
    """Clarion, registered with ONNX Runtime. A process makes one."""

    def __init__(self, library: Path | None, device: str | None, options: Mapping[str, str]):
        self.options = dict(options)
        asked = device or self.options.get("device")
        inherited = os.environ.get("CLARION_DEVICE")
        self.selector = self.options["device"] = asked or inherited or "auto"
        self.selected_by = "--device" if asked else "CLARION_DEVICE" if inherited else None
        # So the list is never empty, and without a usable device a session's error says why.
        os.environ["CLARION_DEVICE"] = "reference"
        self.devices = _register(library)
        os.environ["CLARION_DEVICE"] = self.selector

    def session(self, model: Path, options: Any = None, **settings: str) -> Any:
        """A session with the user's provider options, and these in place of any."""
        options = options or session_options()
        try:
            options.add_provider_for_devices(self.devices[:1], self.options | settings)
        except Exception as error:
            raise CommandError(f"cannot use Clarion: {runtime_message(error)}") from error
        return _load(model, options, None)


def run(session: Any, feeds: Mapping[str, Any]) -> list[Any]:
    """All of the model's outputs. The error of a failed run has ONNX Runtime's message alone."""
    options = onnxruntime.RunOptions()
    options.log_severity_level = _FATAL
    try:
        return list(session.run(None, feeds, options))
    except Exception as error:
        raise CommandError(runtime_message(error)) from error
