#!/usr/bin/env python3
"""Check the direction of includes, that they form no cycle, and the size of folders.

The arguments are all of the project's files, relative to its root, which is the working directory.
"""

import graphlib
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

# Each row is a chain of layers, lowest first. A file may include its own layer and those below it,
# through any rows. A subfolder belongs to its parent's layer unless it is listed.
LAYERS = (
    "src/{core,device,dispatch,expression,ops}",
    "src/{device,interop}",
    "src/{core,reference}",
    "src/{core,verify,cli}",
    "src/core src/opencl/{cache,trace,runtime,jit,launch,ops} src/opencl",
    "src/opencl/{jit,tuning} src/opencl",
    "src/core src/onnxruntime/{base,graph,io,ops,passes,run,api}",
    "cl/{math,lib,ops}",
    # The host includes the headers that declare kernels' arguments.
    "cl/lib src/opencl/runtime",
    "cl/ops src/opencl/ops",
)
MAX_FOLDER_FILES = 30

Includes = dict[Path, list[Path]]


def chain(row: str) -> list[Path]:
    """The folders of a row, with braces expanded as a shell does."""
    words = (word.rstrip("}").partition("{") for word in row.split())
    return [Path(prefix + name) for prefix, _, names in words for name in names.split(",")]


def allowed_layers() -> dict[Path, set[Path]]:
    below: dict[Path, set[Path]] = {}
    for row in LAYERS:
        for lower, upper in pairwise(chain(row)):
            below.setdefault(upper, set()).add(lower)
    allowed: dict[Path, set[Path]] = {}
    for layer in graphlib.TopologicalSorter(below).static_order():
        allowed[layer] = {layer}.union(*(allowed[lower] for lower in below.get(layer, ())))
    return allowed


def included_files(source: Path) -> Iterator[Path]:
    roots = ("cl",) if source.is_relative_to("cl") else ("src",)
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', source.read_text(), re.MULTILINE):
        candidates = (Path(os.path.normpath(Path(r, name))) for r in (source.parent, *roots, "."))
        found = next((path for path in candidates if path.is_file()), None)
        if found and found != Path("config.h"):
            yield found


def wrong_directions(includes: Includes) -> Iterator[str]:
    allowed = allowed_layers()

    def layer_of(path: Path) -> Path | None:
        return next((folder for folder in path.parents if folder in allowed), None)

    for source, targets in includes.items():
        layer = layer_of(source)
        if not layer:
            yield f"{source}: its folder is in no row of LAYERS in scripts/check_layout.py"
            continue
        for target in targets:
            if layer_of(target) not in allowed[layer]:
                yield f"{source}: includes {target}, which is not below {layer}"


def cycles(includes: Includes) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(includes).prepare()
    except graphlib.CycleError as error:
        yield "an include cycle: " + " -> ".join(map(str, reversed(error.args[1])))


def crowded_folders(files: list[Path]) -> Iterator[str]:
    counts = Counter(path.parent for path in files if path.parts[0] in ("src", "cl", "tests"))
    for folder, count in counts.items():
        if count > MAX_FOLDER_FILES:
            yield f"{folder}: has {count} files, and the limit is {MAX_FOLDER_FILES}"


def main() -> int:
    files = [path for path in map(Path, sys.argv[1:]) if path.is_file()]
    if not files:
        sys.exit(__doc__)
    includes = {
        path: list(included_files(path))
        for path in files
        if path.parts[0] in ("src", "cl") and path.suffix in (".c", ".h", ".cl", ".def")
    }
    faults = [*wrong_directions(includes), *cycles(includes), *crowded_folders(files)]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
