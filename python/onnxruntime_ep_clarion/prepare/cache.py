"""The folder of compiled programs, as it fills."""

import json
import os
import stat
from pathlib import Path

from ..errors import CommandError

_READ_BY_ALL = stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH


def create_folder(path: Path) -> None:
    """One that any user can read. The plugin would make it private."""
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
        self._added: set[Path] = set()

    def _entries(self) -> set[Path]:
        return set(self.folder.glob("*.clarion"))

    def has_grown(self) -> bool:
        """Since the last call."""
        entries = self._entries()
        if not self._added <= entries:
            raise CommandError(
                f"the program cache {self.folder} has dropped programs that the model needs",
                "Raise its limit, as with --option cache_limit=1G.",
            )
        with self._report.open("rb") as report:
            report.seek(self._reported)
            events = [json.loads(line) for line in report]
            self._reported = report.tell()
        if reason := next((x["reason"] for x in events if x["event"] == "unkept"), None):
            raise CommandError(f"the program cache {self.folder} cannot keep a program: {reason}")
        new = entries - self._seen
        self._seen |= new
        self._added |= new
        return bool(new)

    def __str__(self) -> str:
        sizes = [x.stat().st_size for x in self._entries()]
        return f"{len(sizes)} entries in {sum(sizes) / (1 << 20):.1f} MiB"

    def share(self) -> None:
        """Let any user read the plugin's files, as an installed application's must."""
        for path in [*self._entries(), *self.folder.glob("*.tuning")]:
            path.chmod(path.stat().st_mode | _READ_BY_ALL)
