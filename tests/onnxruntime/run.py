#!/usr/bin/env python3
"""Test the ONNX Runtime provider. By default: `graphs`, and `nodes` on the reference device."""

import argparse
import os
import sys
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tools import bootstrap

SUITES = {
    "graphs": (
        "test_graphs test_partitions test_fusion test_norms test_halves test_sessions test_weights"
        " test_attention test_attention_fusion"
        " operators.test_image"
        " operators.test_channels_last"
        " test_devices test_memory test_cache test_windows test_quantized"
        " operators.test_einsum operators.test_lrn operators.test_recurrent operators.test_signal"
        " operators.test_int8"
        " operators.test_selection operators.test_random"
        " operators.test_convolutions operators.test_pools"
        " commands.test_inputs commands.test_files commands.test_agreement commands.test_check"
        " commands.test_prepare.Prepare commands.test_prepare.Sweep"
    ),
    "nodes": "test_nodes.Reference test_nodes.Sample test_nodes.Split",
    "all-nodes": "test_nodes.Whole",
    "models": "test_models test_language_models commands.test_prepare.Models",
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suite", nargs="*", help=f"any of: {', '.join(SUITES)}")
    add("-k", dest="pattern", action="append", help="only tests with this in their names")
    add("-v", dest="verbose", action="store_true", help="name each test, and why any is skipped")
    add("--any-version", action="store_true", help="use this Python's packages, whichever they are")
    arguments = parser.parse_args()
    for name in set(arguments.suite) - set(SUITES):
        parser.error(f"there is no suite '{name}'")
    return arguments


if __name__ == "__main__":
    arguments = parse_arguments()
    if not arguments.any_version:
        bootstrap.require("genai" if "models" in arguments.suite else "provider")
    # Saving a program makes PoCL compile it a second time.
    os.environ.setdefault("CLARION_CACHE_DIR", "off")

    suites = arguments.suite or ["graphs", "nodes"]
    names = [f"tests.onnxruntime.{name}" for suite in suites for name in SUITES[suite].split()]
    patterns = [f"-k{pattern}" for pattern in arguments.pattern or ()]
    verbosity = ["-v"] if arguments.verbose else []
    argv = [sys.argv[0], *verbosity, *patterns, *names]
    result = unittest.main(module=None, argv=argv, exit=False).result
    sys.exit(not result.wasSuccessful() if result.testsRun else "no test has such a name")
