"""Try an ONNX model on Clarion."""

import argparse
import importlib
import io
import signal
import sys
from pathlib import Path

from . import arguments
from .errors import CommandError, printable

_PROGRAM = "python -m onnxruntime_ep_clarion"
_FAILED = 2  # As for bad arguments. Any other status is the command's own verdict.


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=_PROGRAM, description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    summary = "say where a model runs, whether it agrees with the CPU provider, and how fast it is"
    check = commands.add_parser("check", help=summary, description=summary)
    arguments.add_shared(check)
    check.add_argument(
        "--size",
        type=arguments.size,
        action="append",
        default=[],
        metavar="NAME=N",
        help="the size of an open axis; one without a name is INPUT:AXIS; may be repeated",
    )

    summary = "compile all that a model's open sizes can need, so that no later run waits for it"
    prepare = commands.add_parser("prepare", help=summary, description=summary)
    arguments.add_shared(prepare)
    prepare.add_argument(
        "--size",
        type=arguments.span,
        action="append",
        default=[],
        metavar="NAME=LOW:HIGH",
        help="the sizes of an open axis, or its one size (default: a wide range); may be repeated",
    )
    prepare.add_argument(
        "--cache-dir",
        type=Path,
        metavar="FOLDER",
        help="a folder to ship, for the option cache_dir (default: the user's own cache)",
    )
    return parser


def _run(given: argparse.Namespace) -> int:
    """A command is a module with a main(). It is imported late, so that --help needs no package."""
    try:
        command = importlib.import_module(f".{given.command}", __package__)
    except ModuleNotFoundError as error:
        raise CommandError(
            f"this command needs the package {error.name}: pip install {error.name}"
        ) from error
    try:
        return int(command.main(given))
    except UnicodeDecodeError as error:
        raise CommandError(f"a name in the model is not UTF-8: {error.object[:60]!r}") from error
    except MemoryError as error:
        raise CommandError("out of memory") from error


def main() -> int:
    # Python's own handlers would wait for a compile to end, and then print a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(_parser().parse_args())
    except CommandError as error:
        print("error:", "\n".join(map(printable, error.args)), file=sys.stderr)
        return _FAILED


if __name__ == "__main__":
    sys.exit(main())
