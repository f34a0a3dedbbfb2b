"""Running the clarion program from a test, in a folder of the test's own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("top_builddir", ".")).resolve()  # noqa: SIM112
CLARION = BUILD / "clarion"


class ProgramTest(unittest.TestCase):
    """The device is the reference, unless a test says otherwise."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def environment(self, **changes):
        kept = {k: v for k, v in os.environ.items() if k != "CLARION_LOG"}
        return {**kept, "CLARION_DEVICE": "reference", **changes}

    def no_opencl(self):
        """The variables of a machine without an OpenCL driver."""
        (self.folder / "vendors").mkdir(exist_ok=True)
        return {"OCL_ICD_VENDORS": str(self.folder / "vendors"), "CLARION_DEVICE": "auto"}

    def call(self, *words, status=0, env=None, program=CLARION, **options):
        options.setdefault("stdout", subprocess.PIPE)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [program, *words],
            cwd=self.folder,
            env=self.environment(**(env or {})),
            stderr=subprocess.PIPE,
            check=False,
            **options,
        )
        self.assertEqual(
            done.returncode, status, f"{words}: {done.stdout!r} {done.stderr[-2000:]!r}"
        )
        return done

    def text(self, *words, **options):
        return self.call(*words, **options).stdout.decode()

    def result(self, *words, **options):
        self.call(*words, "-o", "result.npy", **options)
        return self.load("result.npy")

    def refused(self, status, cause, *words, **options):
        """The program says why, prints no result, and leaves the folder as it was."""
        before = self.contents()
        done = self.call(*words, status=status, **options)
        self.assertRegex(done.stderr.decode(), cause)
        self.assertFalse(done.stdout)
        self.assertEqual(self.contents(), before)

    def contents(self):
        return {p: p.is_file() and p.read_bytes() for p in self.folder.rglob("*")}

    def save(self, name, array):
        np.save(self.folder / name, array)
        return name

    def load(self, name):
        return np.load(self.folder / name)

    def assert_same(self, got, want):
        self.assertEqual((got.dtype, got.shape), (want.dtype, want.shape))
        np.testing.assert_array_equal(got, want)
