"""The `clarion` that pip puts on PATH. The program itself stays beside its libraries."""

import os
import signal
import sys

from . import _PREFIX


def main() -> None:
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(_PREFIX / "bin" / "clarion", ["clarion", *sys.argv[1:]])
