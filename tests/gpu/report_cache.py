"""What a compiler has said before, by the hash of the compiler and the source."""

import gzip
import hashlib
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .compilers import Compiler, Report, Rusticl


class CachedCompiler:
    def __init__(self, compiler: Compiler, folder: Path) -> None:
        self._compiler, self._folder, self._identity = compiler, folder, compiler.identity()
        folder.mkdir(parents=True, exist_ok=True)

    def _entry(self, subject: str) -> Path:
        return self._folder / hashlib.sha256(f"{self._identity}\n{subject}".encode()).hexdigest()

    def _store(self, entry: Path, report: Report) -> None:
        """Whole or not at all, since builds may share the folder."""
        with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
            file.write(gzip.compress(json.dumps([report.text, report.seconds]).encode(), 1))
        Path(file.name).replace(entry)

    @staticmethod
    def _load(entry: Path) -> Report:
        return Report(*json.loads(gzip.decompress(entry.read_bytes())))

    def describe(self) -> str:
        """Empty for a compiler without a driver."""
        if not isinstance(self._compiler, Rusticl):
            return ""
        entry = self._entry(Path(__file__).with_name("driver_client.c").read_text())
        if not entry.exists():
            self._store(entry, Report(self._compiler.describe(), 0))
        return self._load(entry).text

    def compile(self, sources: Sequence[Path]) -> list[Report]:
        """A compile that failed or was stopped is not kept: the cause may be the machine."""
        entries = {source: self._entry(source.read_text()) for source in sources}
        reports = {source: self._load(entry) for source, entry in entries.items() if entry.exists()}
        misses = [source for source in sources if source not in reports]
        for source, report in zip(misses, self._compiler.compile(misses), strict=True):
            reports[source] = report
            if report.text and not report.has_failed:
                self._store(entries[source], report)
        return [reports[source] for source in sources]
