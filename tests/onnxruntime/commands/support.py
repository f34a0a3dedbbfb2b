"""Models in files, and the command line in a process of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnxruntime_ep_clarion.errors import CommandError

from tools.provider import provider_path

from . import PACKAGES


def parse_model(graph, opset=18, **constants):
    header = f'<ir_version: 10, opset_import: ["": {opset}, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header} test {graph}")
    for name, x in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(x), name))
    return model


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def save(self, model, **how):
        path = self.folder / "model.onnx"
        onnx.save(parse_model(model) if isinstance(model, str) else model, path, **how)
        return path

    def save_arrays(self, *unnamed, **arrays):
        path = self.folder / "inputs.npz"
        np.savez(path, *unnamed, **arrays)
        return path

    @contextlib.contextmanager
    def assert_refused(self, pattern):
        with self.assertRaises(CommandError) as caught:
            yield
        self.assertRegex("\n".join(caught.exception.args), pattern)

    def command(self, *words, status=0, **variables):
        """What it prints, which is never a traceback or a control character."""
        unset = ("CLARION_DEVICE", "OCL_ICD_FILENAMES")
        environment = {k: v for k, v in os.environ.items() if k not in unset} | variables
        paths = [str(PACKAGES), *environment.get("PYTHONPATH", "").split(os.pathsep)]
        child = subprocess.run(
            [
                sys.executable,
                "-Bm",
                "onnxruntime_ep_clarion",
                *words,
                "--provider",
                provider_path(),
            ],
            env=environment | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
            capture_output=True,
            text=True,
            check=False,
        )
        printed = child.stdout + child.stderr
        self.assertEqual(child.returncode, status, printed)
        self.assertNotIn("Traceback", printed)
        self.assertTrue(printed.replace("\n", "").isprintable(), ascii(printed))
        return printed
