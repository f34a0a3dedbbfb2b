"""Language models, wholly on Clarion. The first run downloads, exports and quantises them."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnxruntime

from tools.provider import provider_path
from tools.provider.decoding import Decoder, chat_prompt
from tools.provider.models import INT8_TOLERANCE, TOLERANCE, model_path, relative_error
from tools.provider.session import clarion_session, cpu_session

from .test_models import ROOT, peak_mebibytes

QUESTION = "Why is the sky blue?"
LAYERS = 30


def exact_session(name):
    """By default the CPU provider would round the input of a dequantised MatMul to int8."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    return cpu_session(model_path(name), options)


def follow(decoder, prompt, tokens):
    """The logits of the prompt, and then of each token in a run of its own."""
    return [decoder.forward(step).astype(np.float32) for step in [prompt, *([t] for t in tokens)]]


def kernels_in(trace):
    events = json.loads(trace.read_bytes())["traceEvents"]
    return [event for event in events if event.get("cat") == "kernel"]


class Logits(unittest.TestCase):
    def check(self, name, tolerance=TOLERANCE, exact=None, same_tokens=True):
        """Clarion follows the CPU provider's 24 greedy tokens, with each way of holding a cache."""
        path = model_path(name)
        prompt = chat_prompt(path, QUESTION) if "smollm2" in name else list(range(3, 1000, 27))
        cpu = exact_session(exact or name)
        tokens = Decoder(cpu, path).generate(prompt, 24)
        answers = follow(Decoder(cpu, path), prompt, tokens[:-1])
        for schedule in ("cpu", "gpu"):
            session = clarion_session(path, schedule=schedule)
            for capacity in (0, 100) if "genai" in name else (0,):
                with self.subTest(schedule=schedule, capacity=capacity):
                    results = follow(Decoder(session, path, capacity), prompt, tokens[:-1])
                    error = np.max(list(map(relative_error, results, answers)))
                    print(f"{name}, {schedule} schedule, capacity {capacity}: error {error:.1e}")
                    self.assertLessEqual(error, tolerance)
                    if same_tokens:
                        self.assertEqual([logits[-1].argmax() for logits in results], tokens)

    def test_smollm2_f32(self):
        self.check("smollm2-f32")

    def test_smollm2_f16(self):
        self.check("smollm2-f16", 2e-2)

    def test_smollm2_from_the_quantiser(self):
        self.check("smollm2-nbits")

    def test_smollm2_from_the_builder_at_level_0(self):
        self.check("smollm2-genai-level0")

    def test_smollm2_from_the_builder_at_level_4(self):
        self.check("smollm2-genai", INT8_TOLERANCE, "smollm2-genai-level0", same_tokens=False)

    def test_smollm2_from_the_builder_with_dequantize_linear(self):
        self.check("smollm2-genai-qdq")

    def test_qwen2(self):
        self.check("qwen2-genai-level0", same_tokens=False)

    def test_qwen3(self):
        self.check("qwen3-genai-level0", same_tokens=False)


class Costs(unittest.TestCase):
    def count_launches(self, schedule, tokens):
        path = model_path("smollm2-genai")
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "trace.json")
            decoder = Decoder(
                clarion_session(path, schedule=schedule, trace=str(trace)), path, 2048
            )
            decoder.invent_past(2000)
            decoder.generate([1], tokens)
            del decoder
            return len(kernels_in(trace))

    def test_launches_of_a_token(self):
        for schedule in ("cpu", "gpu"):
            with self.subTest(schedule=schedule):
                launches = self.count_launches(schedule, 2) - self.count_launches(schedule, 1)
                print(f"a token takes {launches} launches in the {schedule} schedule")
                self.assertGreater(launches, LAYERS)
                self.assertLessEqual(launches, 10 * LAYERS)

    def test_peak_memory(self):
        driver = peak_mebibytes("clarion") - peak_mebibytes("cpu")
        for name in ("smollm2-genai", "smollm2-genai-level0", "smollm2-nbits", "smollm2-f32"):
            with self.subTest(name):
                ours, theirs = peak_mebibytes("clarion", name), peak_mebibytes("cpu", name)
                print(f"{name}: {ours} MiB at the peak; CPU provider {theirs}, driver {driver}")
                self.assertLessEqual(ours, 1.3 * theirs + driver)


class Example(unittest.TestCase):
    def chat(self, *arguments, lines="", **variables):
        command = [sys.executable, "-B", ROOT / "examples" / "chat.py", *arguments]
        command += ["--provider", provider_path(), "--model", model_path("smollm2-genai").parent]
        return subprocess.run(
            command,
            input=lines,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=False,
        )

    def test_one_prompt_runs_on_clarion(self):
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "trace.json")
            done = self.chat(
                "--tokens=16", "What is the capital of France?", CLARION_TRACE=str(trace)
            )
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertIn("Paris", done.stdout)
            self.assertTrue(
                any("quantized_linear" in kernel["name"] for kernel in kernels_in(trace))
            )

    def test_a_conversation_remembers(self):
        done = self.chat(
            "--tokens=24", lines="What is the capital of Italy?\n\nWhich country did I ask about?\n"
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        first, *later = done.stdout.splitlines()
        self.assertIn("Rome", first)
        self.assertIn("Italy", " ".join(later))

    def test_a_prompt_that_is_too_long(self):
        done = self.chat("--context=8", QUESTION)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"has \d+ tokens, and --context is 8")
