"""Real models, wholly on Clarion. The first run downloads and exports them."""

import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np

from tools.provider.memory import resident_bytes
from tools.provider.models import NAMES, TOLERANCE, model_inputs, model_path, relative_error
from tools.provider.session import clarion_session, cpu_session

from .support import compilations

ROOT = Path(__file__).parents[2]
SENTENCES = [(1, 1), (1, 7), (3, 33), (8, 128), (2, 512)]
IMAGES = [(1,), (2,), (3,)]


def peak_mebibytes(*arguments):
    """That of a second process, so that the driver's cache is warm and no compiler counts."""
    command = [sys.executable, "-B", "-m", "tests.onnxruntime.peak", *arguments]
    if arguments[0] == "clarion":
        subprocess.check_output(command, cwd=ROOT)
    return int(subprocess.check_output(command, cwd=ROOT)) >> 20


class Models(unittest.TestCase):
    def check(self, name, sizes):
        feeds = [model_inputs(name, *size) for size in sizes]
        cpu = cpu_session(model_path(name))
        answers = [cpu.run(None, feed)[0] for feed in feeds]
        for schedule in ("cpu", "gpu"):
            session = clarion_session(model_path(name), schedule=schedule)
            for size, feed, answer in zip(sizes, feeds, answers, strict=True):
                with self.subTest(schedule=schedule, size=size):
                    error = relative_error(session.run(None, feed)[0], answer)
                    print(f"{name} {size}, {schedule} schedule: error {error:.1e}", flush=True)
                    self.assertLessEqual(error, TOLERANCE)

    def test_minilm(self):
        self.check("minilm", SENTENCES)

    def test_minilm_optimized(self):
        self.check("minilm-optimized", SENTENCES)

    def test_resnet18_torchscript(self):
        self.check("resnet18-torchscript", IMAGES)

    def test_resnet18_dynamo(self):
        self.check("resnet18-dynamo", IMAGES)

    def test_vit_torchscript(self):
        self.check("vit-torchscript", IMAGES)

    def test_vit_dynamo(self):
        self.check("vit-dynamo", IMAGES)


class Memory(unittest.TestCase):
    def test_peak(self):
        driver = peak_mebibytes("clarion") - peak_mebibytes("cpu")
        for name in NAMES:
            with self.subTest(name):
                ours, theirs = peak_mebibytes("clarion", name), peak_mebibytes("cpu", name)
                print(f"{name}: {ours} MiB at the peak; CPU provider {theirs}, driver {driver}")
                self.assertLessEqual(ours, 1.5 * theirs + driver)

    def test_decoding_grows_the_process_with_its_cache(self):
        def measure(provider):
            command = [sys.executable, "-B", "-m", "tests.onnxruntime.growth", provider]
            return [int(word) >> 20 for word in subprocess.check_output(command, cwd=ROOT).split()]

        (ours, cache), (theirs, _) = measure("clarion"), measure("cpu")
        print(f"a cache of {cache} MiB grows the process by {ours} MiB; CPU provider {theirs}")
        self.assertLessEqual(ours, theirs + 3 * cache)

    def test_changing_shapes_neither_compile_nor_grow_the_process(self):
        session = clarion_session(model_path("minilm"))
        random = np.random.default_rng(0)

        def run_many(count):
            for _ in range(count):
                session.run(None, model_inputs("minilm", *random.integers(1, [4, 33])))
            return resident_bytes()

        with compilations() as first:
            warm = run_many(300)
        with compilations() as further:
            later = run_many(1000)
        print(f"programs: {len(first)} to warm up, and then {len(further)}")
        print(f"resident: {warm >> 20} MiB when warm, {later >> 20} MiB after 1,000 more runs")
        self.assertLess(later, 1.02 * warm)
        self.assertTrue(first)
        self.assertEqual(further, [])
