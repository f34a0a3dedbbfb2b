"""What a module of bench/cases needs to describe its cases."""

from .case import Case, Group, Target
from .contestants import Clarion, Contestant, Onnx, Torch, TorchCompile, TorchOut, expression, op
from .inputs import SIZES, integers, normal, rows, size_text, uniform
from .verdict import WrongResultError, check_close

__all__ = [
    "SIZES",
    "Case",
    "Clarion",
    "Contestant",
    "Group",
    "Onnx",
    "Target",
    "Torch",
    "TorchCompile",
    "TorchOut",
    "WrongResultError",
    "check_close",
    "expression",
    "integers",
    "normal",
    "op",
    "rows",
    "size_text",
    "uniform",
]
