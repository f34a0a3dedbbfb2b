"""Hatchling's hook for the wheel: build a copy of the sources with Autotools, and add the results.

docs/install.md lists the variables that steer it.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.sdist import SdistBuilder

PACKAGE = "onnxruntime_ep_clarion"
# What the package takes of an installation. A wheel has no links, so the library has one name.
FILES = (
    "bin/clarion",
    "lib/libclarion.so.0",
    "lib/libclarion-onnxruntime.so",
    "lib/clarion/clarion-opencl.so",
    "lib/clarion/clarion-reference.so",
)
# Under any other prefix, Libtool would write it into the program's run path.
CONFIGURE = ("--prefix=/usr", "--libdir=/usr/lib", "--without-clblast", "--without-dlpack")
# The old kind of run path outranks LD_LIBRARY_PATH, which may lead to another libclarion.
LDFLAGS = "-Wl,--disable-new-dtags"

TOOLS = ("autoreconf", "automake", "libtoolize", "make")
INSTALL_TOOLS = "sudo apt-get install gcc make automake libtool ocl-icd-opencl-dev"
LOG_LINES = 30


def require_tools() -> None:
    compiler = shlex.split(os.environ.get("CC") or "cc")[0]
    if missing := [tool for tool in (compiler, *TOOLS) if not shutil.which(tool)]:
        sys.exit(
            f"Clarion cannot be built without {', '.join(missing)}. On Debian or Ubuntu, run:\n"
            f"  {INSTALL_TOOLS}"
        )


def run(folder: Path, *command: str | Path) -> None:
    """Run a step of the build. Only a failure shows its output, and only the end of that."""
    print(shlex.join(map(str, command)), flush=True)
    done = subprocess.run(
        command,
        cwd=folder,
        # The default has -g, whose work would be stripped.
        env={"CFLAGS": "-O2", **os.environ},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        sys.exit("\n".join(done.stdout.splitlines()[-LOG_LINES:]))


def copy_sources(root: str, folder: Path) -> None:
    """Copy what the sdist would have."""
    for file in SdistBuilder(root).recurse_included_files():
        copy = folder / file.relative_path
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file.path, copy)


def onnxruntime_prefix(folder: Path) -> Path:
    if given := os.environ.get("ONNXRUNTIME_PREFIX"):
        return Path(given).absolute()
    run(folder, sys.executable, "packaging/fetch_headers.py", "onnxruntime")
    return folder / "onnxruntime"


def build(folder: Path) -> Path:
    """Build and install the sources in `folder`, and return the prefix."""
    flags = [f"--with-onnxruntime={onnxruntime_prefix(folder)}", *CONFIGURE]
    flags.append(f"LDFLAGS={LDFLAGS} {os.environ.get('LDFLAGS', '')}")
    flags += shlex.split(os.environ.get("CONFIGURE_FLAGS", ""))
    run(folder, "autoreconf", "--install")
    run(folder, "./configure", "--quiet", "--disable-dependency-tracking", *flags)
    jobs = len(os.sched_getaffinity(0))
    run(folder, "make", f"--jobs={jobs}")
    run(folder, "make", "install-strip", f"DESTDIR={folder}/staged")
    return folder / "staged" / "usr"


class AutotoolsHook(BuildHookInterface):
    def dependencies(self) -> list[str]:
        if os.environ.get("ONNXRUNTIME_PREFIX"):
            return []
        lines = Path(self.root, "tools/requirements/headers.txt").read_text().splitlines()
        return [line for line in lines if not line.startswith("#")]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            sys.exit(
                "Clarion has no editable install, which would not follow changes to its C. Leave "
                "out --editable, or work in the checkout as docs/install.md says."
            )
        if sys.platform != "linux":
            sys.exit("Clarion needs Linux.")
        require_tools()
        # It goes at the end of the build, or else with the process.
        self.scratch = tempfile.TemporaryDirectory(prefix="clarion-")
        folder = Path(self.scratch.name)
        if shlex.quote(str(folder)) != str(folder):
            sys.exit(f"Libtool cannot build in '{folder.parent}': set TMPDIR to a plainer path.")
        copy_sources(self.root, folder)
        prefix = build(folder)

        for name in FILES:
            build_data["force_include"][str(prefix / name)] = f"{PACKAGE}/{name}"
        # Nothing links Python, so the wheel serves every version of it.
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["pure_python"] = False

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
