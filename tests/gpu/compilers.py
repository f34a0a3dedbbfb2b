"""Running the compilers of GPUs that are not there."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .recording import BUILD

_HERE = Path(__file__).resolve().parent
_WITH_DRIVER = _HERE.parents[1] / "scripts/with-driver"
_CLANG = os.environ.get("CLANG", "clang-15")
_OPTIONS = "-cl-std=CL1.2 -w"  # As in src/opencl/jit/program.c.
_FIRST_QUERIES = set(range(0x1000, 0x1031))  # From CL_DEVICE_TYPE to CL_DEVICE_EXTENSIONS.

Command = Sequence[str | Path]


class ToolError(Exception):
    pass


@dataclass(frozen=True)
class Report:
    """All that a compiler printed for one program. It has no text if it was stopped."""

    text: str
    seconds: float  # Of CPU time.
    has_failed: bool = False


def _output(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ToolError(done.stderr.strip()[-2000:])
    return done.stdout


def _start(command: Command, text: str = "") -> subprocess.Popen[str]:
    with tempfile.TemporaryFile("w+") as stdin:
        stdin.write(text)
        stdin.seek(0)
        return subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )


def _was_ended_by(status: int, number: signal.Signals) -> bool:
    """Itself, or the command of a shell script."""
    return status in (-number, 128 + number)


def _fingerprint(files: Sequence[Path]) -> str:
    return str([(file.name, file.lstat().st_size, file.lstat().st_mtime) for file in files])


class Compiler(ABC):
    is_emulated = False

    @property
    def patience(self) -> int:
        """The seconds of CPU time after which a compile is stopped."""
        return 120 if self.is_emulated else 30

    @abstractmethod
    def identity(self) -> str:
        """It changes when the compiler does. Raises ToolError if that is not installed."""

    @abstractmethod
    def compile(self, sources: Sequence[Path]) -> Iterator[Report]:
        """A report for each, in order."""

    def _run(self, command: Command) -> Report:
        with _start(["prlimit", "--core=0", f"--cpu={self.patience}:", *command]) as process:
            assert process.stdout
            text = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = usage.ru_utime + usage.ru_stime
        if process.returncode != 0 and round(seconds) >= self.patience:
            return Report("", seconds)
        return Report(text, seconds, has_failed=process.returncode != 0)


class _Unpacked(Compiler):
    """One that scripts/install-drivers has unpacked."""

    def __init__(self, driver: str) -> None:
        self._driver = driver
        self._with_driver: Command = [_WITH_DRIVER, driver]

    @cached_property
    def _folder(self) -> Path:
        return Path(_output([*self._with_driver, "printenv", "TEST_UNPACKED_FOLDER"]).strip())

    def identity(self) -> str:
        libraries = self._folder.glob("usr/lib/*-linux-gnu/*.so*")
        return self._driver + _fingerprint(sorted(p for p in libraries if not p.is_symlink()))


class Rusticl(_Unpacked):
    """Mesa's whole driver, on a shim. `debug` is the variable that makes it print its code."""

    def __init__(self, driver: str, debug: str) -> None:
        super().__init__(driver)
        self._variables = ["MESA_SHADER_CACHE_DISABLE=true", debug]

    @cached_property
    def _client(self) -> Command:
        return [BUILD / "tests/gpu/driver_client"]

    def identity(self) -> str:
        return f"{super().identity()} {self._variables}"

    def describe(self) -> str:
        """The driver's answers to all queries, for parse_answers()."""
        description = _output([*self._with_driver, *self._client, "describe"])
        # The device under the layer would answer in its place.
        if missing := _FIRST_QUERIES - parse_answers(description).keys():
            raise ToolError(f"its driver does not answer the query {min(missing):#x}")
        return description

    def compile(self, sources: Sequence[Path]) -> Iterator[Report]:
        while sources:
            for report in self._compile_until_failure(sources):
                sources = sources[1:]
                yield report

    def _compile_until_failure(self, sources: Sequence[Path]) -> Iterator[Report]:
        command = [*self._with_driver, "env", *self._variables, *self._client]
        names = "".join(f"{source}\n" for source in sources)
        lines, left = [], len(sources)
        with _start([*command, "build", str(self.patience), _OPTIONS], names) as process:
            assert process.stdout
            for line in process.stdout:
                lines.append(line)
                if done := re.match(r"done: .* ([\d.]+) s$", line):
                    yield Report("".join(lines), float(done[1]))
                    lines, left = [], left - 1
        if left and _was_ended_by(process.returncode, signal.SIGPROF):
            yield Report("", self.patience)
        elif left:
            yield Report(f"{''.join(lines)}exit status {process.returncode}", 0, has_failed=True)


class RusticlOnArm(Rusticl):
    is_emulated = True

    @cached_property
    def _client(self) -> Command:
        program = BUILD / "tests/gpu/driver_client-arm64"
        target = ["--target=aarch64-linux-gnu", f"--sysroot={self._folder}", "-fuse-ld=lld"]
        source: Command = ["-DCL_TARGET_OPENCL_VERSION=120", _HERE / "driver_client.c"]
        _output([_CLANG, *target, *source, "-lOpenCL", "-rdynamic", "-o", program])
        return ["qemu-aarch64", program]


def parse_answers(description: str) -> Mapping[int, bytes]:
    answers = re.findall(r"^answer (\d+) (\w*)$", description, re.MULTILINE)
    return {int(query): bytes.fromhex(digits) for query, digits in answers}


class Ocloc(_Unpacked):
    """Intel's offline compiler, which is also its driver's."""

    def __init__(self, driver: str, device: str) -> None:
        super().__init__(driver)
        self._device = device

    def identity(self) -> str:
        return f"{super().identity()} {self._device}"

    def compile(self, sources: Sequence[Path]) -> Iterator[Report]:
        return map(self._compile, sources)

    def _compile(self, source: Path) -> Report:
        ocloc, device = [*self._with_driver, "ocloc"], ["-device", self._device]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            options = ["--format", "zebin", "-options", _OPTIONS, "-out_dir", name]
            report = self._run([*ocloc, "compile", "-file", source, *device, *options])
            if report.has_failed or not report.text:
                return report
            (binary,) = folder.glob("*.bin")
            _output([*ocloc, "disasm", "-file", binary, *device, "-dump", folder])
            parts = [folder / ".ze_info", *folder.glob(".text.*.asm")]
            return Report(report.text + "".join(map(Path.read_text, parts)), report.seconds)


class Ptxas(Compiler):
    """NVIDIA's assembler. Clang and libclc stand in for the driver's front end."""

    _LIBRARY = Path(os.environ.get("LIBCLC", "/usr/lib/clc"), "nvptx64--nvidiacl.bc")
    _PTXAS = os.environ.get("PTXAS") or shutil.which("ptxas") or "/usr/local/cuda/bin/ptxas"

    def __init__(self, architecture: str) -> None:
        self._architecture = architecture

    def identity(self) -> str:
        if not (shutil.which(_CLANG) and self._LIBRARY.exists() and shutil.which(self._PTXAS)):
            raise ToolError(f"it needs {_CLANG}, libclc-15 and the CUDA toolkit's ptxas")
        versions = [_output([tool, "--version"]) for tool in (_CLANG, self._PTXAS)]
        return f"{versions} {_fingerprint([self._LIBRARY])} {self._architecture}"

    def compile(self, sources: Sequence[Path]) -> Iterator[Report]:
        return map(self._compile, sources)

    def _compile(self, source: Path) -> Report:
        target = ["-target", "nvptx64--nvidiacl", f"-march={self._architecture}"]
        linking = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(self._LIBRARY)]
        with tempfile.NamedTemporaryFile("r", suffix=".ptx") as ptx:
            options = [*_OPTIONS.split(), "-O3", "-S", "-o", "-"]
            front = self._run([_CLANG, *target, *linking, *options, source])
            if front.has_failed or not front.text:
                return front
            Path(ptx.name).write_text(front.text)
            arch = f"-arch={self._architecture}"
            back = self._run([self._PTXAS, "-v", arch, ptx.name, "-o", os.devnull])
        text = back.text and front.text + back.text
        return Report(text, front.seconds + back.seconds, back.has_failed)
