#!/usr/bin/env python3
"""Give a script the packages that it needs, in a virtual environment under the user's cache.

A script calls require() before it imports any of them. As a command, this file runs Python with a
set of packages:

    tools/bootstrap.py lint -m ruff check .
"""

import fcntl
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().parent / "requirements"
OLDEST_PYTHON = (3, 11)


def require(name: str) -> None:
    """Return in an interpreter that has the packages of requirements/NAME.txt.

    If this one lacks them, the process starts again in the environment, which installs them first
    if it lacks them too. Only that step needs a network.
    """
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("Clarion's tools need Python {}.{} or later".format(*OLDEST_PYTHON))
    path = REQUIREMENTS / f"{name}.txt"
    if not path.is_file():
        known = ", ".join(sorted(each.stem for each in REQUIREMENTS.glob("*.txt")))
        sys.exit(f"there is no set of packages called '{name}'; there are: {known}")
    missing = [pin for pin in _read_pins(path) if not _is_installed(pin)]
    if not missing:
        return
    folder = _environment_folder()
    python = folder / "bin" / "python"
    if Path(sys.prefix).resolve() == folder.resolve():
        _install(folder, missing)
    else:
        _create(folder)
    os.execv(python, [str(python), *sys.orig_argv[1:]])


def _read_pins(path: Path) -> list[str]:
    """The NAME==VERSION lines of a requirements file, and of those that it includes."""
    pins = []
    for line in path.read_text(encoding="utf-8").splitlines():
        text = line.partition("#")[0].strip()
        if text.startswith("-r "):
            pins += _read_pins(path.parent / text.removeprefix("-r "))
        elif "==" in text:
            pins.append(text)
        elif text:
            sys.exit(f"{path}: '{text}' is not of the form NAME==VERSION")
    return pins


def _is_installed(pin: str) -> bool:
    name, _, version = pin.partition("==")
    try:
        # A build's label, as in 2.16.0+cpu, is no part of its version.
        return metadata.version(name).partition("+")[0] == version
    except metadata.PackageNotFoundError:
        return False


def _environment_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return cache / "clarion-tools" / "python{}.{}".format(*sys.version_info)


def _create(folder: Path) -> None:
    # pip arrives last, so an environment that has it was not interrupted.
    if (folder / "bin" / "pip").exists() and (folder / "bin" / "python").exists():
        return
    print(f"Making a Python environment in {folder}", file=sys.stderr)
    if not _run_locked(folder, [sys.executable, "-m", "venv", str(folder)]):
        sys.exit(f"could not make {folder}; on Debian or Ubuntu, install python3-venv")


def _install(folder: Path, pins: list[str]) -> None:
    print(f"Installing {', '.join(pins)} in {folder}", file=sys.stderr)
    if not _run_locked(folder, [sys.executable, "-m", "pip", "install", *pins]):
        sys.exit("pip could not install them; its messages are above")
    # Starting again would install them again, for ever.
    if hidden := [pin for pin in pins if not _is_installed(pin)]:
        sys.exit(f"another version hides {', '.join(hidden)}; check PYTHONPATH")


def _run_locked(folder: Path, command: list[str]) -> bool:
    """Run a command that changes `folder`, while no other script does. True if it succeeds."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return subprocess.run(command, stdout=sys.stderr, check=False).returncode == 0
    except OSError as error:
        sys.exit(f"cannot write to {folder}: {error.strerror}; XDG_CACHE_HOME moves it")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit("usage: bootstrap.py SET [PYTHON_ARGUMENT]...")
    require(sys.argv[1])
    os.execv(sys.executable, [sys.executable, *sys.argv[2:]])
