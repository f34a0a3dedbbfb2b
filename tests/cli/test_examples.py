"""The programs and the backend in examples/."""

import json
import re
from math import erfc, sqrt

import numpy as np
from program import BUILD, ProgramTest

X = np.arange(-2.0, 4.0)
GELU = np.array([x * erfc(-x / sqrt(2)) / 2 for x in X])
MINIMAL = {"CLARION_BACKEND_PATH": str(BUILD / "examples/.libs"), "CLARION_DEVICE": "minimal"}


class Examples(ProgramTest):
    def assert_row(self, text, label, want):
        got = [float(word) for word in re.search(f"(?m)^{label} (.*)", text)[1].split()]
        np.testing.assert_allclose(got, want, rtol=1e-6, atol=1e-6)

    def test_host(self):
        text = self.text(program=BUILD / "examples/host", env={"CLARION_DEVICE": "opencl"})
        powers = np.exp(GELU.reshape(2, 3))
        leaky = np.where(X < 0, X / 4, X)
        self.assert_row(text, "gelu", GELU)
        self.assert_row(text, "softmax", (powers / powers.sum(1, keepdims=True)).ravel())
        self.assert_row(text, "by name", leaky)
        self.assert_row(text, "fused", X / (1 + np.exp(-X)) * leaky + 0.5)

    def test_direct(self):
        program = BUILD / "examples/direct"
        text = self.text(BUILD / "plugins/.libs/clarion-opencl.so", program=program)
        self.assert_row(text, "gelu", GELU)
        minimal = BUILD / "examples/.libs/clarion-minimal.so"
        self.assertIn(b"no activations", self.call(minimal, status=1, program=program).stderr)

    def test_the_minimal_backend_passes_every_op(self):
        ops = json.loads(self.text("ops", "--json", env=MINIMAL))["ops"]
        self.assertIn(
            f"\n{len(ops)} ops passed, 0 failed, 0 skipped",
            self.text("selftest", "--wide", env=MINIMAL),
        )
        (gelu,) = [op for op in ops if op["name"] == "gelu"]
        self.assertEqual(
            gelu["support"],
            {"native": [], "by_rule": ["f32", "f64"], "unsupported": ["f16", "bf16"]},
        )
