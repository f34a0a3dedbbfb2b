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
from tokenizers import Tokenizer

from tools.provider import provider_path
from tools.provider.decoding import Decoder, chat_prompt
from tools.provider.models import INT8_TOLERANCE, TOLERANCE, model_path, relative_error
from tools.provider.session import clarion_session, cpu_session

from .test_models import ROOT, peak_mebibytes

QUESTION = "Why is the sky blue?"
SYSTEM = (
    "<|im_start|>system\n"
    "You are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>\n"
)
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
            decoder.length = 2000  # A long context takes more launches, whatever it holds.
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

    def test_peak_memory_of_the_builders_models(self):
        driver = peak_mebibytes("clarion") - peak_mebibytes("cpu")
        for name in ("smollm2-genai", "smollm2-genai-level0", "smollm2-genai-qdq"):
            with self.subTest(name):
                ours, theirs = peak_mebibytes("clarion", name), peak_mebibytes("cpu", name)
                print(f"{name}: {ours} MiB at the peak; CPU provider {theirs}, driver {driver}")
                self.assertLessEqual(ours, 1.3 * theirs + driver)


class Example(unittest.TestCase):
    def chat(self, *arguments, lines="", model="smollm2-genai", **variables):
        command = [sys.executable, "-B", ROOT / "examples" / "chat.py", *arguments]
        command += ["--provider", provider_path(), "--model", model_path(model).parent]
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

    def test_a_conversation_is_the_cpu_providers(self):
        """The example keeps its cache between turns. The CPU provider reads each from the start."""
        name = "smollm2-genai-level0"
        questions = ["What is the capital of France?", "Tell me about that city.", "And its river?"]
        done = self.chat("--tokens=16", lines="\n\n".join(questions), model=name)
        self.assertEqual(done.returncode, 0, done.stderr)

        path, cpu = model_path(name), exact_session(name)
        tokenizer = Tokenizer.from_file(str(path.with_name("tokenizer.json")))
        text, replies = SYSTEM, ""
        for question in questions:
            text += f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
            tokens = Decoder(cpu, path).generate(tokenizer.encode(text).ids, 16)
            reply = tokenizer.decode(tokens, skip_special_tokens=False).partition("<|im_end|>")[0]
            text += reply + "<|im_end|>\n"
            replies += reply + "\n"
        self.assertEqual(done.stdout, replies)

    def test_a_prompt_that_is_too_long(self):
        done = self.chat("--context=8", QUESTION)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"has \d+ tokens, and --context is 8")
