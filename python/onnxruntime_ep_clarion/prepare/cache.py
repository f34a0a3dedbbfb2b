"""The folder of compiled programs, as it fills."""

import json
import os
import stat
from pathlib import Path

from ..errors import CommandError

_READ_BY_ALL = stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH
_ENTER_BY_ALL = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH


def _permit(path: Path, permissions: int) -> None:
    try:
        if (mode := path.stat().st_mode) & permissions != permissions:
            path.chmod(mode | permissions)
    except OSError as error:
        raise CommandError(f"cannot let other users read {path}: {error.strerror}") from error


def create_folder(path: Path) -> None:
    """With parents that any user can enter. The plugin would make them private."""
    try:
        path.mkdir(mode=0o755, parents=True, exist_ok=True)
    except OSError as error:
        raise CommandError(f"cannot make the folder {path}: {error.strerror}") from error


class Cache:
    """The plugin goes on when it cannot keep a program. Here that is an error."""

    def __init__(self, folder: str, reason: str, report: Path) -> None:
        """`report` is the file of the session's option of that name."""
        if folder == "off":
            raise CommandError(f"the program cache is off: {reason}", "Name one with --cache-dir.")
        self.folder = Path(folder)
        if not os.access(self.folder, os.W_OK):
            raise CommandError(f"the program cache {self.folder} is read-only")
        self._report, self._reported = report, 0
        self._seen = self._entries()

    def _entries(self) -> set[Path]:
        return set(self.folder.glob("*.clarion"))

    def has_grown(self) -> bool:
        """Since the last call."""
        with self._report.open("rb") as report:
            report.seek(self._reported)
            events = [json.loads(line) for line in report]
            self._reported = report.tell()
        if reason := next((x["reason"] for x in events if x["event"] == "unkept"), None):
            raise CommandError(f"the program cache {self.folder} cannot keep a program: {reason}")
        new = self._entries() - self._seen
        self._seen |= new
        return bool(new)

    def __str__(self) -> str:
        sizes = [x.stat().st_size for x in self._entries()]
        return f"{len(sizes)} entries in {sum(sizes) / (1 << 20):.1f} MiB"

    def share(self) -> None:
        """Let any user read the plugin's files, as an installed application's must."""
        files = {*self._entries(), *self.folder.glob("*.tuning")}
        for path in files:
            _permit(path, _READ_BY_ALL)
        # A folder with other things in it may be private for a reason.
        if set(self.folder.iterdir()) == files:
            _permit(self.folder, _READ_BY_ALL | _ENTER_BY_ALL)
