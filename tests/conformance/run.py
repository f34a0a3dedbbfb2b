#!/usr/bin/env python3
"""Compare every op with PyTorch, and with PaddlePaddle where the convention is Paddle's."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tools import bootstrap


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--device", metavar="SELECTOR", help="default: CLARION_DEVICE, or auto")
    add("--schedule", choices=["auto", "cpu", "gpu"], help="default: CLARION_SCHEDULE, or auto")
    add("-m", "--module", action="append", help="only this module of cases/; may be repeated")
    add("-k", "--op", action="append", help="only this op; may be repeated")
    add("--dtype", action="append", help="only cases whose tensors have these; may be repeated")
    add("--differences", action="store_true", help="only the deliberate differences")
    add("-v", "--verbose", action="store_true", help="name each case before it runs")
    return parser.parse_args()


if __name__ == "__main__":
    arguments = parse_arguments()
    bootstrap.require("conformance")

    from tests.conformance import suite

    sys.exit(suite.main(arguments))
