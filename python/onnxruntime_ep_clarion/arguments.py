"""The arguments that the commands share."""

import argparse
from pathlib import Path


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def size(text: str) -> tuple[str, int]:
    name, _, number = text.rpartition("=")
    if not name or not number.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=N, with a whole number N")
    return name.strip(), int(number)


def span(text: str) -> tuple[str, tuple[int, int]]:
    name, _, numbers = text.rpartition("=")
    ends = [int(x) if x.strip().isdecimal() else -1 for x in numbers.split(":")]
    if not name or len(ends) > 2 or not 0 <= ends[0] <= ends[-1]:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=N or NAME=LOW:HIGH")
    return name.strip(), (ends[0], ends[-1])


def add_shared(parser: argparse.ArgumentParser) -> None:
    """Each command adds its own --size."""
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL.onnx")
    add("--inputs", type=Path, metavar="FILE.npz", help="some or all inputs; others are made up")
    add("--device", metavar="SELECTOR", help="gpu, cpu, opencl:N or part of a name (default: auto)")
    add(
        "--option",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of the provider or the device; may be repeated",
    )
    add("--provider", type=Path, metavar="PATH", help="the provider's library (default: installed)")
