"""Saying what a file is, when it is not the model or the arrays that it should be."""

import mmap
import re
import stat
from pathlib import Path

from . import protobuf as pb
from .errors import CommandError, some_of

_EXPORT = "export the model to ONNX first"

# A pattern for a file's first bytes, and what such a file is.
_SIGNATURES = (
    (rb"version https://git-lfs", "a Git LFS pointer: `git lfs pull` fetches the file itself"),
    (
        rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|\?xml)",
        "a web page: download the file itself, and not the page that shows it",
    ),
    (rb"GGUF", f"a GGUF file: {_EXPORT}"),
    (rb'.{4}\0{4}\{\s*"', f"a safetensors file, which holds only weights: {_EXPORT}"),
    (rb"PK\x03\x04.*data\.pkl|\x80[\x02-\x05]", f"a PyTorch checkpoint or a pickle: {_EXPORT}"),
    (rb".{4}ORTM", "an .ort file: give the .onnx file that it was made from"),
    (rb".{4}TFL3", f"a TensorFlow Lite model: {_EXPORT}"),
    (rb"\x89HDF", f"an HDF5 file, as Keras saves: {_EXPORT}"),
    (rb"\x93NUMPY", "an .npy file, whose one array has no name: use numpy.savez(FILE, NAME=array)"),
    (rb"PK\x03\x04.{26}[^\0]*\.npy", "an .npz file of arrays, which belongs after --inputs"),
    (rb"PK\x03\x04", "a zip archive: unpack it first"),
    (rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd", "a compressed file: unpack it first"),
    (rb'(\xef\xbb\xbf)?\s*\{\s*"', "JSON text"),
)

_KEY, _VALUE = 1, 2  # Of an entry of external data, and of an opset: its domain and version.


def read_start(path: Path) -> bytes:
    """The first bytes of a regular file that is not empty."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            models = sorted(
                str(x) for pattern in ("*.onnx", "*/*.onnx") for x in path.glob(pattern)
            )
            hint = [f"Models in it: {some_of(models, 3)}"] if models else []
            raise CommandError(f"{path} is a folder, not a file", *hint)
        if not stat.S_ISREG(mode):
            raise CommandError(f"{path} is not a regular file")
        with path.open("rb") as file:
            start = file.read(256)
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}") from error
    if not start:
        raise CommandError(f"{path} is empty")
    return start


def other_format(start: bytes) -> str | None:
    """What a file with these first bytes is, if it is something well known other than ONNX."""
    return next((what for pattern, what in _SIGNATURES if re.match(pattern, start, re.S)), None)


def _external_files(data: mmap.mmap, graph: slice) -> dict[str, int]:
    """The files that hold a graph's weights, and the size that each must have."""
    sizes: dict[str, int] = {}
    for tensor in pb.find(data, graph, pb.GRAPH_INITIALIZERS):
        entries = pb.find(data, tensor, pb.TENSOR_EXTERNAL_DATA)
        place = {pb.text(data, x, _KEY): pb.text(data, x, _VALUE) for x in entries}
        if name := place.get("location"):
            end = int(place.get("offset", 0)) + int(place.get("length", 0))
            sizes[name] = max(sizes.get(name, 0), end)
    return sizes


def _check_external_file(model: Path, name: str, size: int) -> None:
    path = model.parent / name
    # ONNX Runtime refuses a name that leaves the model's folder, and says so.
    if Path(name).is_absolute() or ".." in Path(name).parts:
        return
    prefix = f"{model} keeps its weights in another file, but"
    try:
        start = read_start(path)
    except CommandError as error:
        raise CommandError(f"{prefix} {error.args[0]}") from error
    if (found := path.stat().st_size) < size:
        what = other_format(start) or f"truncated: it has {found:,} bytes of {size:,}"
        raise CommandError(f"{prefix} {path} is {what}")


def _check_contents(path: Path, data: mmap.mmap) -> str:
    whole = slice(0, len(data))
    graphs = pb.find(data, whole, pb.MODEL_GRAPH)
    imports = pb.find(data, whole, pb.MODEL_OPSETS)
    opsets = {pb.text(data, x, _KEY): pb.integer(data, x, _VALUE) for x in imports}
    if not graphs or not opsets:
        raise EOFError
    for name, size in _external_files(data, graphs[0]).items():
        _check_external_file(path, name, size)
    version = pb.integer(data, whole, pb.MODEL_IR_VERSION)
    return f"opset {opsets.get('', opsets.get('ai.onnx', 'none'))}, IR version {version}"


def check_model_file(path: Path) -> str:
    """Raise an error that names the fault of a model's files, or else return its versions."""
    start = read_start(path)
    if what := other_format(start):
        raise CommandError(f"{path} is not an ONNX model. It is {what}")
    # Every writer puts the IR version first.
    if start[0] != pb.MODEL_IR_VERSION << 3:
        raise CommandError(f"{path} is not an ONNX model")
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        try:
            return _check_contents(path, data)
        except EOFError:
            raise CommandError(
                f"{path} is truncated: it ends after {len(data):,} bytes. Download or copy it again"
            ) from None
        except ValueError:
            raise CommandError(f"{path} is damaged, or is not an ONNX model") from None
