"""Real models, wholly on Clarion. The first run downloads and exports them."""

import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
import onnxruntime

from tools.provider.memory import resident_bytes
from tools.provider.models import (
    FLOAT_FORMS,
    NAMES,
    TOLERANCE,
    model_inputs,
    model_path,
    relative_error,
)
from tools.provider.session import clarion_session, cpu_session

from .support import compilations, plain_options

ROOT = Path(__file__).parents[2]
SENTENCES = [(1, 1), (1, 7), (3, 33), (8, 128), (2, 512)]
IMAGES = [(1,), (2,), (3,)]


def peak_mebibytes(*arguments):
    """That of a second process, so that the driver's cache is warm and no compiler counts."""
    command = [sys.executable, "-B", "-m", "tests.onnxruntime.peak", *arguments]
    if arguments[0] == "clarion":
        subprocess.check_output(command, cwd=ROOT)
    return int(subprocess.check_output(command, cwd=ROOT)) >> 20


def distance(result, answer):
    return np.linalg.norm(result - answer) / np.linalg.norm(answer)


class Models(unittest.TestCase):
    def check(self, name, sizes):
        feeds = [model_inputs(name, *size) for size in sizes]
        cpu = cpu_session(model_path(name))
        answers = [cpu.run(None, feed) for feed in feeds]
        for schedule in ("cpu", "gpu"):
            session = clarion_session(model_path(name), schedule=schedule)
            for size, feed, answer in zip(sizes, feeds, answers, strict=True):
                with self.subTest(schedule=schedule, size=size):
                    error = np.max([*map(relative_error, session.run(None, feed), answer)])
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

    def test_resnet50(self):
        self.check("resnet50-dynamo", [(1,)])

    def test_detr(self):
        self.check("detr-torchscript", [(1, 320), (2, 200)])

    def test_dinov2_opset17(self):
        self.check("dinov2-opset17", [(1, 224), (2, 98)])

    def test_dinov2_opset23(self):
        self.check("dinov2-opset23", [(1, 224), (2, 98)])

    def test_segmenter(self):
        self.check("segmenter-opset17", [(1, 320), (1, 96)])

    def test_whisper_encoder(self):
        self.check("whisper-dynamo", [(1,)])

    def test_piper(self):
        self.check("piper", [(1, 1), (1, 40)])

    def test_kokoro(self):
        """It takes the angle of an STFT that is nearly zero, so both get the same STFT.

        That STFT is of sines of long running sums. Its control is the CPU provider against itself.
        """
        path, feed = model_path("kokoro-pinned"), model_inputs("kokoro-pinned", 1, 8)
        waveform, spectrum = cpu_session(path).run(None, feed)
        control = relative_error(cpu_session(path, plain_options()).run(None, feed)[1], spectrum)
        for schedule in ("cpu", "gpu"):
            with self.subTest(schedule=schedule):
                results = clarion_session(path, schedule=schedule).run(None, feed)
                errors = list(map(relative_error, results, (waveform, spectrum)))
                print(f"kokoro, {schedule} schedule: errors {errors}; control {control:.1e}")
                self.assertLessEqual(errors[0], TOLERANCE)
                self.assertLessEqual(errors[1], max(TOLERANCE, 4 * control))

    def test_kokoro_as_published(self):
        """From Clarion's STFT, the CPU provider makes Clarion's waveform."""
        pinned, feed = model_path("kokoro-pinned"), model_inputs("kokoro-pinned", 1, 8)
        spectrum = clarion_session(pinned).run(None, feed)[1]
        answer = cpu_session(pinned).run(None, feed | {"pinned": spectrum})[0]
        (result,) = clarion_session(model_path("kokoro")).run(None, model_inputs("kokoro", 1, 8))
        error = relative_error(result, answer)
        print(f"kokoro as published: error {error:.1e}")
        self.assertLessEqual(error, TOLERANCE)


class Int8Models(unittest.TestCase):
    """One rounding that falls the other way changes many later ones, so these have two controls.

    The result is about as near to the float model's as the CPU provider's is, and it is nearer to
    the CPU provider's than to the float model's.
    """

    def check(self, name, *size):
        feed = model_inputs(name, *size)
        exact = cpu_session(model_path(FLOAT_FORMS[name])).run(None, feed)[0]
        options = onnxruntime.SessionOptions()
        # Without this, the CPU provider's sums of two products saturate at 16 bits on AVX2.
        options.add_session_config_entry("session.x64quantprecision", "1")
        theirs = cpu_session(model_path(name), options).run(None, feed)[0]
        plain = cpu_session(model_path(name), plain_options()).run(None, feed)[0]
        for schedule in ("cpu", "gpu"):
            with self.subTest(schedule=schedule):
                ours = clarion_session(model_path(name), schedule=schedule).run(None, feed)[0]
                pairs = (ours, exact), (theirs, exact), (ours, theirs), (plain, theirs)
                our_loss, their_loss, gap, own_gap = (distance(*pair) for pair in pairs)
                print(
                    f"{name}, {schedule} schedule: {our_loss:.1e} from floats (CPU provider "
                    f"{their_loss:.1e}), {gap:.1e} from the CPU provider (itself {own_gap:.1e})"
                )
                self.assertLessEqual(our_loss, 1.1 * their_loss)
                self.assertLess(gap, their_loss)

    def test_minilm(self):
        self.check("minilm-int8", 3, 33)

    def test_resnet18(self):
        self.check("resnet18-qdq", 2)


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
