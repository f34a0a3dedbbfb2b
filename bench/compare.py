#!/usr/bin/env python3
"""Time Clarion against PyTorch and ONNX Runtime. docs/benchmarks.md describes it."""

import sys
from importlib.util import find_spec
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench.command import EXIT_NO_PEER, parse_arguments
from tools import bootstrap

if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    if not arguments.torch_device:
        bootstrap.require("base" if arguments.clarion_only or arguments.list else "bench")
    elif missing := [name for name in ("numpy", "torch") if not find_spec(name)]:
        print(f"--torch-device: {sys.executable} lacks {' and '.join(missing)}", file=sys.stderr)
        sys.exit(EXIT_NO_PEER)

    from bench.harness import suite

    sys.exit(suite.main(arguments))
