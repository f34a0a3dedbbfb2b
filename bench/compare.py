#!/usr/bin/env python3
"""Time Clarion against PyTorch and ONNX Runtime. docs/performance.md describes the method."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench.command import parse_arguments
from tools import bootstrap

if __name__ == "__main__":
    arguments = parse_arguments(__doc__)
    bootstrap.require("base" if arguments.clarion_only or arguments.list else "bench")

    from bench.harness import suite

    sys.exit(suite.main(arguments))
